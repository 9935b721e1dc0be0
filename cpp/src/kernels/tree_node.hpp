#pragma once

// The state of the tree search. Matrices are updated lazily: a frame holds them as they were at
// some ancestor, with the pivots made since, and a node computes only the column that it needs.

#include "kernels/singles.hpp"
#include "kernels/table.hpp"
#include "kernels/tree.hpp"
#include "kernels/tree_work.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

// Frames up to this wide get loops of a length known at compile time. Such a row fits in half of
// the registers.
inline constexpr int kWidestUnrolled = 8 * kLanes;

// Of the 16 that every instruction set has.
inline constexpr int kMostVectorsInRegisters = 12;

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
template <class Real>
struct LazyMatrixOf {
  const Real* base;
  Real* pivot_rows;
  Real* reciprocals;
};
using LazyMatrix = LazyMatrixOf<double>;

// A copy in single precision, whose base is null until it is first needed.
struct SingleMatrix : LazyMatrixOf<float> {
  float* room_for_base;
  double* diagonal;  // The base's.
};

// More rows than these made the diagonal no better.
inline constexpr int kDirections = 8;

struct Frame {
  // The root's frame has no room for single precision or a diagonal.
  [[nodiscard]] bool is_root() const { return directions == nullptr; }

  int count;
  int width;
  const int* columns;  // Their numbers in the Tree.
  LazyMatrix gram;
  LazyMatrix inverse;
  SingleMatrix single_gram;
  SingleMatrix single_inverse;
  // The Gram matrix less this diagonal is positive semidefinite. Null until it is first needed.
  double* diagonal;
  double* room_for_diagonal;
  // Where the search for that diagonal stopped: kDirections rows.
  double* directions;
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
  [[nodiscard]] bool is_compact() const { return undecided == frame->count && !frame->is_root(); }

  Frame* frame;
  Side forward;
  Side backward;
  double* open;  // 1 for an undecided column, else 0.
  // Where the backward side goes once it stops being the parent's.
  double* spare;
  // The diagonal bound's last multipliers, and the frame's base Gram matrix times them, if known.
  const double* multipliers;
  const double* products;
  // If it was applied since the last branch: its penalty, by how many of those it fell short, and
  // how often the diagonal was chosen again.
  double penalty;
  double gap;
  int refinements;
  // The size, with the columns in, at which it last fell shortest. 0 if there is none yet.
  int aim;
  // The start of the node's latest frame or multipliers in the arena, if it has made any.
  double* own_frame;
  double* own_multipliers;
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

// Calls `each(i, values)` on row j of the matrix after its first `pivots` pivots, up to `width`.
template <int Width, class Real, class Each>
BAYESLEAPS_INLINE void for_lazy_row(const LazyMatrixOf<Real>& matrix, int pivots, int j,
                                    std::ptrdiff_t stride, int width, Each each) {
  constexpr int kStep = kLanesOf<Real>;
  const Real* base = matrix.base + (j * stride);
  // Holds some vectors of the row in registers through all the pivots.
  const auto chunk = [&](auto vectors, int first) BAYESLEAPS_INLINED {
    constexpr int kVectors = decltype(vectors)::kValue;
    decltype(at(base)) row[kVectors];
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) row[v] = at(base + first + (v * kStep));
    const Real* pivot = matrix.pivot_rows;
    for (int l = 0; l < pivots; ++l, pivot += stride) {
      const Real factor = pivot[j] * matrix.reciprocals[l];
      BAYESLEAPS_UNROLL
      for (int v = 0; v < kVectors; ++v) row[v] -= factor * at(pivot + first + (v * kStep));
    }
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) each(first + (v * kStep), row[v]);
  };
  if constexpr (Width > kMostVectorsInRegisters * kStep) {
    constexpr int kChunks = Width > 2 * kMostVectorsInRegisters * kStep ? 4 : 2;
    BAYESLEAPS_UNROLL
    for (int first = 0; first < Width; first += Width / kChunks)
      chunk(Constant<Width / kChunks / kStep>{}, first);
  } else if constexpr (Width > 0) {
    chunk(Constant<Width / kStep>{}, 0);
  } else {
    // Enough separate sums that no subtraction waits for the last.
    constexpr int kChunk = 4;
    int first = 0;
    for (; first + (kChunk * kStep) <= width; first += kChunk * kStep) {
      chunk(Constant<kChunk>{}, first);
    }
    for (; first < width; first += kStep) chunk(Constant<1>{}, first);
  }
}

