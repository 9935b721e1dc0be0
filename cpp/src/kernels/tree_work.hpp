#pragma once

// What the steps of the tree search cost, in rough processor cycles: a fixed part, and parts for
// the entries that each touches. They weigh a bound or a frame against the search that it would
// save, and space the polls. So they steer only the effort, and only their ratios matter much.

#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

// A row, brought up to date through the `pending` pivots.
BAYESLEAPS_INLINE double work_to_pivot(int width, int pending) {
  return 80 + (width * (0.8 + (0.07 * pending)));
}
// The same with no backward side, where a row is seldom behind by much.
BAYESLEAPS_INLINE double work_to_step_forward(int width) { return 100 + (2 * width); }

// Both matrices, gathered and brought up to date.
BAYESLEAPS_INLINE double work_to_compact(int count, int pending) {
  return 500 + (count * count * (1.5 + (0.08 * pending)));
}
BAYESLEAPS_INLINE double work_to_invert(double count) {
  return count * (150 + (count * (2 + (0.08 * count))));
}

// What another thread spends on a subtree before it can search it: a factor, an inverse and a
// diagonal, or with no backward side a Gram matrix.
BAYESLEAPS_INLINE double work_to_take_up(double count, bool has_inverse) {
  return has_inverse ? 8 * work_to_invert(count) : 10 * count * count;
}

// The diagonal bound: a forecast of the whole, and then its parts as they happen.
BAYESLEAPS_INLINE double work_to_bound_column(int width) { return 30 + (0.1 * width); }
BAYESLEAPS_INLINE double work_to_sweep(int width) { return 80 + (2 * width); }
BAYESLEAPS_INLINE double work_to_move_multiplier(int width) { return 25 + (0.12 * width); }
BAYESLEAPS_INLINE double work_to_fetch_column(int width, int pending) {
  return 15 + (0.07 * (pending + 1) * width);
}
BAYESLEAPS_INLINE double work_to_find_largest(int width) { return 30 + (0.3 * width); }

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
