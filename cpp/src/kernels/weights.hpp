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

// A Leaf of any number of columns may instead be summed over the models that add one, or up to two.
// Its weights are then padded runs: each column alone, and each with the earlier ones. That takes
// so many padded lines of scratch, and reads and rewrites up to a padding past the end of its
// matrices.
inline constexpr int kPairLines = 12;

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
  // If there is a row, its column has left first: `rss` is that without it, and only entries count.
  struct Left {
    const double* row;
    double over_pivot;
    double cross_over_pivot;
  };
  Left left;
  double* log_ratios;
  // Gets the columns whose pivot or RSS falls below those least values.
  int* doubtful;
};

// What a chain sums for each column. Its "conditional" is its probability given all the others.
enum StepSum : std::uint8_t {
  kConditional,  // Over time,
  kHeld,         // and over the time that it is in.
  kFlux,         // Its expected flips.
  kDrift,        // Its expected entries less exits, by moves of any kind.
  kTaken,        // Over swaps: its share of the place, times its conditional if it takes it.
  kStepSums
};

// A flip is explored if its ratio is within so many powers of 2 of 1. Beyond that it could only
// come straight back.
inline constexpr double kExploredDepth = 30;
// Such a ratio is as good as infinite, and sums of them stay far from overflow.
inline constexpr double kMostLog2Ratio = 200;

// min(1, ratio), plus exploration * (1 + ratio) unless the log is beyond `depth` either way. Both
// are in detailed balance. It takes numbers or vectors.
template <class Value>
static inline Value flip_rate(Value log_ratio, Value ratio, double exploration, double depth) {
  const Value one = Value{} + 1;
  return (ratio < one ? ratio : one) +
         (log_ratio * log_ratio < depth * depth ? exploration * (1 + ratio) : Value{});
}

// One step of a jump process that flips each column at that rate, or at `most_rate` if less.
struct Step {
  const double* log_ratios;
  const double* is_in;
  const double* boost;  // Added to each column's log odds.
  int width;
  double exploration;
  double depth;
  double most_rate;
  double uniform;
  double exponential;
  double time_left;
  double* scratch;  // Three rows.
  double* sums;     // A row for each StepSum.
  // Set to the time spent in this state, and the flips of each kind that are expected in it.
  double time;
  double entries;
  double exits;
};

// A Gibbs step that hands one column's place to any that is out, or leaves it.
struct Swap {
  const double* log_ratios;  // Of each outcome to the present model, so 0 at `place`.
  const double* boost;
  int width;
  int place;
  double log_ratio_of_none;  // Of the model with the place empty.
  double chance;             // That the step is made, which scales its drift.
  double uniform;
  double* scratch;  // Two rows.
  double* sums;
};

}  // namespace bayesleaps::kernels
