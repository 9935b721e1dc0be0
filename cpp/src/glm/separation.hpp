#pragma once

// Where the loss has no minimum, its limit is the minimum of a smaller problem: the rows whose
// margins can grow without bound are "released", and the columns that the other rows cannot tell
// apart are dropped. Fitting that problem, no step has anything but rounding noise to follow.
//
// Releasing any other one-sided rows as well can only lower the minimum, so it still gives a bound.

#include "glm/design.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The smaller problem of one model. Coefficients have an entry for each column of the design. One
// thread uses one.
class Separation {
 public:
  // Long passes throw Cancelled once the monitor, if there is one, is cancelled.
  Separation(const GlmDesign& design, Monitor* monitor);

  // Starts with all of these columns, and every row.
  void reset(const Indices& columns);
  // Each of these returns whether it changed anything.
  //
  // Releases the one-sided rows whose margin in `eta` is above `least`.
  bool release_above(const double* eta, Margins::Limits least);
  // Releases the rows that are proven to separate, among those that a fit at `eta` with the next
  // step `change` makes suspect.
  bool release_separated(const double* eta, const double* change);
  // Moves the dropped columns' coefficients to the others, which leaves the loss as it is.
  bool drop_dependent_columns(Vector& coefficients);

  [[nodiscard]] const Indices& released() const { return released_; }
  [[nodiscard]] const Indices& columns() const { return kept_; }
  [[nodiscard]] Indices dropped() const;
  // The columns whose coefficients the rows that are left do not determine.
  [[nodiscard]] Indices undetermined() const;
  // Those of `lacking` that no dropped column outside it could stand in for. A model that lacks
  // them all does no better than the smaller problem with these held at 0.
  [[nodiscard]] Indices irreplaceable(Indices lacking) const;
  // Undoes the move of coefficients, except where that would touch one of `lacking`.
  void restore(Vector& coefficients, const Indices& lacking = {}) const;

 private:
  // On some rows, the margins of `column` are those of the others times `factors`.
  struct Dependence {
    int column;
    Indices others;
    Vector factors;
    // The others with more part in it than rounding could give them.
    Indices involved;
    double noise = 0;  // What rounding may leave of a margin.
    double moved = 0;  // The coefficient that `column` gave up.
  };

  [[nodiscard]] bool is_released(int row) const {
    return !released_.empty() && is_released_[row] != 0;
  }
  void release(int row);
  [[nodiscard]] std::vector<Dependence> find_dependences(const Indices& columns,
                                                         const Indices& rows) const;

  const GlmDesign& design_;
  Monitor* monitor_;
  Indices all_;
  Indices kept_;
  Indices released_;
  std::vector<char> is_released_;
  std::vector<Dependence> dependences_;
};

}  // namespace bayesleaps
