// A chain has two estimates for a term. The plain one is the time average of its probability given
// all the other terms, which is exact for a term that has no rival. The shared one takes the part
// of that for which the term is in from the swaps, where it is exact for rivals that share one
// place.
//
// Doubtful terms also get a control variate. In equilibrium a term enters as often as it leaves, so
// its drift has mean zero, and a chain's own drifts tell in which direction it has erred. The best
// linear weights are the covariance over the flux matrix (Dellaportas and Kontoyiannis 2012). The
// model's size is often the slowest thing to change, so two curves in it are controls as well.

#include "search/local/estimates.hpp"

#include "data/semidefinite.hpp"

namespace bayesleaps {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

// Control variates cost the cube of the terms that get them, so only the most doubtful do, and
// none whose variance is too small to set the largest error.
constexpr int kMostControlled = 256;
constexpr double kLeastControlledVariance = 0.005;
// The chains can weigh a term's estimates only if they have seen it both ways at so many ticks.
constexpr double kLeastTicksEachWay = 16;
// A term that fewer chains have seen has no spread to speak of. Its odds vary by about this share
// from one chain's models to another's.
constexpr int kLeastWitnesses = 4;
constexpr double kRoughShare = 0.3;
// With fewer ticks a chain has hardly left its start.
constexpr int kLeastTicks = 8;
// A quadratic and a cubic. They are left out where the size hardly varies, and are flat between
// sizes that a chain crosses less often than this, where flows need not have balanced.
constexpr int kSizeCurves = 2;
constexpr double kLeastSizeSpread = 1;
constexpr double kLeastControlCrossings = 2;
// A control may be balanced only by events that no chain has seen. It then follows the time in one
// mode exactly, and a regression would take that time away. What the earlier ones leave of such a
// control is far from 0, in SDs between chains, or a small share of what it would explain.
constexpr double kMostControlOffset = 2;
constexpr double kLeastControlShare = 0.1;
// A share of the diagonal, which keeps a solve away from directions that hold only rounding.
constexpr double kRidge = 1e-6;
// Whatever the chains have not seen may still hold about one tick's share of the posterior. For a
// term that they have seen both ways, only a part of that is likely to bear on it.
constexpr double kUnseenTicks = 0.25;

// The standard error of a fitted value with this leverage. It is the SD of Student's t, which
// allows for the error in the spread itself.
double standard_error(const VectorXd& residuals, int fitted, double leverage) {
  return std::sqrt(leverage * residuals.squaredNorm() / (length(residuals) - fitted - 2));
}

// A term's estimates by chain, as linear parts of the ratio of two totals: chains differ in how
// long they had the term in sight, and the ratio is free of that.
class TermEstimates {
 public:
  explicit TermEstimates(const std::vector<Chain>& chains)
      : chains_(chains), exposure_(length(chains)), plain_(exposure_), shared_(exposure_) {}

  // Returns how many chains have had the term in a working set.
  int read(int term) {
    for (int row = 0; row < length(chains_); ++row) {
      const ChainRecord& record = chains_[row].record;
      exposure_[row] = record.exposure[term];
      plain_[row] = record.sums[kernels::kConditional][term];
      shared_[row] = plain_[row] - record.sums[kernels::kHeld][term] +
                     (kTimeOfTick * record.sums[kernels::kTaken][term]);
    }
    if (const double mean = exposure_.mean(); mean > 0) {
      for (VectorXd* sums : {&plain_, &shared_}) {
        const double ratio = sums->mean() / mean;
        *sums = ratio + ((*sums - (ratio * exposure_)) / mean).array();
      }
    }
    return static_cast<int>((exposure_.array() > 0).count());
  }
  [[nodiscard]] const VectorXd& plain() const { return plain_; }
  [[nodiscard]] const VectorXd& shared() const { return shared_; }

 private:
  const std::vector<Chain>& chains_;
  VectorXd exposure_;
  VectorXd plain_;
  VectorXd shared_;
};

void set_estimate(int term, const VectorXd& by_chain, double error, Findings& out) {
  out.inclusion[term] = std::clamp(by_chain.mean(), 0.0, 1.0);
  out.inclusion_error[term] = error;
  for (int row = 0; row < length(by_chain); ++row)
    out.chain_inclusion[row][term] = std::clamp(by_chain[row], 0.0, 1.0);
}

// Matrices over some of the terms.
class Controls {
 public:
  Controls(const std::vector<Chain>& chains, const Indices& terms, int all_terms)
      : chains_(chains), terms_(terms), count_(length(terms)), place_(all_terms, count_) {
    for (int i = 0; i < count_; ++i) place_[terms[i]] = i;
  }

  // Chains by terms.
  [[nodiscard]] MatrixXd corrections(const std::vector<Jump>& jumps) const {
    MatrixXd rates = flux(jumps);
    rates.diagonal() = (rates.diagonal().array() * (1 + kRidge)) + kEpsilon;
    const RowMatrix root = SemidefiniteRoot(rates, 0).inverse();
    return product(product(product(time_averages(kernels::kDrift), root), root.transpose()),
                   covariance()) +
           corrections_by_size();
  }

