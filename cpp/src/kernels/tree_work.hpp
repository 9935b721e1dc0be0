#pragma once

// What the steps of the tree search cost, in rough processor cycles: a fixed part, and parts for
// the entries that each touches. They weigh a bound or a frame against the search that it would
// save, and space the polls. So they steer only the effort, and only their ratios matter much.

#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

// A row, brought up to date through the `pending` pivots.
BAYESLEAPS_INLINE double work_to_pivot(int width, int pending) {
  return 100 + (width * (3.5 + (0.15 * pending)));
}
// The same with no backward side, where a row is seldom behind by much.
BAYESLEAPS_INLINE double work_to_step_forward(int width) { return 100 + (2 * width); }

// In the tips: a node, and a model found.
BAYESLEAPS_INLINE int work_of_tip(int width, int pending) {
  return 45 + (width * (10 + pending) / 16);
}
inline constexpr int kWorkToRecord = 1000;

// Both matrices, gathered and brought up to date.
BAYESLEAPS_INLINE double work_to_compact(int count, int pending) {
  return 1000 + (count * (30 + (count * (2.5 + (0.3 * pending)))));
}
BAYESLEAPS_INLINE double work_to_factor(double count) {
  return count * (60 + (count * (1.5 + (0.03 * count))));
}
BAYESLEAPS_INLINE double work_to_invert(double count) { return 3 * work_to_factor(count); }
BAYESLEAPS_INLINE double work_to_choose_diagonal(double count) {
  return (count * (150 + (8 * count))) + work_to_factor(count);
}

// What another thread spends on a subtree before it can search it: a factor, an inverse and a
// diagonal, or with no backward side a Gram matrix.
BAYESLEAPS_INLINE double work_to_take_up(double count, bool has_inverse) {
  return has_inverse ? 5 * work_to_invert(count) : 10 * count * count;
}

// The diagonal bound: a forecast of the whole, and then its parts as they happen.
BAYESLEAPS_INLINE double work_to_bound_column(int width) { return 30 + (0.25 * width); }
BAYESLEAPS_INLINE double work_to_sweep(int width) { return 100 + (5 * width); }
BAYESLEAPS_INLINE double work_to_move_multiplier(int width) { return 35 + (0.25 * width); }
BAYESLEAPS_INLINE double work_to_find_largest(int width) { return 30 + (0.3 * width); }

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
