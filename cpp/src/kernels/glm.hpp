#pragma once

// The passes over the rows that all GLMs share. Each array is aligned, and `rows` is padded.

#include <cstddef>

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
  // x = weight * exp(x).
  void (*weighted_exp)(double* x, const double* weight, int rows);
  void (*score_entries)(const Entries& entries);
  // The sum of weight * log(x).
  double (*weighted_log_sum)(const double* x, const double* weight, int rows);
};

}  // namespace bayesleaps::kernels
