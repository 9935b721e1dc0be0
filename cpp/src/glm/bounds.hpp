#pragma once

// Proven floors under the losses of many models, from one expansion that need not have converged.
//
// Move the fitted means along their tangents by a step s, so that the gradient becomes g + Hs. If
// the means stay valid and that gradient is zero in a model's columns, they are feasible for the
// dual of its fit. By Fenchel's inequality its least loss is then at least the quadratic
// approximation's, less the terms of third and higher order in the means' Kullback-Leibler
// divergence. One pass over the rows bounds those, with no logarithm.
//
// Under another link than the canonical one, the rows' slopes take the means' place. Any curvature
// may stand in H, so long as the true one is no less.
//
// A row that is far out has next to no mean to give up, so almost any step would make its mean
// invalid. Such rows are released first: as separation.hpp says, that keeps every floor valid.

#include "glm/newton.hpp"

namespace bayesleaps {

// One thread uses one.
class LossBounds {
 public:
  LossBounds(const NullFit& null, Monitor& monitor);

  // For a family with a shape, the floors hold only at the one that is held.
  void hold_shape(double shape) { point_.likelihood().hold_shape(shape); }
  [[nodiscard]] double shape() const { return point_.shape(); }

  // Expands near the fit of these columns. `start` has a coefficient for each column of the design.
  // Returns false if their Hessian is too near singular to prove anything. It stops early at a
  // floor above `goal`.
  bool approach(const Indices& columns, const Vector& start, double goal = kInfinity);
  // After that has failed, the first column that is to blame.
  [[nodiscard]] int weak_column() const;
  // A floor for every model within the columns.
  [[nodiscard]] double floor() const { return floor_; }

  // A start for the fits nearby.
  [[nodiscard]] Vector coefficients() const;

  // Looking backward, at the models that lack some of the columns. invert() must come first.
  void invert();
  // The quadratic approximation's rise in the loss.
  [[nodiscard]] double cost(const Indices& lacking) const;
  // As QuadraticFloor::looseness, for the models that hold these columns.
  double looseness_of_floor(const Indices& in);
  // Whether the column's standard error moves some eta so far that the approximation says nothing
  // of it, as when it separates or has a wild outlier.
  [[nodiscard]] bool is_wild(int column) const;
  struct Lacking {
    double floor;
    Vector start;
  };
  Lacking without(const Indices& all_lacking);

  // Looking forward, at the models that add some of these further columns.
  void widen(const Indices& columns);
  // The model is a stack: columns are added in the order that widen() had them.
  void add(int column) { step_.append(point_, place_[column]); }
  [[nodiscard]] int size() const { return length(step_.places()); }
  void truncate(int size) { step_.truncate(size); }
  // Whether its least loss is proven to be above this. Where the step is too long to prove it from
  // here, `helper` takes the step and tries again.
  bool exceeds(double loss, LossBounds& helper);

 private:
  bool expand();
  bool release_above(const double* eta, Margins::Limits least);
  // The largest that a margin can be where no eta is larger than this.
  [[nodiscard]] double widest_margin(double reach) const;
  [[nodiscard]] Vector all_coefficients(const Vector& values) const;
  [[nodiscard]] double cost_of_irreplaceable(const Indices& lacking) const;
  [[nodiscard]] Eigen::VectorXd multipliers(const Indices& lacking) const;
  [[nodiscard]] double estimate(double extra_decrement) const {
    return step_.least_loss(point_, extra_decrement);
  }
  // What to take off that for a step with s'Hs = `decrement`. It is infinite if the means leave
  // their range, and `worst_` is then by what factor. Anything up to `enough` will do.
  double shortfall(const Vector& step, double decrement, double enough);

  const NullFit& null_;
  const GlmDesign& design_;
  Expansion point_;
  Separation separation_;
  Indices undetermined_;
  NewtonStep step_;
  Indices columns_;
  Indices place_ = Indices(design_.columns());
  Margins::Limits far_margins_;
  double floor_ = 0;
  double worst_ = 0;
  Vector newton_;
  Vector fitted_;
  Block inverse_;
  Vector variances_;
};

}  // namespace bayesleaps
