#pragma once

// Families in which each model has its own shape. Their loss is half the deviance, which rises and
// is concave in the shape, plus Response::saturated, which is convex.

#include "glm/response.hpp"

namespace bayesleaps {

// Unless a shape is held, the loss is its least over all shapes. The derivatives are those at that
// shape, which is nearly orthogonal to the means.
class ShapedLikelihood : public Likelihood {
 public:
  explicit ShapedLikelihood(const Response& response)
      : Likelihood(response.weight), response_(response) {}

  void restart() final { shape_ = 0; }
  void hold_shape(double shape) final { held_ = shape; }
  // The shape keeps the value that it has in the limit.
  void suit_firth(bool is_set) final { held_ = is_set ? best_ : 0; }
  double evaluate(const double* eta) final;
  [[nodiscard]] double shape() const final { return held_ > 0 ? held_ : best_; }

 protected:
  [[nodiscard]] const Response& response() const { return response_; }
  // The shape at which the derivatives stand.
  [[nodiscard]] double expanded_shape() const { return shape_; }
  kernels::IndependentRows rows() {
    return {response_.padded_rows(), response_.y.data(), weights(), residual_.data(),
            curvature_.data()};
  }

 private:
  // Does what needs no shape.
  virtual void prepare(const double* eta) = 0;
  virtual double guess_shape() = 0;
  virtual kernels::ShapeSums half_deviance(double shape) = 0;
  // Leaves the derivatives in eta at the shape that was last tried.
  virtual void finish(double /*shape*/) {}
  // Above this shape the loss is better seen as a function of its inverse.
  [[nodiscard]] virtual double large_shape() const { return kInfinity; }

  double minimise();

  const Response& response_;
  double held_ = 0;
  double shape_ = 0;
  double best_ = 0;
};

}  // namespace bayesleaps