 private:
  // A curve is given by its rises from each size to the next. Under the flux between the sizes,
  // those are orthogonal to each other and to a constant, which the terms' own controls make up. So
  // each curve's weight can be found alone.
  [[nodiscard]] MatrixXd corrections_by_size() const {
    int sizes = 0;
    for (const Chain& chain : chains_) sizes = std::max(sizes, length(chain.record.at_size));
    MatrixXd flows = MatrixXd::Zero(length(chains_), sizes);
    VectorXd flux = VectorXd::Zero(sizes);
    for (int row = 0; row < length(chains_); ++row) {
      const ChainRecord& record = chains_[row].record;
      for (int size = 0; size < length(record.at_size); ++size) {
        const double up = record.at_size[size].entries / record.time;
        const double down =
            size + 1 < length(record.at_size) ? record.at_size[size + 1].exits / record.time : 0;
        flows(row, size) = up - down;
        flux[size] += std::max(0.0, up + down) / (2 * length(chains_));
      }
    }
    MatrixXd out = MatrixXd::Zero(length(chains_), count_);
    VectorXd is_crossed(sizes);
    for (int size = 0; size < sizes; ++size)
      is_crossed[size] = flux[size] * chains_[0].record.time > kLeastControlCrossings ? 1 : 0;
    if (is_crossed.sum() == 0) return out;
    std::vector<VectorXd> curves{is_crossed / std::sqrt(flux.dot(is_crossed))};
    for (int degree = 0; degree < kSizeCurves; ++degree) {
      VectorXd rises = curves.back().cwiseProduct(VectorXd::LinSpaced(sizes, 0, sizes - 1));
      for (const VectorXd& curve : curves) rises -= curve.dot(flux.cwiseProduct(rises)) * curve;
      const double spread = std::sqrt(flux.dot(rises.cwiseAbs2()));
      if (!(spread > kLeastSizeSpread)) break;
      curves.emplace_back(rises / spread);
      out += (flows * curves.back()).lazyProduct(covariance_with(curves.back()).transpose());
    }
    return out;
  }

  // Of each term's presence with a curve in the size.
  [[nodiscard]] VectorXd covariance_with(const VectorXd& rises) const {
    Vector heights(rises.size() + 1);
    std::partial_sum(rises.begin(), rises.end(), heights.begin() + 1);
    VectorXd held = VectorXd::Zero(count_ + 1);
    VectorXd together = held;
    double total = 0;
    double draws = 0;
    for (const Chain& chain : chains_) {
      for (const auto& [terms, score] : chain.record.draws) {
        const double height = heights[std::min(terms.size(), heights.size() - 1)];
        for (const int term : terms) {
          held[place_[term]] += 1;
          together[place_[term]] += height;
        }
        total += height;
        draws += 1;
      }
    }
    return (together - (held * (total / draws))).head(count_) / draws;
  }

  [[nodiscard]] MatrixXd time_averages(kernels::StepSum kind) const {
    MatrixXd averages(chains_.size(), count_);
    for (int row = 0; row < length(chains_); ++row) {
      const ChainRecord& record = chains_[row].record;
      for (int i = 0; i < count_; ++i)
        averages(row, i) = record.sums[kind][terms_[i]] / record.time;
    }
    return averages;
  }

  // Half the rate of each move, times the outer product of its change. The last row and column
  // take the other terms.
  [[nodiscard]] MatrixXd flux(const std::vector<Jump>& jumps) const {
    MatrixXd flux = MatrixXd::Zero(count_ + 1, count_ + 1);
    flux.diagonal().head(count_) = time_averages(kernels::kFlux).colwise().sum();
    Vector crossings(jumps.size());
    for (const Chain& chain : chains_) {
      const ChainRecord& record = chain.record;
      const double rate = static_cast<double>(record.ticks) /
                          static_cast<double>(record.ticks_of_swaps) / record.time;
      for (const auto& [left, entered] : record.swaps) {
        const int a = place_[left];
        const int b = place_[entered];
        flux(a, a) += rate;
        flux(b, b) += rate;
        flux(a, b) -= rate;
        flux(b, a) -= rate;
      }
      for (int i = 0; i < length(jumps); ++i) crossings[i] += record.crossings[i] / record.time;
    }
    for (int i = 0; i < length(jumps); ++i) {
      const Indices places = picked(place_, joined(jumps[i].one, jumps[i].other));
      VectorXd change = VectorXd::Ones(length(places));
      change.head(length(jumps[i].one)).setConstant(-1);
      flux(places, places) += crossings[i] * change.lazyProduct(change.transpose());
    }
    return flux.topLeftCorner(count_, count_) / (2 * length(chains_));
  }

