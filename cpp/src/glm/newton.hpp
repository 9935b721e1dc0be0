#pragma once

#include <optional>

#include "glm/expansion.hpp"
#include "glm/separation.hpp"
#include "support/lazy.hpp"

namespace bayesleaps {

// What a ceiling on the loss adds: ten thousand times the tolerance of a final fit.
inline constexpr double kLossSlack = 1e-6;

// What all fits of a design share.
struct NullFit {
  NullFit(const GlmDesign& design, Monitor* monitor);

  // A coefficient for each column: the fit, or Firth's where some diverge.
  [[nodiscard]] const Vector& finite_fit() const;

  const GlmDesign& design;
  // A coefficient for each column: a finite guess, and the start of every final fit.
  Vector guess;
  Vector start;
  double loss = 0;  // With no optional term.
  // With the intercept alone: its shape if the family has one, and half its deviance at that.
  double total_shape = 0;
  double total_loss = 0;
  Indices diverging;  // As Newton::diverging.
  // Its smaller problem, as in separation.hpp, and the fit of that. No prior on the slopes changes
  // which rows the fixed columns separate.
  Indices released;
  Indices kept;
  Vector mode;
  double log_determinant = 0;

 private:
  Lazy<Vector> firth_;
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
  // Of the Hessian in those, or in so many leading ones.
  [[nodiscard]] double log_determinant() const { return log_determinant(point.size()); }
  [[nodiscard]] double log_determinant(int size) const;
  // Each row's, from so many leading columns.
  Vector variances_of_eta(int size);

  Expansion point;
  NewtonStep step;

 private:
  // The point's columns are the design's times the transpose of this, once there was a change.
  RowMatrix basis_;
  int basis_changes_ = 0;
};

// Where a fit may begin. Either part may be empty.
struct Start {
  // For each of the null fit's kept columns, and then for each optional one.
  Vector coefficients;
  // As SteadyExpansion::root, at some point nearby.
  RowMatrix root{};
};

// Fits one model at a time by Newton's method. The result depends only on the model and the start,
// so it has the same bits wherever it is computed. One thread uses one.
class Newton {
 public:
  Newton(const NullFit& null, Monitor* monitor)
      : null_(null), fit_(null.design, monitor), separation_(null.design, monitor) {}

  // These return the least loss, or its limit where the model separates. The columns must be
  // independent.
  double least_loss(const Indices& columns, const Start& start = {});
  double least_loss_of_any(const Indices& maybe_dependent);
  // Goes on from there until the fit itself is accurate.
  double refine();
  // Finds finite coefficients for all the columns: by Firth's fit, where some diverge.
  double estimate(const Indices& columns, const Start& start = {});

  // The same under a prior on the optional columns, as in Expansion::penalise. A rough mode has
  // its log determinant to about 1e-3.
  double find_mode(const Indices& columns, const Block& prior_root, const Start& start,
                   bool is_rough);
  void estimate(const Indices& columns, const Block& prior_root, const Start& start);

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
  [[nodiscard]] const Separation& separation() const { return separation_; }

 private:
  // It also ends at a decrement below `enough`.
  double minimise(double accuracy, double enough = 0);
  double minimise_from(const Indices& columns, const Start& start, double accuracy);
  std::optional<double> minimise_from_here(const RowMatrix& root, double accuracy, double enough);
  void approach(const RowMatrix& root);
  void begin(const Vector& start);
  void factor();
  bool release_separated_rows();
  [[nodiscard]] Vector all_coefficients() const;
  Indices columns_held_by_brace();
  [[nodiscard]] Indices columns_that_move(const Vector& step, double reach) const;
  void fit_finitely(const Indices& columns, const Block& prior_root);

  const NullFit& null_;
  SteadyExpansion fit_;
  Separation separation_;
  Indices diverging_;
  bool has_prior_ = false;
};

// The share of a step to try first. Early steps may move eta by 6, and each later one twice as far,
// since they can overshoot into regions where the loss has no curvature left.
inline double first_share(int iteration, double reach) {
  return std::min(1.0, std::ldexp(6.0, std::min(iteration, 40)) / reach);
}

}  // namespace bayesleaps