// The branch is on the column with the highest drop cost plus this share of its gain.
inline constexpr double kWeightOfGain = 0.25;

// Puts each lane's column in the low bits of its value, so that the largest tells its place.
inline constexpr int kColumnBits = 0xffff;
static_assert(padded(kMostBoundedColumns) <= kColumnBits + 1);
template <class Values>
BAYESLEAPS_INLINE Values with_columns(Values values, int first) {
  decltype(bits_of(values)) columns{};
  constexpr int kCount = sizeof(values) / sizeof(values[0]);
  BAYESLEAPS_UNROLL
  for (int lane = 0; lane < kCount; ++lane) columns[lane] = lane;
  columns += first;
#ifdef __AVX2__
  if constexpr (sizeof(values) == sizeof(__m256i)) {
    return __builtin_bit_cast(Values, _mm256_blend_epi16(__builtin_bit_cast(__m256i, values),
                                                         __builtin_bit_cast(__m256i, columns),
                                                         kCount == 4 ? 0x11 : 0x55));
  }
#endif
  return from_bits((bits_of(values) & ~kColumnBits) | columns);
}
BAYESLEAPS_INLINE int column_of(double value) {
  return static_cast<int>(__builtin_bit_cast(std::int64_t, value) & kColumnBits);
}
BAYESLEAPS_INLINE int column_of(float value) {
  return __builtin_bit_cast(std::int32_t, value) & kColumnBits;
}

// A model that keeps only `size` columns lacks one of the `size` + 1 dearest.
template <int Width, class Real>
BAYESLEAPS_INLINE bool lacks_room(const Real* costs, int width, Real room, int size) {
  int dear = 0;
  BAYESLEAPS_UNROLL
  for (int i = 0; i < (Width > 0 ? Width : width); i += kLanesOf<Real>)
    dear += __builtin_popcount(true_lanes(at(costs + i) >= room));
  return !(room > 0) || dear > size;
}

// Copies the undecided columns into a frame of their own, with no pivots pending, and makes a stale
// backward side anew. Returns false, having changed nothing, if the arena is short.
bool compact(Node& node, Arena& arena, TreeHost& host);

// From 0 to 1: how much of each column the last relaxation took.
BAYESLEAPS_INLINE Vec relaxed_share(const Node& node, int first) {
  const Vec u = at(node.multipliers + first);
  return smaller(square_root(u * u * at(node.frame->diagonal + first) / node.penalty), splat(1));
}

// Gives a compact node a diagonal for the bound. If it has one, the new one suits its multipliers.
void choose_diagonal(Node& node, Arena scratch, TreeHost* host);

// Lowers node.most by the diagonal bound, to 0 if no model is left. Otherwise lists the columns
// that can be in none in `useless`, and returns how many. Adds its cost to `work`.
int apply_bound(Node& node, const double* limits, Arena& arena, int* useless, double& work);

// The vectors that each level of the tips takes from the arena.
inline constexpr int kTipVectors = 6;
inline constexpr int kMostSizesInTips = 12;

struct TipSearch {
  TreeHost* host;
  int* path;
  double* pivots;
  const double* limits;
  std::int64_t most_work;
  std::int64_t work;
  std::int64_t nodes;
};

// Covers every model that adds undecided columns to the node's, as if each were a term. Returns
// false if it gave up, for lack of work or of a pivot. The node is as it was.
bool search_tips(const Node& node, bool in_singles, Arena arena, TipSearch& search);

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
