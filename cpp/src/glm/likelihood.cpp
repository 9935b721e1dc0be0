#include "glm/likelihood.hpp"

#include "glm/cox.hpp"

namespace bayesleaps {
namespace {

class IndependentRows final : public Likelihood {
 public:
  explicit IndependentRows(const GlmDesign& design)
      : Likelihood(design),
        binomial_(design.family == Family::kBinomial),
        shares_(binomial_ ? 2 : 0, design.rows()),
        state_{design.padded_rows(),
               design.y.data(),
               design.log_y.data(),
               design.weight.data(),
               nullptr,
               residual_.data(),
               curvature_.data(),
               binomial_ ? shares_[0] : nullptr,
               binomial_ ? shares_[1] : nullptr} {}

  double evaluate(const double* eta) override {
    state_.eta = eta;
    return (binomial_ ? kernels_.binomial : kernels_.poisson)(state_)-design_.saturated;
  }
  kernels::Excess excess(const double* change, double negligible) override {
    return (binomial_ ? kernels_.binomial_excess : kernels_.poisson_excess)(state_, change,
                                                                            negligible);
  }
  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < design_.rows(); ++i) {
      out[i] +=
          curvature_[i] * square(change[i]) * (binomial_ ? state_.rest[i] - state_.mean[i] : 1);
    }
  }

 private:
  bool binomial_;
  Block shares_;
  kernels::GlmRowState state_;
};

}  // namespace

Likelihood::Likelihood(const GlmDesign& design)
    : design_(design), residual_(zeros(design.padded_rows())), curvature_(residual_) {}

std::unique_ptr<Likelihood> make_likelihood(const GlmDesign& design) {
  if (design.family == Family::kCox) return std::make_unique<CoxLikelihood>(design);
  return std::make_unique<IndependentRows>(design);
}

}  // namespace bayesleaps
