// The integrand is analytic and has one peak in t, so the trapezoid rule converges geometrically
// in the number of points for each unit of its width.

#include "linear/evidence/g_mixture.hpp"

#include "kernels/table.hpp"
#include "support/common.hpp"

namespace bayesleaps {
namespace {

// Steps that keep the rule's error near 1e-11, on a flat peak and on a sharp one (in widths).
constexpr double kWidestStep = 0.38;
constexpr double kStepInWidths = 0.66;
// The terms fall geometrically, so those after one of this share add about that error again.
constexpr double kNegligibleTerm = 2e-12;

// The peak only centres the rule and sets its step, so these bear on speed and hardly on the sum.
// The search stops within a quarter of a width, where slope^2 / curvature is about this,
constexpr double kNearPeak = 0.05;
// or in a bracket far narrower than the differences can resolve.
constexpr double kNarrowestBracket = 1e-3;
// Small beside the widest step, and large enough that rounding spares the second difference.
constexpr double kDifference = 0.05;
// Keeps Newton's step uphill where the log is not concave.
constexpr double kLeastCurvature = 1e-3;
// No step is longer than the reach, which grows so that a distant peak takes few of them.
constexpr double kFirstReach = 2;
constexpr double kGrowthOfReach = 1.5;
// An exponential flank has a large slope that is about equal to its curvature.
constexpr double kSteepSlope = 20;
constexpr double kSlopeOverCurvatureOnFlank = 0.8;

struct Peak {
  double t;
  double height;
  double curvature;
};

// Newton's method on differences, kept inside a bracket. One vector holds all three points.
Peak find_peak(const kernels::GIntegrand& integrand, double t) {
  kernels::GIntegrand::Run run;
  double low = -kInfinity;
  double high = kInfinity;
  for (double reach = kFirstReach;; reach *= kGrowthOfReach) {
    kernels::table().g_integrand(integrand, t - kDifference, kDifference, 0, 3, run);
    const double below = run.logs[0];
    const double height = run.logs[1];
    const double above = run.logs[2];
    const double slope = (above - below) / (2 * kDifference);
    const double curvature =
        std::max(((2 * height) - above - below) / square(kDifference), kLeastCurvature);
    if (!(square(slope) > kNearPeak * curvature) || high - low < kNarrowestBracket)
      return {t, height, curvature};
    (slope > 0 ? low : high) = t;
    // On an exponential flank Newton moves by 1 at a time, so a steep slope takes a long stride.
    const bool on_flank =
        std::abs(slope) > kSteepSlope && std::abs(slope) > kSlopeOverCurvatureOnFlank * curvature;
    t += on_flank && std::isinf(high - low) ? std::copysign(reach, slope)
                                            : std::clamp(slope / curvature, -reach, reach);
    if (!(t > low && t < high)) t = (low + high) / 2;
  }
}

}  // namespace

WithinModel within_g_prior(const Sample& sample, double r, double discount,
                           double discount_squared) {
  const double freedom = sample.freedom();
  return {discount, discount_squared,
          ((r * (1 - discount)) + ((1 - r) * (discount - discount_squared))) / freedom,
          (r + ((1 - r) * discount)) / freedom, freedom};
}

EvidenceFormula::Both GMixture::both(int k, double r) const {
  if (k == 0) return {0, within_g_prior(sample(), 1, 0, 0)};
  r = std::max(r, kLeastRss);
  const double freedom = sample().freedom();
  const double explained = (1 - r) / r;
  const kernels::GIntegrand integrand{prior(k), static_cast<double>(k), freedom, explained};
  const Peak peak = find_peak(integrand, std::log(std::max(1.0, explained * (freedom - k) / k)));

  const double step =
      1 / std::sqrt((1 / square(kWidestStep)) + (peak.curvature / square(kStepInWidths)));
  double total = 0;
  double discount_total = 0;
  double discount_squared_total = 0;
  constexpr int kPoints = kernels::GIntegrand::kPoints;
  kernels::GIntegrand::Run run;
  for (const double stride : {step, -step}) {
    double t = stride > 0 ? peak.t : peak.t + stride;
    for (bool matters = true; matters; t += kPoints * stride) {
      kernels::table().g_integrand(integrand, t, stride, peak.height, kPoints, run);
      for (int i = 0; i < kPoints; ++i) {
        total += run.terms[i];
        discount_total += run.terms[i] * run.discounts[i];
        discount_squared_total += run.terms[i] * square(run.discounts[i]);
      }
      // With few degrees of freedom left, the mean discount comes from far out in the left tail.
      const double last = run.terms[kPoints - 1];
      matters = last > kNegligibleTerm * total ||
                last * run.discounts[kPoints - 1] > kNegligibleTerm * discount_total;
    }
  }
  return {integrand.prior.log_normaliser + peak.height + std::log(total * step) -
              (0.5 * freedom * std::log(r)),
          within_g_prior(sample(), r, discount_total / total, discount_squared_total / total)};
}

}  // namespace bayesleaps
