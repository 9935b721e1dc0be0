// Logistic regression.

#include "glm/families/parts/binomial.hpp"

#include "glm/families/parts/logistic.hpp"

namespace bayesleaps {
namespace {

class Logit final : public BinomialFamily {
 public:
  Logit() : BinomialFamily("binomial", "logit", "odds_ratio") {}

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood(const Response& response,
                                                            double saturated_loss) const override {
    return std::make_unique<LogisticLikelihood>(response, response.rows(), saturated_loss);
  }

  [[nodiscard]] double link(double mean) const override {
    mean = std::clamp(mean, 0.0, 1.0);
    return std::log(mean) - std::log1p(-mean);
  }
  [[nodiscard]] double mean(double eta) const override { return 1 / (1 + std::exp(-eta)); }
  void find_means(double* etas, int count) const override {
    kernels::table().families->logistics(etas, count);
  }
  [[nodiscard]] double slope(double /*eta*/, double mean) const override {
    return mean * (1 - mean);
  }

  [[nodiscard]] double log_kernel(double outcome, double eta, double /*spread*/) const override {
    return -log_add(0, outcome == 1 ? -eta : eta);
  }
};

}  // namespace

const Family& binomial_family() {
  static const auto* const family = new Logit;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
