#pragma once

#include <memory>

#include "glm/design.hpp"
#include "kernels/glm.hpp"

namespace bayesleaps {

// A family's loss, half its deviance, at one value of the linear predictor. One thread uses one.
class Likelihood {
 public:
  explicit Likelihood(const GlmDesign& design);
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;
  virtual ~Likelihood() = default;

  // Returns the loss. All the other members refer to the latest call.
  virtual double evaluate(const double* eta) = 0;
  // The gradient is X' residual.
  [[nodiscard]] const double* residual() const { return residual_.data(); }
  // The Hessian is X' diag(curvature) X, and whatever this adds to it for rows that interact.
  [[nodiscard]] const double* curvature() const { return curvature_.data(); }
  virtual void add_coupling(const kernels::ColumnList& /*columns*/, Block& /*hessian*/) {}
  virtual kernels::Excess excess(const double* change, double negligible) = 0;
  // Adds the second derivative of the residuals along a change of eta.
  virtual void add_skew(const double* change, double* out) = 0;

 protected:
  const GlmDesign& design_;
  const kernels::GlmKernels& kernels_ = *kernels::table().glm;
  Buffer residual_;
  Buffer curvature_;
};

std::unique_ptr<Likelihood> make_likelihood(const GlmDesign& design);

inline Buffer zeros(int size) {
  Buffer values(size);
  std::fill(values.begin(), values.end(), 0.0);
  return values;
}

}  // namespace bayesleaps
