#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "data/columns.hpp"
#include "data/rows.hpp"
#include "data/triangle.hpp"

namespace bayesleaps {

class Monitor;
class TallFactor;

// The data with its forced columns projected out. Columns keep the data's numbers, with y last.
struct Projection {
  std::int64_t rows = 0;
  double mean_weight = 1;
  // The forced columns that are independent, with -1 for the intercept, and the others.
  Indices forced;
  Indices redundant;
  RowMatrix forced_factor;
  // These two are as in Basis.
  int fixed = 0;
  RowMatrix forced_root;
  // As Absorption::removed, or empty.
  Vector removed;

  // Of each column less its shift and over its scale. That scale makes a residual's norm 1.
  Scaling scaling;
  std::shared_ptr<const Columns> residuals;
  RowMatrix forced_part;
  // The uncentred norms involved in each residual. Infinite if nothing is left of it.
  std::vector<double> magnitudes;
  // Whether `residuals` is a square factor. If they are read from X, each has its fingerprint.
  bool square = true;
  std::vector<double> fingerprints;
};

// Columns of norm 1 that are equal up to their sign have equal sizes of their products with this.
Block fingerprint_probe(int rows);

Projection project_tall(const TallFactor& tall, const Indices& forced_columns, Vector removed,
                        Monitor& monitor);
// Reads the columns in place whenever they are gathered.
Projection project_wide(const Rows& rows, const Indices& forced_columns, bool fit_intercept,
                        Vector removed, Monitor& monitor);

}  // namespace bayesleaps
