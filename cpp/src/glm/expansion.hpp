#pragma once

#include <memory>
#include <vector>

#include "glm/design.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The loss and its first two derivatives at one point, in some columns. A column is known by its
// "place" among them. One thread uses one.
class Expansion {
 public:
  // Long passes throw Cancelled once the monitor, if there is one, is cancelled.
  Expansion(const GlmDesign& design, Monitor* monitor);

  // `start` has a coefficient for each column of the design. `released` is for Likelihood::release.
  void move_to(const Indices& columns, const Vector& start, const Indices& released = {});
  // The same with a coefficient for each of these columns.
  void move_exactly_to(const Indices& columns, Vector coefficients, const Indices& released);
  // Until the next move, the loss holds half the squared norm of this upper triangle times the last
  // coefficients.
  void penalise(const Block& root);
  // As in a move, at the present point.
  void release(const Indices& released);
  // Until the next move, a row that is far out gives at least this over its squared margin in
  // curvature, as a barrier would. A direction that only such rows feel has none of its own, and
  // rounding in the gradient would send a step any distance along it.
  void brace(double strength) { brace_ = strength; }
  [[nodiscard]] bool is_braced() const { return brace_ > 0; }
  // Adds columns with a coefficient of 0.
  void widen(const Indices& columns);
  void find_gradient();
  // Sets the gradient and the Hessian.
  void differentiate();
  // The likelihood's Hessian in any lines, in the lower triangle. `before_coupling` is called once
  // it holds the rows' own parts.
  void find_hessian(const kernels::ColumnList& lines, Block& out,
                    const std::function<void()>& before_coupling = {});
  // Sets change(): how a step in these places moves the eta of the rows that have weight. Returns
  // its largest size.
  double aim(const Indices& places, const Vector& step);
  // Moves by a share of the step that was last aimed, which must be in all places in order.
  void move_by(const Vector& step, double share);
  // The same, with the share halved until the loss does not rise. Returns false if none will do.
  bool descend(const Vector& step, double share);
  // Replaces the columns X by X inverse', and their coefficients by these.
  void change_basis(const Block& inverse, Vector coefficients);

  [[nodiscard]] int size() const { return length(lines_.values); }
  [[nodiscard]] kernels::ColumnList columns() const { return design_.list_of(lines_.values); }
  [[nodiscard]] const Vector& coefficients() const { return coefficients_; }
  [[nodiscard]] double loss() const { return loss_; }
  // At this shape, for a family that has one. The shape is free afterwards.
  double half_deviance(double shape);
  [[nodiscard]] double rounding() const;
  [[nodiscard]] const double* eta() const { return eta_.data(); }
  // The largest size of an eta.
  [[nodiscard]] double extent() const { return extent_; }
  // Throws Cancelled if the monitor is, when this many products are about to be made.
  void poll(double products) const;
  [[nodiscard]] const Vector& gradient() const { return gradient_; }
  // Only the lower triangle is set.
  [[nodiscard]] const Block& hessian() const { return hessian_; }
  [[nodiscard]] Vector hessian_times(const Vector& x) const;
  // The size of the sums behind a diagonal entry.
  [[nodiscard]] double magnitude(int place) const { return magnitudes_[place]; }
  [[nodiscard]] const double* change() const { return change_.data(); }
  Likelihood& likelihood() { return *likelihood_; }
  [[nodiscard]] double shape() const { return likelihood_->shape(); }

 private:
  void evaluate();
  // As the kernel, for the lines at these places.
  double combine(const Indices& places, const double* factors, const double* base, double* out);
  // Sets `aimed_` to one block of the lines that fill it, and `chosen_` to their positions in the
  // list.
  kernels::ColumnList in_block(const Indices& places, int block);
  // Sets pull_ too.
  double penalty();
  void add_brace();

  const GlmDesign& design_;
  Monitor* monitor_;
  const kernels::GlmKernels& kernels_ = *kernels::table().glm;
  std::unique_ptr<Likelihood> likelihood_;
  HeldLines lines_;
  std::vector<const double*> aimed_;
  Indices places_;  // All of them.
  // Where each line lies in one of several blocks, its own. Otherwise empty.
  Indices block_;
  Indices chosen_;
  Vector part_;
  Block own_columns_;
  Vector coefficients_;
  Buffer eta_;
  Buffer change_;
  Indices released_;
  Block penalty_root_;
  Block precision_;
  Vector pull_;  // The penalty's gradient.
  double brace_ = 0;
  double extent_ = 0;
  double loss_ = 0;
  Vector gradient_;
  Vector magnitudes_;
  Block hessian_;
};

// The Cholesky factor L of an expansion's Hessian in a growing list of places, and Newton's step.
class NewtonStep {
 public:
  // Empties the list, with room for so many places.
  void reset(int capacity);
  // Places must ascend. A pivot that is all rounding is moved off zero.
  void append(const Expansion& point, int place) { append(point, place, point.gradient()[place]); }
  void append(const Expansion& point, int place, double gradient);
  void truncate(int size);
  void factor_all(const Expansion& point);

  [[nodiscard]] const Indices& places() const { return places_; }
  // The least pivot so far, as a share of its column's magnitude.
  [[nodiscard]] double least_pivot() const { return least_pivot(length(places_)); }
  [[nodiscard]] double least_pivot(int size) const { return least_pivots_[size]; }
  // g' H^-1 g: twice the fall in the loss that the step promises.
  [[nodiscard]] double decrement() const { return decrements_[places_.size()]; }
  // The quadratic's least loss, less what rounding may have added to it and to a further decrement.
  [[nodiscard]] double least_loss(const Expansion& point, double extra_decrement) const;
  // Of the Hessian in so many leading places.
  [[nodiscard]] double log_determinant(int size) const;
  // -H^-1 g.
  const Vector& step();
  // L^-1.
  void invert(Block& out) const;
  // The rows and columns of L' from `first` on.
  void trailing_factor(int first, Block& out) const;
  // L' x.
  [[nodiscard]] Vector transposed_times(const Vector& x) const;

 private:
  Indices places_;
  Block upper_;     // L', with the inverses of its diagonal.
  Vector reduced_;  // L^-1 g.
  Vector least_pivots_;
  Vector decrements_;
  Vector row_;
  Vector step_;
};

}  // namespace bayesleaps
