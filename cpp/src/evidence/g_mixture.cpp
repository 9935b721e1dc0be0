// The integrand is analytic and has one peak in t, so the trapezoid rule converges geometrically
// in the number of points for each unit of its width.

#include "evidence/g_mixture.hpp"

#include "support/common.hpp"

namespace bayesleaps {
namespace {

// Steps that keep the rule's error near 1e-11, on a flat peak and on a sharp one (in widths).
constexpr double kWidestStep = 0.38;
constexpr double kStepInWidths = 0.66;
constexpr double kNegligibleTerm = 2e-12;

struct Peak {
  double t;
  double height;
  double curvature;
};

// Newton's method on differences, kept inside a bracket. A rough answer is enough.
template <class Function>
Peak find_peak(const Function& log_integrand, double t) {
  constexpr double kDifference = 0.05;
  double low = -kInfinity;
  double high = kInfinity;
  for (double reach = 2;; reach *= 1.5) {
    const double height = log_integrand(t);
    const double above = log_integrand(t + kDifference);
    const double below = log_integrand(t - kDifference);
    const double slope = (above - below) / (2 * kDifference);
    const double curvature = std::max(((2 * height) - above - below) / square(kDifference), 1e-3);
    if (!(square(slope) > 0.05 * curvature) || high - low < 1e-3) return {t, height, curvature};
    (slope > 0 ? low : high) = t;
    // On an exponential flank Newton moves by 1 at a time, so a steep slope takes a long stride.
    t += std::abs(slope) > 20 && std::abs(slope) > 0.8 * curvature && std::isinf(high - low)
             ? std::copysign(reach, slope)
             : std::clamp(slope / curvature, -reach, reach);
    if (!(t > low && t < high)) t = (low + high) / 2;
  }
}

}  // namespace

WithinModel within_g_prior(const Sample& sample, double r, double loss, double loss_squared) {
  const double freedom = sample.freedom();
  return {loss, loss_squared, ((r * (1 - loss)) + ((1 - r) * (loss - loss_squared))) / freedom,
          (r + ((1 - r) * loss)) / freedom, freedom};
}

EvidenceFormula::Both GMixture::both(int k, double r) const {
  if (k == 0) return {0, within_g_prior(sample(), 1, 0, 0)};
  r = std::max(r, kLeastRss);
  const double freedom = sample().freedom();
  const double explained = (1 - r) / r;
  const double least = least_g(k);
  // Less the common term -(freedom / 2) log r, which would swamp the rest.
  const auto log_integrand = [&](double t, double excess, double loss) {
    const Point point{t, least + excess, -std::log(loss)};
    return t + log_shape(point) -
           (0.5 * ((k * point.log_one_plus_g) + (freedom * std::log1p(explained * loss))));
  };
  const Peak peak = find_peak(
      [&](double t) {
        const double excess = std::exp(t);
        return log_integrand(t, excess, 1 / (1 + least + excess));
      },
      std::log(std::max(1.0, explained * (freedom - k) / k)));

  const double step =
      1 / std::sqrt((1 / square(kWidestStep)) + (peak.curvature / square(kStepInWidths)));
  double total = 0;
  double loss_total = 0;
  double loss_squared_total = 0;
  for (const double stride : {step, -step}) {
    const double growth = std::exp(stride);
    double t = stride > 0 ? peak.t : peak.t + stride;
    double excess = std::exp(t);
    // With few degrees of freedom left, the mean loss comes from far out in the left tail.
    for (double term = 1, loss = 1;
         term > kNegligibleTerm * total || term * loss > kNegligibleTerm * loss_total;
         t += stride, excess *= growth) {
      loss = 1 / (1 + least + excess);
      term = std::exp(log_integrand(t, excess, loss) - peak.height);
      total += term;
      loss_total += term * loss;
      loss_squared_total += term * loss * loss;
    }
  }
  return {log_normaliser(k) + peak.height + std::log(total * step) - (0.5 * freedom * std::log(r)),
          within_g_prior(sample(), r, loss_total / total, loss_squared_total / total)};
}

}  // namespace bayesleaps
