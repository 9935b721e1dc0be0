// Two outcomes, where the chance of a success is the normal distribution function of eta.

#include "glm/families/parts/binomial.hpp"
#include "glm/families/parts/links.hpp"

namespace bayesleaps {
namespace {

// Below this, erfc underflows, and three terms of its series are good to 1e-8.
constexpr double kFarDeviate = -35;
// Newton's method on the concave log chance closes in from one side.
constexpr int kMostInversionSteps = 50;

// The curvature only grows as an outcome is fitted worse.
constexpr Link::Outcome kOutcome{0, [](double /*m*/, double /*r*/) { return 1.0; }};
constexpr Link kProbit{&kernels::FamilyKernels::probit, kOutcome, kOutcome};

double chance(double eta) { return std::erfc(-eta / std::sqrt(2)) / 2; }
double log_density(double eta) { return -(square(eta) + std::log(2 * kPi)) / 2; }

double log_chance(double eta) {
  if (eta > 0) return std::log1p(-chance(-eta));
  if (eta > kFarDeviate) return std::log(chance(eta));
  const double inverse = 1 / square(eta);
  return log_density(eta) - std::log(-eta) + std::log1p(inverse * ((3 * inverse) - 1));
}

class Probit final : public BinomialFamily {
 public:
  Probit() : BinomialFamily("probit", "probit", "") {}

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood(const Response& response,
                                                            double saturated_loss) const override {
    return std::make_unique<LinkLikelihood>(response, saturated_loss, kProbit);
  }
  void describe(Response& response) const override {
    response.is_steady = false;
    response.margins.at_depth = [](double depth) {
      const double margin = std::sqrt((2 * depth) - std::log(4 * kPi * depth));
      return Margins::Limits{margin, margin};
    };
  }

  [[nodiscard]] double link(double mean) const override {
    const double side = mean > 0.5 ? -1 : 1;
    const double log_tail = std::log(std::max(0.0, std::min(mean, 1 - mean)));
    double eta = -std::sqrt(-2 * log_tail);
    for (int done = 0; done < kMostInversionSteps && std::isfinite(eta); ++done) {
      const double own = log_chance(eta);
      const double step = (log_tail - own) * std::exp(own - log_density(eta));
      eta += step;
      if (square(step) < kEpsilon) break;
    }
    return side * eta;
  }
  [[nodiscard]] double mean(double eta) const override { return chance(eta); }
  void find_means(double* etas, int count) const override {
    kernels::table().families->normal_chances(etas, count);
  }
  [[nodiscard]] double slope(double eta, double /*mean*/) const override {
    return std::exp(log_density(eta));
  }

  [[nodiscard]] double log_kernel(double outcome, double eta, double /*spread*/) const override {
    return log_chance(outcome == 1 ? eta : -eta);
  }
};

}  // namespace

const Family& probit_family() {
  static const auto* const family = new Probit;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
