// The continuous ranked probability score: the squared tail on each side of y, integrated. That is
// also the mean of |Y - y|, which has a closed form, less the integral of F (1 - F).

#include <array>

#include "posterior/mixture.hpp"

namespace bayesleaps {
namespace {

// Of the coarser rule. The finer one, which is kept, is far more accurate.
constexpr double kTolerance = 1e-7;
// The tail is cut where it is this share of the integral, far below that tolerance.
constexpr double kNegligible = 1e-11;
// Each level cuts an interval to under a quarter, so by here it is below the spacing of float64.
constexpr int kDeepest = 32;
// sinh overflows at 710.
constexpr double kLargestArgumentOfSinh = 700;
// Steps in s are short, so that the tail is cut soon, but longer while y is far below the
// components.
constexpr double kShortestStep = 1;
constexpr double kLongestStep = 8;
// A normal's least score is under a quarter of its scale, so this share of the narrowest scale
// sizes the tolerances until some of the integral is known.
constexpr double kLeastScoreInScales = 0.1;
// The grid's step, in the narrowest scale, and the least freedom for which it leaves under 1e-7.
constexpr double kGridStep = 1.4;
constexpr double kLeastFreedomOnGrid = 10;
// To each side. Past so many steps, the adaptive rule is about as quick.
constexpr int kMostGridSteps = 40;
// The grid ends where its tail, times how far that may reach in the narrowest scale, is below this.
constexpr double kGridTail = 1e-7;

// Gander and Gautschi 2000. The rule takes in both ends, so that it cannot miss the step which a
// narrow component makes in a monotone tail.
template <class Function>
double lobatto(const Function& f, double a, double b, double at_a, double at_b, double size,
               int depth) {
  const double half = (b - a) / 2;
  const double outer = std::sqrt(2. / 3) * half;
  const double inner = half / std::sqrt(5.);
  const double middle = a + half;
  const std::array<double, 7> x{
      a, middle - outer, middle - inner, middle, middle + inner, middle + outer, b};
  const std::array<double, 7> v{at_a, f(x[1]), f(x[2]), f(x[3]), f(x[4]), f(x[5]), at_b};
  const double coarse = half / 6 * (v[0] + v[6] + (5 * (v[2] + v[4])));
  const double fine =
      half / 1470 *
      ((77 * (v[0] + v[6])) + (432 * (v[1] + v[5])) + (625 * (v[2] + v[4])) + (672 * v[3]));
  size = std::max(size, fine);
  if (depth == kDeepest || !(std::abs(fine - coarse) > kTolerance * size)) return fine;
  double total = 0;
  for (int i = 0; i < 6; ++i) total += lobatto(f, x[i], x[i + 1], v[i], v[i + 1], size, depth + 1);
  return total;
}

}  // namespace

// The substitution t = centre + width * sinh(s) reaches distant modes and heavy tails in few steps.
double Mixture::squared_tail_integral(double y, double sign) const {
  const auto heaviest = std::max_element(weight_.begin(), weight_.end()) - weight_.begin();
  const double centre = sign * location_[heaviest];
  const double width = 2 / precision_[heaviest];
  const kernels::Components all = components();
  const auto integrand = [&](double s) {
    const double t = centre + (width * std::sinh(s));
    const kernels::MixtureSums sums = kernels::table().results->tail(all, sign * t, sign);
    const double smooth =
        sums.farthest < kFarthestInTable ? sums.probability : probability_beyond(sign * t, sign);
    return square(smooth + (t > sign * spike_location_ ? spike_ : 0)) * std::cosh(s);
  };
  double lowest = spike_ > 0 ? std::min(centre, sign * spike_location_) : centre;
  for (int i = 0; i < size(); ++i) {
    if (weight_[i] > 0) lowest = std::min(lowest, sign * location_[i]);
  }
  const double past_all = std::asinh((lowest - centre) / width);

  double s = std::asinh(((sign * y) - centre) / width);
  double value = integrand(s);
  double total = 0;
  const double least = kLeastScoreInScales * smooth_ * narrowest_ / width;
  while (s > -kLargestArgumentOfSinh && (s > past_all || value > kNegligible * (least + total))) {
    const double next = s - std::max(kShortestStep, std::min(kLongestStep, past_all - s));
    const double next_value = integrand(next);
    total += lobatto(integrand, next, s, next_value, value, least + total, 0);
    s = next;
    value = next_value;
  }
  return width * total;
}

// The trapezoid rule's error is a sum of the integrand's Fourier transform at multiples of
// 2 pi / step. Adding (step / 2 pi)^2 times the second derivative cancels the first of those, so
// the step can be twice as long.
std::optional<double> Mixture::crps_on_a_grid(double y) const {
  // A normal's tail ends within so many scales.
  constexpr double kScalesOfTail = 6;
  if (spike_ > 0 || least_freedom_ < kLeastFreedomOnGrid ||
      kScalesOfTail * spread_ > kMostGridSteps * kGridStep * narrowest_ ||
      !(std::abs(y - centre_) + reach_ < kFarthestInTable * narrowest_))
    return std::nullopt;
  const kernels::Components all = components();
  double total = 0;
  for (const double sign : {1, -1}) {
    for (int step = sign > 0 ? 0 : 1;; ++step) {
      const double t = centre_ - (sign * step * kGridStep * narrowest_);
      const kernels::MixtureSums sums = kernels::table().results->tail(all, t, sign);
      const double tail = sums.probability;
      if (step > kMostGridSteps) return std::nullopt;
      const double bend = (sums.slope * (1 - (2 * tail))) - (2 * square(sums.density));
      total += (tail * (1 - tail)) + (square(kGridStep / (2 * kPi)) * bend);
      if (tail * reach_ < kGridTail * narrowest_) break;
    }
  }
  return kernels::table().results->mean_distance(all, over_freedom_.data(), y) -
         (kGridStep * narrowest_ * total);
}

double Mixture::crps(double y) const {
  if (unknown_ > 0) return kNotANumber;
  y = reduced(y);
  if (smooth_ == 0 || !(std::abs(y - centre_) < 1e300 * narrowest_)) {
    return unit_ * std::abs(y - (smooth_ == 0 ? spike_location_ : centre_));
  }
  if (const auto score = crps_on_a_grid(y)) return unit_ * *score;
  for (int i = 0; i < size(); ++i) {
    if (weight_[i] > 0 && shapes_->freedom[i] <= 0.5) return kInfinity;
  }
  return unit_ * (squared_tail_integral(y, 1) + squared_tail_integral(y, -1));
}

}  // namespace bayesleaps
