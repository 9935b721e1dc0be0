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

struct GlmKernels {
  // out = base + the sum of the columns times their factors. `base` may be null or `out`. Returns
  // the largest size in `out`.
  double (*combine)(const ColumnList& list, const double* factors, const double* base, double* out);
  void (*dots)(const ColumnList& list, const double* vector, double* out);
  // Adds X' diag(weight) X to the lower triangle of a padded square, and spoils the rest of it.
  void (*gram)(const ColumnList& list, const double* weight, double* out, std::ptrdiff_t stride);
  // Both return the loss.
  double (*binomial)(const BinomialRows& rows, const double* eta);
  double (*poisson)(const IndependentRows& rows, const double* log_y, const double* eta);
  Excess (*binomial_excess)(const BinomialRows& rows, const double* change);
  Excess (*poisson_excess)(const IndependentRows& rows, const double* change);
  // x = weight * exp(x).
  void (*weighted_exp)(double* x, const double* weight, int rows);
  // The sum of weight * log(x).
  double (*weighted_log_sum)(const double* x, const double* weight, int rows);
};

}  // namespace bayesleaps::kernels
