#include "glm/evidence/laplace.hpp"

#include <utility>

#include "glm/evidence/laplace_bound.hpp"
#include "support/lazy.hpp"

namespace bayesleaps {
namespace {

class Laplace final : public GlmEvidence {
 public:
  Laplace(const NullFit& null, SlopePrior prior) : null_(null), prior_(std::move(prior)) {}

  double log_bayes_factor(const Indices& columns, Newton& newton,
                          const Hints& hints) const override {
    const Block root =
        hints.prior_root.rows() > 0 ? hints.prior_root : prior_.root(columns, newton.fit());
    const double loss = newton.find_mode(columns, root, hints.start, hints.is_rough);
    double log_root = 0;
    for (int j = 0; j < root.rows(); ++j) log_root += std::log(std::abs(root[j][j]));
    return null_.loss - loss + log_root +
           ((null_.log_determinant - newton.fit().log_determinant()) / 2);
  }
  Normal posterior(const Indices& columns, Newton& newton, const Hints& hints) const override {
    newton.estimate(columns, prior_.root(columns, newton.fit()), hints.start);
    return {newton.coefficients(), newton.fit().root()};
  }
  [[nodiscard]] std::unique_ptr<Ceiling> make_ceiling(int most_columns,
                                                      Monitor& monitor) const override {
    return make_laplace_ceiling(bounds_.get([&] { return laplace_bounds(null_, prior_, monitor); }),
                                most_columns);
  }
  [[nodiscard]] std::unique_ptr<GainCurve> make_curve() const override {
    return std::make_unique<Identity>();
  }
  [[nodiscard]] const SlopePrior* prior() const override { return &prior_; }

 private:
  class Identity final : public GainCurve {
   public:
    void apply(int /*columns*/, double* /*gains*/, int /*count*/) override {}
  };

  const NullFit& null_;
  SlopePrior prior_;
  Lazy<std::vector<LaplaceBound>> bounds_;
};

}  // namespace

std::unique_ptr<const GlmEvidence> make_laplace(const NullFit& null, SlopePrior prior) {
  return std::make_unique<Laplace>(null, std::move(prior));
}

}  // namespace bayesleaps
