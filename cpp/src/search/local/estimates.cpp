// A chain's estimate is its time average of the conditional inclusion probability, less control
// variates. In equilibrium a term enters as often as it leaves, so its drift has mean zero, and a
// chain's own drifts tell in which direction it has erred. The best linear weights are covariance
// over flux (Dellaportas and Kontoyiannis 2012).

#include "search/local/estimates.hpp"

#include <Eigen/Core>
#include <bitset>

#include "search/local/mode_finder.hpp"

namespace bayesleaps {
namespace {

// Control variates cost the square of the terms that get them, so only the most doubtful do, and
// none whose variance is too small to set the largest error.
constexpr int kMostControlled = 96;
constexpr double kLeastControlledVariance = 0.005;
// The theory gives a correction the weight 1. The chains may raise it a little, or lower it to 0.
constexpr double kMostTrust = 1.2;
// With fewer ticks a chain has hardly left its start.
constexpr int kLeastTicks = 8;

// The standard error of a mean of `count` values, after `fitted` parameters. It is the SD of
// Student's t, which allows for the error in the spread itself.
double standard_error(double squares, int count, int fitted) {
  return std::sqrt(squares / (count * (count - fitted - 2)));
}

// Chains by terms.
Eigen::MatrixXd time_averages(const std::vector<Chain>& chains, kernels::StepSum kind,
                              const Indices& terms) {
  Eigen::MatrixXd averages(chains.size(), terms.size());
  for (int row = 0; row < length(chains); ++row) {
    for (int i = 0; i < length(terms); ++i)
      averages(row, i) = chains[row].sums[kind][terms[i]] / chains[row].time;
  }
  return averages;
}

Eigen::MatrixXd covariance_of_draws(const std::vector<Chain>& chains, const Indices& terms,
                                    int all_terms) {
  const int count = length(terms);
  Indices place(all_terms, count);
  for (int i = 0; i < count; ++i) place[terms[i]] = i;
  Eigen::MatrixXd together = Eigen::MatrixXd::Zero(count, count);
  std::vector<std::bitset<kMostDraws>> held(count + 1);
  double draws = 0;
  for (const Chain& chain : chains) {
    std::fill(held.begin(), held.end(), 0);
    assert(chain.draws.size() <= kMostDraws);
    for (int draw = 0; draw < length(chain.draws); ++draw, ++draws) {
      for (const int term : chain.draws[draw].first) held[place[term]][draw] = true;
    }
    for (int i = 0; i < count; ++i) {
      for (int j = 0; j <= i; ++j)
        together(j, i) = together(i, j) += static_cast<double>((held[i] & held[j]).count());
    }
  }
  const Eigen::VectorXd means = together.diagonal() / draws;
  return (together / draws) - (means * means.transpose());
}

}  // namespace

void estimate_inclusion(const std::vector<Chain>& chains, const ModelSpace& space, Findings& out) {
  const int terms = space.terms();
  const int count = length(chains);
  out.chain_inclusion.clear();
  out.inclusion.assign(terms, 0);
  out.inclusion_error.assign(terms, 0);
  bool too_short = false;
  for (const Chain& chain : chains) {
    std::vector<double>& own = out.chain_inclusion.emplace_back(chain.sums[kernels::kInclusion]);
    for (double& value : own) value = chain.time > 0 ? value / chain.time : 0;
    for (const int term : chain.time > 0 ? space.root().in : chain.model) own[term] = 1;
    for (int term = 0; term < terms; ++term) out.inclusion[term] += own[term] / count;
    too_short = too_short || chain.ticks < kLeastTicks;
  }
  std::vector<double> uncertainty(terms);
  for (const int term : space.root().open) {
    double spread = 0;
    for (const auto& own : out.chain_inclusion) spread += square(own[term] - out.inclusion[term]);
    out.inclusion_error[term] = too_short ? kNotANumber : standard_error(spread, count, 1);
    uncertainty[term] = out.inclusion[term] * (1 - out.inclusion[term]);
  }
  if (too_short) return;

  Indices controlled = sorted(highest(space.root().open, uncertainty, kMostControlled));
  erase_where(controlled, [&](int term) { return uncertainty[term] < kLeastControlledVariance; });
  const Eigen::MatrixXd plain = time_averages(chains, kernels::kInclusion, controlled);
  const Eigen::RowVectorXd flux =
      time_averages(chains, kernels::kFlux, controlled).colwise().mean() / 2;
  Eigen::MatrixXd covariance = covariance_of_draws(chains, controlled, terms);
  covariance.diagonal() =
      time_averages(chains, kernels::kInclusionSquared, controlled).colwise().mean() -
      plain.colwise().mean().cwiseAbs2();
  const Eigen::RowVectorXd over_flux = (flux.array() > 0).select(flux.cwiseInverse(), 0);
  const Eigen::MatrixXd corrections =
      time_averages(chains, kernels::kDrift, controlled) * over_flux.asDiagonal() * covariance;
  for (int i = 0; i < length(controlled); ++i) {
    // Jumps between modes are outside that theory, so the chains say how much of it to trust.
    const Eigen::VectorXd own = plain.col(i).array() - plain.col(i).mean();
    const Eigen::VectorXd control = corrections.col(i).array() - corrections.col(i).mean();
    const double trust =
        std::clamp(-own.dot(control) / (control.squaredNorm() + std::numeric_limits<double>::min()),
                   0.0, kMostTrust);
    const int term = controlled[i];
    for (int row = 0; row < count; ++row) {
      out.chain_inclusion[row][term] =
          std::clamp(plain(row, i) + (trust * corrections(row, i)), 0.0, 1.0);
    }
    out.inclusion[term] =
        std::clamp(plain.col(i).mean() + (trust * corrections.col(i).mean()), 0.0, 1.0);
    out.inclusion_error[term] = standard_error((own + (trust * control)).squaredNorm(), count, 2);
  }
}

}  // namespace bayesleaps
