#pragma once

// What the links of two outcomes share. The stored y is a share of successes, and the weight counts
// the trials.

#include "glm/family.hpp"

namespace bayesleaps {

class BinomialFamily : public Family {
 public:
  // An empty `ratio` says that exp of a coefficient means nothing.
  BinomialFamily(const std::string& name, const std::string& link, const std::string& ratio);

  void prepare(Cases& cases) const final;
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const final;
  // A new outcome is a single trial, which no dispersion can change.
  [[nodiscard]] double log_base_measure(double outcome, double dispersion) const final;

  [[nodiscard]] virtual std::unique_ptr<Likelihood> make_likelihood(
      const Response& response, double saturated_loss) const = 0;
  // Sets what the link decides of the margins and of the curvature.
  virtual void describe(Response& /*response*/) const {}
};

}  // namespace bayesleaps
