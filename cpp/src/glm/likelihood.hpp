#pragma once

#include "kernels/glm.hpp"
#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// A family's loss, half its deviance, at one value of the linear predictor eta. laplace_bound.hpp
// relies on a row's log curvature changing no faster than its eta. One thread uses one.
class Likelihood {
 public:
  explicit Likelihood(const Buffer& weights)
      : residual_(zeros(length(weights))), curvature_(residual_), all_weights_(weights) {}
  Likelihood(const Likelihood&) = delete;
  Likelihood& operator=(const Likelihood&) = delete;
  virtual ~Likelihood() = default;

  // From here on the loss is its limit as these rows' margins, and no others, grow without bound.
  // That never exceeds the whole loss. Where rows are independent, they get a weight of 0.
  virtual void release(const Indices& rows);
  [[nodiscard]] const double* weights() const { return weights_; }

  // Returns the loss. All the members below refer to the latest call.
  virtual double evaluate(const double* eta) = 0;
  // The gradient is X' residual.
  [[nodiscard]] const double* residual() const { return residual_.data(); }
  // The Hessian is X' diag(curvature) X, and whatever this adds to it for rows that interact.
  [[nodiscard]] const double* curvature() const { return curvature_.data(); }
  virtual void add_coupling(const kernels::ColumnList& /*columns*/, Block& /*hessian*/) {}
  // Adds the diagonal of the whole Hessian.
  virtual void add_diagonal(const kernels::ColumnList& columns, double* out) {
    kernels_.squares(columns, curvature(), out);
  }
  // The first derivative of the residuals along a change of eta.
  virtual void respond(const double* change, double* out);
  // Adds the second derivative of the residuals along a change of eta.
  virtual void add_skew(const double* change, double* out) = 0;
  // The family's part in the proof of bounds.hpp.
  virtual kernels::Excess excess(const double* change) = 0;

 protected:
  const kernels::GlmKernels& kernels_ = *kernels::table().glm;
  Buffer residual_;
  Buffer curvature_;

 private:
  const Buffer& all_weights_;
  Buffer fewer_weights_;
  const double* weights_ = all_weights_.data();
};

}  // namespace bayesleaps
