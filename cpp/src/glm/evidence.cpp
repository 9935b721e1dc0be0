#include "glm/evidence.hpp"

namespace bayesleaps {
namespace {

// Ten thousand times the tolerance of a final fit.
constexpr double kSlack = 1e-6;

// The gain in log likelihood, less a price for each column.
class Criterion final : public GlmEvidence {
 public:
  Criterion(const NullFit& null, double price) : null_(null), price_(price) {}

  double log_bayes_factor(const Indices& columns, Newton& newton) const override {
    const int optional = length(columns) - length(null_.design.fixed);
    return null_.loss - newton.least_loss(columns) - (price_ * optional);
  }
  [[nodiscard]] std::unique_ptr<Ceiling> make_ceiling() const override {
    return std::make_unique<Inverse>(*this);
  }

 private:
  class Inverse final : public Ceiling {
   public:
    explicit Inverse(const Criterion& criterion) : of_(criterion) {}
    double most_misfit(int columns, double needed) override {
      return of_.null_.loss - (of_.price_ * columns) - needed + kSlack;
    }

   private:
    const Criterion& of_;
  };

  const NullFit& null_;
  double price_;
};

}  // namespace

std::unique_ptr<const GlmEvidence> make_glm_evidence(const Evidence& evidence,
                                                     const NullFit& null) {
  const double cases = null.design.response->sample_size;
  if (evidence.name == "aic") return std::make_unique<Criterion>(null, 1);
  if (evidence.name == "bic") {
    require(cases >= 1,
            "BIC needs at least one case or event, and weights are frequencies in this family");
    return std::make_unique<Criterion>(null, std::log(cases) / 2);
  }
  throw InputError("evidence must be BIC() or AIC() for the " + null.design.family->traits.name +
                   " family. The others hold only for linear models");
}

}  // namespace bayesleaps
