#pragma once

// The state of the tree search. Matrices are updated lazily: a frame holds them as they were at
// some ancestor, with the pivots made since, and a node computes only the column that it needs.

#include "kernels/simd.hpp"
#include "kernels/table.hpp"
#include "kernels/tree.hpp"
#include "kernels/tree_work.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

// Frames up to this wide get loops of a length known at compile time. Such a row fits in half of
// the registers.
inline constexpr int kWidestUnrolled = 8 * kLanes;

// A stack of aligned memory. Whoever takes from it resets `top` afterwards.
struct Arena {
  double* top;
  // Optional work stops at `end`. From there to `limit` is kept for the nodes of the deepest path.
  double* end;
  const double* limit;

  // `count` is in doubles.
  template <class T = double>
  BAYESLEAPS_INLINE T* take(std::ptrdiff_t count) {
    double* start = top;
    top += (count + kPadding - 1) / kPadding * kPadding;
    assert(count >= 0 && top <= limit);
    static_assert(alignof(T) <= alignof(double));
    return reinterpret_cast<T*>(start);
  }
  [[nodiscard]] bool has(double count) const { return static_cast<double>(end - top) > count; }
};

// A symmetric matrix, less the outer product of each of its leading pivot rows over its pivot.
struct LazyMatrix {
  const double* base;
  double* pivot_rows;
  double* reciprocals;
};

struct Frame {
  int count;
  int width;
  const int* columns;  // Their numbers in the Tree.
  LazyMatrix gram;
  LazyMatrix inverse;
  // The Gram matrix less this diagonal is positive semidefinite. Null until it is first needed.
  const double* diagonal;
  int count_at_diagonal;
};

// The Gram matrix and its inverse mirror each other. Taking a column in pivots the forward side
// and lowers the RSS by its `change`. Leaving it out pivots the backward side and raises it.
struct Side {
  double* cross;  // With y: the cross products forward, the coefficients backward.
  double* diagonal;
  double* change;  // Zero in decided columns.
  double rss;      // Of the columns in, or of those and all undecided ones.
  int pivots;
};

// Even the cubic steps on a frame this narrow take only a millisecond or two.
inline constexpr int kMostColumnsUnwatched = 256;

struct Node {
  Frame* frame;
  Side forward;
  Side backward;
  double* open;  // 1 for an undecided column, else 0.
  // Where the backward side goes once it stops being the parent's.
  double* spare;
  // The diagonal bound's last multipliers, and the columns of the Gram matrix that it has needed.
  const double* multipliers;
  double** cached_columns;
  // With no inverse: bounds on the norms that went into each residual, which scale its rounding.
  double* growth;
  double response_growth;

  int undecided;
  int most;
  int depth;

  double work_at_start;
  Node* child;
  int branch_column;
  bool given_away;
  // Whether the backward side still holds columns that the bound has ruled out.
  bool backward_is_stale;
  // Where it first had to branch, for the BoundRecord.
  int first_level;
  double work_at_first_level;
};

template <int Width>
BAYESLEAPS_INLINE int width_of(const Frame& frame) {
  return Width > 0 ? Width : frame.width;
}

// Row j of the matrix after its first `pivots` pivots, up to `width`.
template <int Width>
BAYESLEAPS_INLINE void lazy_row(const LazyMatrix& matrix, int pivots, int j, std::ptrdiff_t stride,
                                int width, double* __restrict out) {
  const double* base = matrix.base + (j * stride);
  // Holds some vectors of the row in registers through all the pivots.
  const auto chunk = [&](auto vectors, int first) __attribute__((always_inline)) {
    constexpr int kVectors = decltype(vectors)::kValue;
    Vec row[kVectors];
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) row[v] = at(base + first + (v * kLanes));
    const double* pivot = matrix.pivot_rows;
    for (int l = 0; l < pivots; ++l, pivot += stride) {
      const double factor = pivot[j] * matrix.reciprocals[l];
      BAYESLEAPS_UNROLL
      for (int v = 0; v < kVectors; ++v) row[v] -= factor * at(pivot + first + (v * kLanes));
    }
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) at(out + first + (v * kLanes)) = row[v];
  };
  if constexpr (Width > 0) {
    chunk(Constant<Width / kLanes>{}, 0);
  } else {
    // Enough separate sums that no subtraction waits for the last.
    constexpr int kChunk = 4;
    int first = 0;
    for (; first + (kChunk * kLanes) <= width; first += kChunk * kLanes) {
      chunk(Constant<kChunk>{}, first);
    }
    for (; first < width; first += kLanes) chunk(Constant<1>{}, first);
  }
}

// Copies the undecided columns into a frame of their own, with no pivots pending, and makes a stale
// backward side anew. Returns false, having changed nothing, if the arena is short.
bool compact(Node& node, Arena& arena, TreeHost& host);

// Each sweep costs an inverse and a factor, and gains less than the last.
inline constexpr int kDiagonalSweeps = 2;

// Gives a node that has just been compacted a diagonal for the bound, suited to its gains.
void choose_diagonal(Node& node, Arena& arena, TreeHost& host);

// Lowers node.most by the diagonal bound, to 0 if no model is left. Otherwise lists the columns
// that can be in none in `useless`, and returns how many. Adds its cost to `work`.
int apply_bound(Node& node, const double* limits, Arena& arena, int* useless, double& work);

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
