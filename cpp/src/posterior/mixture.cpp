#include "posterior/mixture.hpp"

namespace bayesleaps {
namespace {

// Pieces of 1/64 leave a relative error near 1e-10.
constexpr int kTableBits = 6;
// The kernels drop terms below 2^-600, so a sum this small is redone in logs.
constexpr double kLeastSum = 0x1p-500;
// Enough to bisect the whole range of float64 twice.
constexpr int kMostSteps = 5000;
// The first guess is for a lower tail, and needs a share short of 1.
constexpr double kMostShareForGuess = 0.999;
// Halley's correction is trusted while it changes Newton's step by less than this factor.
constexpr double kMostCorrection = 2;
// The error left is about the cube of a step that is small beside every component, so one this
// small, in the narrowest scale and in log probability, is the last.
constexpr double kLastStep = 1e-3;
constexpr double kLastGap = 1e-2;
// In log probability: below the table's error.
constexpr double kNegligibleGap = 1e-11;
// Until there is a bracket, steps are held to a reach that starts at so many spreads and grows
// quickly, since a heavy tail's quantile may be many orders of magnitude away.
constexpr double kFirstReach = 2;
constexpr double kGrowthOfReach = 4;

}  // namespace

Mixture::Mixture()
    : table_(
          [this](int curve, double x) -> kernels::CurveTable::Values {
            return {students_[curve].log_survival(x - 1) / kLog2,
                    students_[curve].log_density(x - 1) / kLog2, 0};
          },
          2, 1, 2 * kFarthestInTable, kTableBits) {}

void Mixture::set_shapes(const std::vector<double>& weight, const std::vector<double>& freedom) {
  assert(weight.size() == freedom.size());
  shapes_ = std::make_shared<Shapes>(Shapes{weight, freedom});
  curve_.clear();
  origins_.clear();
  for (const double value : freedom) {
    const auto [entry, is_new] = curve_of_freedom_.try_emplace(value, length(students_));
    if (is_new) students_.emplace_back(value);
    curve_.push_back(entry->second);
  }
  origins_.resize(padded(size()));
  for (int i = 0; i < padded(size()); ++i) origins_[i] = table_.origin(curve_[i < size() ? i : 0]);
  for (Buffer* buffer : {&all_weight_, &weight_, &location_, &precision_, &over_freedom_}) {
    buffer->resize(origins_.size());
    std::fill(buffer->begin(), buffer->end(), 0.0);
  }
  least_freedom_ = kInfinity;
  for (int i = 0; i < size(); ++i) {
    if ((all_weight_[i] = weight[i]) == 0) continue;
    over_freedom_[i] = 1 / freedom[i];
    least_freedom_ = std::min(least_freedom_, freedom[i]);
  }
}

void Mixture::place(const double* location, const double* squared_scale, std::ptrdiff_t stride,
                    double origin, double unit) {
  origin_ = origin;
  unit_ = unit;
  for (int i = 0, end = size(); i < end; ++i) {
    location_[i] = location[i * stride];
    precision_[i] = squared_scale[i * stride];
  }
  std::fill(precision_.begin() + size(), precision_.end(), kNotANumber);
  const kernels::PlacedSums sums = kernels::table().results->place(
      {all_weight_.data(), location_.data(), weight_.data(), precision_.data(), length(origins_)});
  smooth_ = sums.smooth;
  spike_ = sums.spike;
  unknown_ = sums.unknown;
  spike_location_ = sums.spike_location > -kInfinity ? sums.spike_location : 0;
  narrowest_ = 1 / sums.sharpest;
  const double shift = sums.first / smooth_;
  centre_ = location[0] + shift;
  reach_ = std::abs(shift) + std::sqrt(2 * sums.farthest);
  spread_ = std::sqrt(std::max(square(narrowest_), (sums.second / smooth_) - square(shift)));
}

Mixture::Component Mixture::component(int i) const {
  const double scale = precision_[i] > 0 ? unit_ / precision_[i] : 0;
  return {all_weight_[i], shapes_->freedom[i], origin_ + (unit_ * location_[i]),
          scale == 0 && unknown_ > 0 ? kNotANumber : scale};
}

void Mixture::write(double* location, double* scale) const {
  const double origin = origin_;
  const double unit = unit_;
  for (int i = 0, end = size(); i < end; ++i) {
    location[i] = origin + (unit * location_[i]);
    scale[i] = unit / precision_[i];
  }
  std::replace(scale, scale + size(), kInfinity, unknown_ > 0 ? kNotANumber : 0);
}

kernels::Components Mixture::components() const {
  return {&table_.curves(),  origins_.data(),  weight_.data(), location_.data(),
          precision_.data(), length(origins_), narrowest_};
}

double Mixture::far_log_density(double y) const {
  double total = -kInfinity;
  for (int i = 0; i < size(); ++i) {
    if (weight_[i] == 0) continue;
    const double distance = std::abs(y - location_[i]) * precision_[i];
    total = log_add(total, std::log(weight_[i]) + std::log(precision_[i]) +
                               students_[curve_[i]].log_density(distance));
  }
  return total;
}

Mixture::Tail Mixture::tail(double y, double sign) const {
  const kernels::MixtureSums sums = kernels::table().results->tail(components(), y, sign);
  if (sums.probability > kLeastSum && sums.farthest < kFarthestInTable) {
    const double rate = sums.density / sums.probability;
    return {std::log(sums.probability), rate, (sums.slope / sums.density) - rate};
  }
  double total = -kInfinity;
  for (int i = 0; i < size(); ++i) {
    if (weight_[i] == 0) continue;
    const double z = sign * (y - location_[i]) * precision_[i];
    const double beyond = students_[curve_[i]].log_survival(std::abs(z));
    total = log_add(total, std::log(weight_[i]) + (z < 0 ? beyond : std::log1p(-std::exp(beyond))));
  }
  return {total, std::exp(far_log_density(y) - total) * narrowest_, kNotANumber};
}

double Mixture::probability_beyond(double y, double sign) const {
  return smooth_ > 0 ? std::exp(tail(y, sign).log_probability) : 0;
}

double Mixture::cdf(double y) const {
  if (unknown_ > 0) return kNotANumber;
  y = reduced(y);
  return std::min(1.0, probability_beyond(y, 1) + (y >= spike_location_ ? spike_ : 0));
}

double Mixture::survival(double y) const {
  if (unknown_ > 0) return kNotANumber;
  y = reduced(y);
  return std::min(1.0, probability_beyond(y, -1) + (y < spike_location_ ? spike_ : 0));
}

double Mixture::log_density(double y) const {
  if (unknown_ > 0) return kNotANumber;
  if (smooth_ == 0) return -kInfinity;
  y = reduced(y);
  const kernels::MixtureSums sums = kernels::table().results->density(components(), y);
  const bool in_table = sums.density > kLeastSum && sums.farthest < kFarthestInTable;
  return (in_table ? std::log(sums.density / narrowest_) : far_log_density(y)) - std::log(unit_);
}

// Halley's method on the log of the tail, kept inside a bracket. The kernel gives both derivatives
// with the value, so a quantile takes few sums. `t` is sign * y.
double Mixture::solve(double probability, double sign) const {
  const double wanted = std::log(probability);
  const double share = probability / smooth_;
  double t = (sign * centre_) +
             (spread_ * rough_student_quantile(shapes_->freedom[0],
                                               std::log(std::min(share, kMostShareForGuess))));
  double low = -kInfinity;
  double high = kInfinity;
  double reach = kFirstReach * spread_;
  double last_move = kInfinity;
  double earlier_move = kInfinity;
  for (int steps = 0; steps < kMostSteps && std::isfinite(t); ++steps) {
    const Tail here = tail(sign * t, sign);
    const double gap = wanted - here.log_probability;
    double step = gap / here.rate;
    const double correction = 1 + (0.5 * step * here.bend);
    const bool cubic = correction > 1 / kMostCorrection && correction < kMostCorrection;
    if (cubic) step /= correction;
    double move = step * narrowest_;
    if (cubic && std::abs(step) < kLastStep && std::abs(gap) < kLastGap) return sign * (t + move);
    if (std::abs(gap) < kNegligibleGap || t + move == t) break;
    (gap > 0 ? low : high) = t;
    if (low == -kInfinity || high == kInfinity) {
      if (!(std::abs(move) < reach)) move = reach;
      move = std::copysign(move, gap);
      reach *= kGrowthOfReach;
    } else if (!(t + move > low && t + move < high && 2 * std::abs(move) < earlier_move)) {
      const double middle = (low / 2) + (high / 2);
      if (middle <= low || middle >= high) break;
      move = middle - t;
    }
    earlier_move = last_move;
    last_move = std::abs(move);
    t += move;
  }
  return sign * t;
}

double Mixture::quantile(double probability) const {
  // The nearer tail keeps all its digits.
  const double sign = probability > 0.5 ? -1 : 1;
  double share = probability > 0.5 ? 1 - probability : probability;
  const double spike_value = origin_ + (unit_ * spike_location_);
  if (unknown_ > 0) return smooth_ == 0 && share > unknown_ ? spike_value : kNotANumber;
  if (smooth_ == 0) return spike_value;
  if (share == 0) return -sign * kInfinity;
  if (spike_ > 0) {
    const double before = probability_beyond(spike_location_, sign);
    if (share >= before && share <= before + spike_) return spike_value;
    if (share > before) share -= spike_;
  }
  return origin_ + (unit_ * solve(share, sign));
}

void Mixture::draw(Random& random, std::int64_t count, double* out) const {
  const WeightedChoice choose(shapes_->weight);
  for (std::int64_t i = 0; i < count; ++i) {
    const Component chosen = component(choose(random));
    const double factor = draw_student_factor(chosen.freedom, random);
    out[i] = chosen.location + (chosen.scale * factor * draw_normal(random));
  }
}

}  // namespace bayesleaps
