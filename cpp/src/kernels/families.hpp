#pragma once

// Each family's pass over the rows of a GLM. Each array is aligned, and `rows` is padded.

#include <cstddef>

namespace bayesleaps::kernels {

// Inputs, then outputs. `y` is a share of successes, a count or an amount.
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

// A part of each row's loss that falls towards 0 as eta moves "outward". Its rate is its curvature
// over the size of its slope.
struct Part {
  double* curvature;
  double* rate;
};

struct LinkRows : IndependentRows {
  // A higher rate is cut to this, and the curvature with it.
  double most_rate;
  Part successes;
  Part failures;
};

// A sum over the rows, and its first two derivatives in a family's shape.
struct ShapeSums {
  double value = 0;
  double first = 0;
  double second = 0;
};

// What moving each row's slope by its curvature times a change of eta costs in the dual of the fit,
// beyond the quadratic term.
struct Excess {
  double higher_orders;  // An upper bound.
  // The largest share of any curvature that may be lost: above 1 the move is no longer valid.
  double worst;
};

// Rows whose curvature falls, for each unit that their slope moves, by at most `outward` where eta
// moves towards `side`, and `inward` where it moves away. A negative fall is a rise.
struct Decay {
  int rows;
  const double* curvature;
  double side;            // 1 or -1.
  const double* outward;  // Null for 1.
  double inward;
};

// A line for each class, `rows` apart.
struct ClassLines {
  int rows;
  int classes;
  double* chances;     // From their logs, up to a constant for each row.
  double* rests;       // 1 less each, to full precision.
  double* log_totals;  // That constant.
};

struct FamilyKernels {
  // These return half of the deviance, or for two outcomes minus the log likelihood.
  double (*logit)(const BinomialRows& rows, const double* eta);
  double (*probit)(const LinkRows& rows, const double* eta);
  double (*cloglog)(const LinkRows& rows, const double* eta);
  double (*poisson)(const IndependentRows& rows, const double* log_y, const double* eta);
  // For a shape of 1.
  double (*gamma)(const IndependentRows& rows, const double* log_y, const double* eta);
  // Less the sum of weight * y * (log(y) - eta), which has no shape in it.
  ShapeSums (*negative_binomial)(const IndependentRows& rows, const double* means, double shape);
  void (*softmax)(const ClassLines& lines);

  Excess (*logit_excess)(const BinomialRows& rows, const double* change);
  // `chances` has a line for each class, and `change` one for each but the first.
  Excess (*class_excess)(int rows, int classes, const double* weight, const double* chances,
                         const double* change);
  Excess (*excess)(const Decay& decay, const double* change);

  // Each link's inverse, in place.
  void (*logistics)(double* x, int rows);
  void (*normal_chances)(double* x, int rows);
  void (*extreme_chances)(double* x, int rows);
  void (*exponentials)(double* x, int rows);
  // Of positive numbers.
  void (*logarithms)(double* x, int rows);
};

}  // namespace bayesleaps::kernels
