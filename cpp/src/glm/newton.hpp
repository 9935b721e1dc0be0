#pragma once

#include "glm/expansion.hpp"
#include "glm/separation.hpp"

namespace bayesleaps {

// What all fits of a design share.
struct NullFit {
  NullFit(const GlmDesign& design, Monitor* monitor);

  const GlmDesign& design;
  // A coefficient for each column: a finite guess, and the start of every final fit.
  Vector guess;
  Vector start;
  double loss = 0;        // With no optional term.
  double total_loss = 0;  // With the intercept alone.
  Indices diverging;      // As Newton::diverging.
};

// An expansion with the factor of its Hessian. Where that is near singular the columns are made
// orthonormal, since a Hessian squares their condition number.
class SteadyExpansion {
 public:
  SteadyExpansion(const GlmDesign& design, Monitor* monitor) : point(design, monitor) {}

  // Must follow each move of the point to new columns.
  void forget_basis() { basis_changes_ = 0; }
  void factor() {
    point.differentiate();
    step.factor_all(point);
  }
  [[nodiscard]] bool is_weak() const;
  // After factor(). Returns whether the point's columns changed.
  bool steady();

  // From the point's columns to those that it was moved to.
  [[nodiscard]] Vector in_design_units(const Vector& values) const;
  // A lower triangle R whose R'R is the inverse Hessian, in those too.
  [[nodiscard]] RowMatrix root() const;

  Expansion point;
  NewtonStep step;

 private:
  // The point's columns are the design's times the transpose of this, once there was a change.
  RowMatrix basis_;
  int basis_changes_ = 0;
};

// Fits one model at a time by Newton's method. The result depends only on the model, so it has the
// same bits wherever it is computed. One thread uses one.
class Newton {
 public:
  Newton(const NullFit& null, Monitor* monitor)
      : null_(null), fit_(null.design, monitor), separation_(null.design, monitor) {}

  // These return the least loss, or its limit where the model separates. The columns must be
  // independent, unless it is told otherwise.
  double least_loss(const Indices& columns, bool may_be_dependent = false);
  // Goes on from there until the fit itself is accurate.
  double refine();
  // Finds finite coefficients for all the columns: by Firth's fit, where some diverge.
  double estimate(const Indices& columns);

  // The columns of the design whose coefficients grow without bound, or that no row in sight of
  // its outcome determines.
  [[nodiscard]] const Indices& diverging() const { return diverging_; }
  // After estimate(), of the model's columns. Otherwise of those that separation() has left.
  [[nodiscard]] Vector coefficients() const {
    return fit_.in_design_units(fit_.point.coefficients());
  }
  // Before estimate(): the same for each column of the design, as a start for other fits.
  [[nodiscard]] Vector start() const;
  SteadyExpansion& fit() { return fit_; }

 private:
  double minimise(double accuracy);
  void begin(const Vector& start);
  void factor();
  bool release_separated_rows();
  [[nodiscard]] Vector all_coefficients() const;
  Indices columns_held_by_brace();

  const NullFit& null_;
  SteadyExpansion fit_;
  Separation separation_;
  Indices diverging_;
};

// The share of a step to try first. Early steps may move eta by 6, and each later one twice as far,
// since they can overshoot into regions where the loss has no curvature left.
inline double first_share(int iteration, double reach) {
  return std::min(1.0, std::ldexp(6.0, std::min(iteration, 40)) / reach);
}

}  // namespace bayesleaps
