#pragma once

// Kernels that turn RSS ratios into posterior weights. All their logarithms are to base 2.

#include <cstdint>

#include "kernels/curves.hpp"

namespace bayesleaps::kernels {

// The log Bayes factor, a curve for each number of columns, in x = r / (1 - r + offset). Under a
// mixture of g-priors the second and third outputs are WithinModel's discount and discount_squared.
struct EvidenceCurves {
  Curves curves;
  double offset;
};

// A product of three weights within this is neither infinite nor subnormal.
inline constexpr int kMostLog2Weight = 300;

// weights[i] = 2^(log Bayes factor + logs[i]), with that log kept within kMostLog2Weight of 0
// unless logs[i] is -inf.
struct Weighing {
  const EvidenceCurves* evidence;
  const std::int64_t* origins;
  const double* rss;
  const double* logs;
  double* weights;
  int count;
};

// A larger leaf spreads its set-up over more models, but each size is compiled apart, and the 32 KB
// of this one's weights already fill a first-level cache.
inline constexpr int kMostLeafColumns = 12;

enum class LeafKind : std::uint8_t { kFixedShrinkage, kMixture, kRidge };

// Sums over models of their weight w times other things.
struct LeafTotals {
  double weight;
  double coef_scale;
  // Under a mixture only.
  double noise_scale;
  double discount;
  double discount_squared;
};

// Every subset of a few columns. Matrices are packed lower triangles, with y first.
struct Leaf {
  const EvidenceCurves* evidence;
  LeafKind kind;
  int count;
  const double* gram;
  double log_base;
  // By column, from 1.
  const double* log_odds;
  const double* ridge;
  // By the number of columns added. The coefficient scale is scale_at_0 + r * scale_slope.
  const std::int64_t* origins;
  const double* log_size;
  const double* scale_at_0;
  const double* scale_slope;

  // With z = (1, -b): the sums of w (s^2 z z' + coef_scale V), and under a mixture of w s z, are
  // added to these. Without a mixture s is 1.
  double* second_moments;
  double* first_moments;
  // The rest is overwritten.
  LeafTotals totals;
  double* inclusion;
  double* size;
  // Each model's weight. The low `lane_bits` of its index are the last columns, from the last down,
  // and the other bits the first columns, from the first up.
  double* weights;
  int weight_count;
  int lane_bits;
  double largest_weight;
};

// The symmetric sweep operator, on one column of a matrix that is known in a few rows.
struct Sweep {
  double* const* rows;  // The column's own row is not among them.
  int row_count;
  double* pivot_row;
  int column;
  double* diagonal;
  int width;
  double* scratch;  // One number for each row.
};

// For each column, the log ratio of the model with that column flipped to the present one.
struct Flips {
  const EvidenceCurves* evidence;
  // Of the swept matrix: the diagonal is negative where a column is in.
  const double* diagonal;
  const double* cross;
  const double* is_in;
  // Where this is -inf, the result is too.
  const double* log_odds;
  int width;
  double rss;
  // The model after a flip: its curve, and the rest of its log ratio.
  struct After {
    std::int64_t origin;
    double log;
  };
  After entry;
  After exit;
  double least_pivot;
  double least_rss;
  double* log_ratios;
  // Gets the columns whose pivot or RSS falls below those least values.
  int* doubtful;
};

// A column's conditional inclusion probability, its square, its rate of flipping, and that rate
// with the sign of the change.
enum StepSum : std::uint8_t { kInclusion, kInclusionSquared, kFlux, kDrift, kStepSums };

// One step of a jump process that flips column j at rate
//     pace[j] * (damping * (1 if it is in, else ratio) + exploration * (1 + ratio)),
// and has one more event at a constant rate. The damping depends only on the column's odds.
struct Step {
  const double* log_ratios;
  const double* is_in;
  const double* pace;
  int width;
  double exploration;
  double event_rate;
  double uniform;
  double* scratch;  // Three rows.
  // The mean time in this state is added to `time`. That times each column's StepSum is added to
  // the rows of `sums`.
  double* time;
  double* sums;
};

}  // namespace bayesleaps::kernels
