#pragma once

// The passes over the rows that all GLMs share. Each array is aligned, and `rows` is padded.

#include <cstddef>

#include "kernels/families.hpp"

namespace bayesleaps::kernels {

struct ColumnList {
  const double* const* columns;
  int count;
  int rows;
};

// What a quadratic makes of adding each column to a model.
struct Entries {
  int width;
  // What the model leaves of each column's linear term, and of its diagonal entry.
  const double* crosses;
  const double* pivots;
  const double* diagonal;
  // The same for a matrix that holds no prior, which could hide dependence.
  const double* plain_pivots;
  const double* plain_diagonal;
  double least_pivot;
  // Each column's prior precision given the model's, or null if the prior is flat.
  const double* precisions;
  double log_spread;
  double gain;
  double most_gain;
  // The model's own gain and half its log spread, each with the column's added. The second is 0
  // under a flat prior, and NaN where a pivot is below that share of its diagonal entry.
  double* gains;
  double* costs;
};

// Independent rows whose slopes may move by their weight times up to `reach`, in either direction.
struct Bends {
  int rows;
  const double* curvature;
  // As in Decay, for both directions.
  double rate;
  // Under the logit link, the two outcomes' chances. Otherwise null.
  const double* mean;
  const double* rest;
  const double* reach;
  double* weight;
};

struct GlmKernels {
  // out = base + the sum of the columns times their factors. `base` may be null or `out`. Returns
  // the largest size in `out`.
  double (*combine)(const ColumnList& list, const double* factors, const double* base, double* out);
  void (*dots)(const ColumnList& list, const double* vector, double* out);
  // Adds left' right to `out`, which has a row for each left column. An entry's bits depend only on
  // its two columns.
  void (*cross)(const ColumnList& left, const ColumnList& right, double* out,
                std::ptrdiff_t stride);
  // Adds the diagonal of X' diag(weight) X.
  void (*squares)(const ColumnList& list, const double* weight, double* out);
  // Adds X' diag(weight) X to the lower triangle of a padded square, and spoils the rest of it.
  void (*gram)(const ColumnList& list, const double* weight, double* out, std::ptrdiff_t stride);
  // The norm of each row of X factors', where the factors are the rows of a lower triangle from
  // `first` on.
  void (*row_norms)(const ColumnList& list, const double* factors, std::ptrdiff_t stride, int first,
                    double* out);
  // Sets weights so low that no such move costs more in the dual than a quadratic with them says.
  void (*flatten)(const Bends& bends);
  // What the moves may cost beyond that, with the weights as they are.
  Excess (*excess_over_flat)(const Bends& bends);
  // Cuts each move d to its share, and returns the sum of weight (1 - share) d^2 / 2.
  double (*take_shares)(int rows, const double* weight, const double* share, double* moves);
  // x = weight * exp(x).
  void (*weighted_exp)(double* x, const double* weight, int rows);
  void (*score_entries)(const Entries& entries);
  // The sum of weight * log(x).
  double (*weighted_log_sum)(const double* x, const double* weight, int rows);
};

}  // namespace bayesleaps::kernels
