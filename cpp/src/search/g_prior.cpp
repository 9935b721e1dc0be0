// The integrand is analytic and has one peak in t, so the trapezoid rule converges geometrically
// in the number of points for each unit of its width.

#include "search/g_prior.hpp"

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

// Liang et al. 2008. `unit` is 1 for hyper-g and n for hyper-g/n.
PriorsOnG hyper_g(double a, double unit) {
  require(a > 2 && a < kInfinity, "a must be a finite number above 2");
  kernels::PriorOnG prior{};
  prior.log_normaliser = std::log((a - 2) / (2 * unit));
  prior.power = a / 2;
  prior.offset = 1;
  prior.unit = unit;
  return [prior](int /*columns*/) { return prior; };
}

// g is inverse gamma with shape 1/2 and scale n/2.
PriorsOnG zellner_siow(double n) {
  kernels::PriorOnG prior{};
  prior.log_normaliser = 0.5 * std::log(n / (2 * kPi));
  prior.power = 1.5;
  prior.unit = 1;
  prior.pull = n / 2;
  return [prior](int /*columns*/) { return prior; };
}

// Bayarri et al. 2012, with a = 1/2, b = 1 and rho = 1 / (k + k0).
PriorsOnG robust(double n, double forced) {
  return [n, forced](int columns) {
    const double bound = std::max(1.0, (n + 1) / (columns + forced));
    kernels::PriorOnG prior{};
    prior.log_normaliser = std::log(std::sqrt(bound) / 2);
    prior.power = 1.5;
    prior.offset = 1;
    prior.unit = 1;
    prior.least = bound - 1;
    return prior;
  };
}

}  // namespace

void refuse_unknown(const Evidence& evidence) {
  throw InputError("no evidence is called '" + evidence.name + "' and has " +
                   std::to_string(evidence.parameters.size()) + " parameters");
}

std::optional<double> fixed_g(const Evidence& evidence, double n, double optional_columns) {
  const double p_squared = std::max(1.0, square(optional_columns));
  if (is_named(evidence, "g_n")) return n;
  if (is_named(evidence, "g_sqrt_n")) return std::sqrt(n);
  if (is_named(evidence, "g_ric")) return p_squared;
  if (is_named(evidence, "g_bric")) return std::max(n, p_squared);
  if (!is_named(evidence, "g", 1)) return std::nullopt;
  const double g = evidence.parameters[0];
  require(g > 0 && g < kInfinity, "g must be a positive, finite number");
  return g;
}

PriorsOnG priors_on_g(const Evidence& evidence, double n, double forced_columns) {
  if (is_named(evidence, "hyper_g", 1)) return hyper_g(evidence.parameters[0], 1);
  if (is_named(evidence, "hyper_g_n", 1)) return hyper_g(evidence.parameters[0], n);
  if (is_named(evidence, "zellner_siow")) return zellner_siow(n);
  if (is_named(evidence, "robust")) return robust(n, forced_columns);
  return {};
}

GIntegral integrate(const kernels::GIntegrand& integrand) {
  const double k = integrand.columns;
  const Peak peak = find_peak(
      integrand, std::log(std::max(1.0, integrand.explained * (integrand.freedom - k) / k)));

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
  return {integrand.prior.log_normaliser + peak.height + std::log(total * step),
          discount_total / total, discount_squared_total / total};
}

}  // namespace bayesleaps
