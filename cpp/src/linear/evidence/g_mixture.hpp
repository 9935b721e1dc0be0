#pragma once

#include "kernels/g_integrand.hpp"
#include "linear/evidence/evidence.hpp"

namespace bayesleaps {

// The posterior of a g-prior, from the first two moments of 1 / (1 + g).
WithinModel within_g_prior(const Sample& sample, double r, double discount,
                           double discount_squared);

// The g-prior's Bayes factor, integrated over a prior on g.
class GMixture : public EvidenceFormula {
 public:
  using EvidenceFormula::EvidenceFormula;

  [[nodiscard]] double log_bayes_factor(int k, double r) const final {
    return both(k, r).log_bayes_factor;
  }
  [[nodiscard]] WithinModel within_model(int k, double r) const final { return both(k, r).within; }
  [[nodiscard]] Both both(int k, double r) const final;
  [[nodiscard]] bool adapts_shrinkage() const final { return true; }
  [[nodiscard]] bool is_integral() const final { return true; }

 protected:
  [[nodiscard]] virtual kernels::PriorOnG prior(int k) const = 0;
};

}  // namespace bayesleaps
