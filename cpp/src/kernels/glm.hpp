#pragma once

// The passes over the rows of a GLM. Each array is aligned, and `rows` is padded.

#include <cstddef>

namespace bayesleaps::kernels {

struct ColumnList {
  const double* const* columns;
  int count;
  int rows;
};

// Inputs, then outputs. `y` is a share of successes or a count.
struct IndependentRows {
  int rows;
  const double* y;
  const double* weight;
  double* residual;   // The loss's first derivative,
  double* curvature;  // and its second.
};

struct BinomialRows : IndependentRows {
  double* mean;  // A probability,
  double* rest;  // and 1 less it, to full precision.
};

// What moving each fitted mean by its curvature times a change of eta costs, in Kullback-Leibler
// divergence, beyond the quadratic term.
struct Excess {
  double higher_orders;  // An upper bound.
  // The largest share of any mean that is taken away: above 1 the means are no longer valid.
  double worst;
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
  // Both return the loss.
  double (*binomial)(const BinomialRows& rows, const double* eta);
  double (*poisson)(const IndependentRows& rows, const double* log_y, const double* eta);
  Excess (*binomial_excess)(const BinomialRows& rows, const double* change);
  Excess (*poisson_excess)(const IndependentRows& rows, const double* change);
  // x = 1 / (1 + exp(-x)), and x = exp(x).
  void (*logistics)(double* x, int rows);
  void (*exponentials)(double* x, int rows);
  // x = weight * exp(x).
  void (*weighted_exp)(double* x, const double* weight, int rows);
  void (*score_entries)(const Entries& entries);
  // The sum of weight * log(x).
  double (*weighted_log_sum)(const double* x, const double* weight, int rows);
};

}  // namespace bayesleaps::kernels