  // Of each term's presence with each term's plain estimate.
  [[nodiscard]] MatrixXd covariance() const {
    MatrixXd together = MatrixXd::Zero(count_, count_);
    double draws = 0;
    Indices held;
    for (const Chain& chain : chains_) {
      for (const auto& [terms, score] : chain.record.draws) {
        held.clear();
        for (const int term : terms) {
          if (place_[term] == count_) continue;
          held.push_back(place_[term]);
          double* column = together.col(held.back()).data();
          for (const int other : held) column[other] += 1;
        }
      }
      draws += length(chain.record.draws);
    }
    const VectorXd means = together.diagonal() / draws;
    MatrixXd out = MatrixXd(together.selfadjointView<Eigen::Upper>()) / draws;
    out -= means.lazyProduct(means.transpose());
    out.diagonal() = time_averages(kernels::kHeld).colwise().mean() -
                     time_averages(kernels::kConditional).colwise().mean().cwiseAbs2();
    return out;
  }

  const std::vector<Chain>& chains_;
  const Indices& terms_;
  int count_;
  Indices place_;
};

// Takes off the estimates whatever a regression on controls of mean zero explains.
void apply_controls(VectorXd own, std::vector<VectorXd> controls, int term, Findings& out) {
  const auto centred = [](const VectorXd& values) -> VectorXd {
    return values.array() - values.mean();
  };
  const double chains = length(own);
  const double least = square(kLeastControlShare) * centred(own).squaredNorm();
  double leverage = 1 / chains;
  int fitted = 1;
  for (auto control = controls.begin(); control != controls.end(); ++control) {
    const VectorXd spread = centred(*control);
    const double squares = spread.squaredNorm();
    if (!(squares > least) ||
        square(control->mean()) > square(kMostControlOffset) * squares / chains)
      continue;
    own -= spread.dot(own) / squares * *control;
    for (auto later = control + 1; later != controls.end(); ++later)
      *later -= spread.dot(*later) / squares * *control;
    leverage += square(control->mean()) / squares;
    ++fitted;
  }
  set_estimate(term, own, standard_error(centred(own), fitted, leverage), out);
}

// By chain. Rare terms matter to the others mostly by their number, through the prior.
VectorXd drift_of(const std::vector<Chain>& chains, const Indices& terms) {
  VectorXd drifts = VectorXd::Zero(length(chains));
  for (int row = 0; row < length(chains); ++row) {
    const ChainRecord& record = chains[row].record;
    for (const int term : terms) drifts[row] += record.sums[kernels::kDrift][term] / record.time;
  }
  return drifts;
}

// For chains that may not have moved at all.
void estimate_roughly(const std::vector<Chain>& chains, const ModelSpace& space, Findings& out) {
  VectorXd own(length(chains));
  for (const int term : space.root().open) {
    for (int row = 0; row < length(chains); ++row) {
      const ChainRecord& record = chains[row].record;
      const Indices& model = chains[row].model;
      const bool holds = std::binary_search(model.begin(), model.end(), term);
      own[row] = record.exposure[term] > 0
                     ? record.sums[kernels::kConditional][term] / record.exposure[term]
                     : holds;
    }
    set_estimate(term, own, kNotANumber, out);
  }
}

}  // namespace

void estimate_inclusion(const std::vector<Chain>& chains, const ChainPlan& plan,
                        const ModelSpace& space, Findings& out) {
  const Indices& open = space.root().open;
  const int count = length(chains);
  out.inclusion.assign(space.terms(), 0);
  out.inclusion_error = out.inclusion;
  for (const int term : space.root().in) out.inclusion[term] = 1;
  out.chain_inclusion.assign(count, out.inclusion);
  double ticks = 0;
  for (const Chain& chain : chains) {
    if (chain.record.ticks < kLeastTicks) return estimate_roughly(chains, space, out);
    ticks += static_cast<double>(chain.record.ticks);
  }
  Vector doubt(space.terms());
  TermEstimates estimates(chains);
  for (const int term : open) {
    const int witnesses = estimates.read(term);
    if (witnesses == 0) continue;
    const double plain = estimates.plain().mean();
    // A rare term's plain estimate misses the few times that it holds a rival's place.
    const VectorXd& own = plain < 0.5 ? estimates.shared() : estimates.plain();
    const double spread = standard_error(own.array() - own.mean(), 1, 1.0 / count);
    set_estimate(term, own,
                 witnesses < kLeastWitnesses ? std::max(spread, kRoughShare * own.mean()) : spread,
                 out);
    doubt[term] = plain * (1 - plain);
  }

  Indices controlled = sorted(highest(without(open, plan.settled), doubt, kMostControlled));
  erase_where(controlled, [&](int term) {
    return doubt[term] < kLeastControlledVariance ||
           (!plan.chance.empty() && plan.chance[term] < 1);
  });
  const VectorXd rare = drift_of(chains, without(open, controlled));
  const MatrixXd corrections = Controls(chains, controlled, space.terms()).corrections(plan.jumps);
  for (int i = 0; i < length(controlled); ++i) {
    const int term = controlled[i];
    if (doubt[term] * ticks < kLeastTicksEachWay || estimates.read(term) < count) continue;
    apply_controls(estimates.plain(),
                   {estimates.shared() - estimates.plain(), corrections.col(i), rare}, term, out);
  }
  for (const int term : open) {
    const double unseen = (doubt[term] * ticks > 1 ? kUnseenTicks : 1) / ticks;
    out.inclusion_error[term] = std::sqrt(square(out.inclusion_error[term]) + square(unseen));
  }
}

}  // namespace bayesleaps
