// Two outcomes, where a success is at least one event of a Poisson count with the log mean eta.

#include "glm/families/parts/binomial.hpp"
#include "glm/families/parts/links.hpp"

namespace bayesleaps {
namespace {

// Below this eta a chance is exp(eta), to the last bit.
constexpr double kRareEta = -40;

// A failure's loss is a Poisson mean. A success's log curvature is concave, with a slope below 1.
constexpr Link kCloglog{&kernels::FamilyKernels::cloglog,
                        {1, [](double m, double r) { return r + 1 - m; }},
                        {-1, [](double m, double /*r*/) { return m; }}};

class Cloglog final : public BinomialFamily {
 public:
  Cloglog() : BinomialFamily("cloglog", "cloglog", "hazard_ratio") {}

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood(const Response& response,
                                                            double saturated_loss) const override {
    return std::make_unique<LinkLikelihood>(response, saturated_loss, kCloglog);
  }
  void describe(Response& response) const override {
    response.is_steady = false;
    response.margins.at_depth = [](double depth) {
      return Margins::Limits{depth, std::log(depth)};
    };
  }

  [[nodiscard]] double link(double mean) const override {
    return std::log(-std::log1p(-std::clamp(mean, 0.0, 1.0)));
  }
  [[nodiscard]] double mean(double eta) const override { return -std::expm1(-std::exp(eta)); }
  void find_means(double* etas, int count) const override {
    kernels::table().families->extreme_chances(etas, count);
  }
  [[nodiscard]] double slope(double eta, double mean) const override {
    return mean == 1 ? 0 : std::exp(eta - std::exp(eta));
  }

  [[nodiscard]] double log_kernel(double outcome, double eta, double /*spread*/) const override {
    if (outcome == 0) return -std::exp(eta);
    return eta < kRareEta ? eta : std::log(mean(eta));
  }
};

}  // namespace

const Family& cloglog_family() {
  static const auto* const family = new Cloglog;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
