#include "glm/evidence/evidence.hpp"

#include <utility>

#include "glm/evidence/laplace.hpp"
#include "glm/evidence/test_based.hpp"
#include "search/price.hpp"

namespace bayesleaps {
namespace {

// The gain in log likelihood, less a price for the columns.
class Criterion final : public GlmEvidence {
 public:
  Criterion(const NullFit& null, Price price) : null_(null), price_(price) {}

  double log_bayes_factor(const Indices& columns, Newton& newton,
                          const Hints& hints) const override {
    return null_.loss - newton.least_loss(columns, hints.start) -
           price_.of(length(columns) - length(null_.design.fixed));
  }
  Normal posterior(const Indices& columns, Newton& newton, const Hints& hints) const override {
    const double loss = newton.estimate(columns, hints.start);
    return {newton.coefficients(), newton.fit().root(), loss};
  }
  [[nodiscard]] std::unique_ptr<Ceiling> make_ceiling(int /*most_columns*/,
                                                      Monitor& /*monitor*/) const override {
    return std::make_unique<Line>(*this);
  }
  [[nodiscard]] std::unique_ptr<GainCurve> make_curve() const override {
    return std::make_unique<Line>(*this);
  }
  [[nodiscard]] double most_columns() const override { return price_.most_columns(); }

 private:
  class Line final : public Ceiling, public GainCurve {
   public:
    explicit Line(const Criterion& criterion) : of_(criterion) {}
    double most_misfit(int columns, double needed) override {
      return of_.null_.loss - of_.price_.of(columns) - needed + kLossSlack;
    }
    void apply(int columns, double* gains, int count) override {
      Eigen::ArrayXd::Map(gains, count) -= of_.price_.of(columns);
    }

   private:
    const Criterion& of_;
  };

  const NullFit& null_;
  Price price_;
};

}  // namespace

std::unique_ptr<const GlmEvidence> make_glm_evidence(const Evidence& evidence, const NullFit& null,
                                                     double optional_columns) {
  const Response& response = *null.design.response;
  const double n = response.sample_size;
  const int fixed = length(null.design.fixed);
  // A shape counts as a parameter, and so does a dispersion, as in QAICc.
  if (const auto price = Price::named(
          evidence, n,
          fixed + (response.source.dispersion != 1 || response.most_shape > 0 ? 1 : 0)))
    return std::make_unique<Criterion>(null, *price);
  if (const auto g = fixed_g(evidence, n, optional_columns))
    return make_laplace(null, SlopePrior::of_g(null, *g));
  if (is_named(evidence, "gaussian", 1))
    return make_laplace(null, SlopePrior::independent(null, evidence.parameters[0]));
  require(!is_named(evidence, "gaussian", 2),
          "noise applies only to a linear model. Give GaussianPrior a scale alone");
  PriorsOnG priors = priors_on_g(evidence, n, fixed);
  if (!priors && !is_named(evidence, "empirical_bayes")) refuse_unknown(evidence);
  return make_test_based(null, std::move(priors));
}

}  // namespace bayesleaps
