#pragma once

#include "posterior/average.hpp"

namespace bayesleaps {

// Some new rows, as a line for each column of the coefficients' basis.
struct RowLines {
  RowLines(const Combinations& rows, std::int64_t first, std::int64_t end);

  // Sets a line to the rows' offsets plus these multiples of some columns.
  void combine(const Indices& columns, const Vector& factors, double* out) const;

  std::int64_t first;
  Block lines;
  Buffer offsets;
};

// Functions of a new row and of a model's coefficients, each taken as normal within the model.
struct Derived {
  int each_row;
  // Sets their means and variances, for one row after another.
  std::function<void(int model, const kernels::Coefficients&, const RowLines&, double* means,
                     double* variances)>
      derive;
};

// Calls `work` with the mixture of each function of these rows, numbered in that order from the
// first of all rows, on any thread.
void visit_derived(const Average& average, const Combinations& rows, std::int64_t first,
                   std::int64_t end, const Derived& derived, Monitor& monitor,
                   const MixtureSource::Work& work);

// R x, for a lower triangle R that is packed by rows.
void multiply_root(const double* root, const Vector& x, double* out);

}  // namespace bayesleaps
