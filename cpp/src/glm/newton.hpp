#pragma once

#include <cstdint>

#include "glm/expansion.hpp"

namespace bayesleaps {

// What all fits of a design share.
struct NullFit {
  // `names` gives each column's position in the data, for error messages.
  NullFit(const GlmDesign& design, Indices names, Monitor* monitor);

  const GlmDesign& design;
  Indices data_column;
  // A coefficient for each column: a finite guess, and the start of every final fit.
  Vector guess;
  Vector start;
  double loss = 0;        // With no optional term.
  double total_loss = 0;  // With the intercept alone.
};

// Fits one model at a time by Newton's method. The result depends only on the model, so it has the
// same bits wherever it is computed. One thread uses one.
class Newton {
 public:
  Newton(const NullFit& null, Monitor* monitor) : null_(null), point_(null.design, monitor) {}

  // Both return the least loss, or its limit where the model separates, and throw if they fail to
  // converge. The second also finds the coefficients: by Firth's fit, where the model separates.
  double least_loss(const Indices& columns);
  double estimate(const Indices& columns);

  // The columns whose coefficients grow without bound, as positions in the data.
  [[nodiscard]] const Indices& diverging() const { return diverging_; }
  [[nodiscard]] bool separates() const { return separates_; }
  [[nodiscard]] Vector coefficients() const { return in_design_units(point_.coefficients()); }
  // A lower triangle R whose R'R is the coefficients' covariance.
  [[nodiscard]] RowMatrix root() const;

 private:
  double minimise(const Indices& columns, double accuracy);
  void fit_firth(const Indices& columns);
  void begin(const Indices& columns, const Vector& start);
  void factor();
  void note_divergence(const Indices& columns, const Vector& step);
  [[nodiscard]] Vector in_design_units(const Vector& values) const;
  [[noreturn]] void give_up(const Indices& columns) const;

  const NullFit& null_;
  Expansion point_;
  NewtonStep step_;
  // The point's columns are the design's times the transpose of this, once there was a change.
  RowMatrix basis_;
  int basis_changes_ = 0;
  bool separates_ = false;
  Indices diverging_;
};

// The share of a step to try first. Early steps are cut short, since they can overshoot into
// regions where the loss has no curvature left.
inline double first_share(int iteration, double reach) {
  return std::min(1.0, std::ldexp(6.0, std::min(iteration, 40)) / reach);
}

}  // namespace bayesleaps
