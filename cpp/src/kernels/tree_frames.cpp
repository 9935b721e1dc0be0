// The cubic-time steps of the tree search: compacting a frame, and factoring it.

#include "kernels/entries.hpp"
#include "kernels/product.hpp"
#include "kernels/tree_squares.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// What compacting takes at most: both matrices, their pivot rows and scratch, and the node's
// vectors.
constexpr double kSquaresToCompact = 8;
constexpr int kVectorsToCompact = 32 + kDirections;
// Rows that a long product or inverse takes between two looks at the clock.
constexpr int kRowsAtOnce = 128;

void gather(const double* from, const int* kept, Square shape, double padding, double* to) {
  at(to + shape.width - kLanes) = splat(padding);
  for (std::ptrdiff_t i = shape.count; i < shape.width - kLanes; ++i) to[i] = padding;
  for (int i = 0; i < shape.count; ++i) to[i] = from[kept[i]];
}

double* gathered(const double* from, const int* kept, Square shape, double padding, Arena& arena) {
  double* to = arena.take(shape.width);
  gather(from, kept, shape, padding, to);
  return to;
}

LazyMatrix with_room_for_pivots(const double* base, int pivots, Square shape, Arena& arena) {
  return {base, arena.take(pivots * shape.width), arena.take(pivots)};
}

SingleMatrix room_for_singles(int pivots, Square shape, Arena& arena) {
  return {{nullptr, arena.take<float>(pivots * shape.width / 2), arena.take<float>(pivots)},
          arena.take<float>(shape.size() / 2),
          arena.take(shape.width)};
}

const double* updated(const LazyMatrix& matrix, int pivots, std::ptrdiff_t stride, const int* kept,
                      Square shape, Arena& arena) {
  double* out = arena.take(shape.size());
  Arena scratch = arena;
  for (int i = 0; i < shape.count; ++i) {
    gather(matrix.base + (kept[i] * stride), kept, shape, 0, out + (i * shape.width));
  }
  double* rows = scratch.take(pivots * shape.width);
  for (int l = 0; l < pivots; ++l) {
    double* row = rows + (l * shape.width);
    gather(matrix.pivot_rows + (l * stride), kept, shape, 0, row);
    const double scale = __builtin_sqrt(matrix.reciprocals[l]);
    for (int i = 0; i < shape.width; i += kLanes) at(row + i) *= scale;
  }
  for (int done = 0; done < pivots; done += kRowsAtOnce) {
    shape.throw_if_cancelled();
    const double* some = rows + (done * shape.width);
    multiply(product_of(
        {out, shape.width}, transposed(some, shape.width), {some, shape.width},
        {shape.count, smaller(kRowsAtOnce, pivots - done), static_cast<int>(shape.width)}, -1));
  }
  return out;
}

// The inverse from its Cholesky factor, which `out` may be.
void invert_factor(const double* factor, Square shape, double* out, Arena scratch) {
  const std::ptrdiff_t width = shape.width;
  double* lower = scratch.take(shape.size());
  for (int done = 0; done < shape.count; done += kRowsAtOnce) {
    shape.throw_if_cancelled();
    invert(factor, lower, done, smaller(done + kRowsAtOnce, shape.count), static_cast<int>(width));
  }
  __builtin_memset(out, 0, sizeof(double) * shape.size());
  // Whole tiles of the product on every instruction set.
  constexpr int kBand = 3 * kPadding;
  for (int band = 0; band < shape.count; band += kBand) {
    shape.throw_if_cancelled();
    const double* rest = lower + (band * width);
    multiply(product_of(
        {out + band, width}, transposed(rest, width), {rest + band, width},
        {shape.count, shape.count - band, smaller(kBand, static_cast<int>(width - band))}));
  }
}

// The backward side of a compact frame, from its forward side.
bool invert_forward_side(const double* gram, const Side& forward, Square shape, Side& backward,
                         double* inverse, Arena scratch) {
  if (!cholesky(gram, nullptr, shape, inverse)) return false;
  invert_factor(inverse, shape, inverse, scratch);
  __builtin_memset(backward.cross, 0, sizeof(double) * shape.width);
  multiply(product_of({backward.cross, 0}, one_row(forward.cross), {inverse, shape.width},
                      {1, shape.count, static_cast<int>(shape.width)}));
  backward.rss = forward.rss;
  for (int j = 0; j < shape.count; ++j) {
    backward.diagonal[j] = inverse[j * (shape.width + 1)];
    backward.change[j] = backward.cross[j] * backward.cross[j] / backward.diagonal[j];
    backward.rss -= backward.cross[j] * forward.cross[j];
  }
  return true;
}

Side gathered(const Side& side, const int* kept, Square shape, Arena& arena) {
  return {gathered(side.cross, kept, shape, 0, arena),
          gathered(side.diagonal, kept, shape, 1, arena),
          gathered(side.change, kept, shape, 0, arena), side.rss, 0};
}

bool copy_undecided(Node& node, Arena& arena, TreeHost& host) {
  const Frame& old = *node.frame;
  const Square shape{node.undecided, padded(node.undecided), &host};
  const int pending = larger(node.forward.pivots, node.backward.pivots);
  if (!arena.has(((kSquaresToCompact * shape.count) + pending + kVectorsToCompact) *
                 static_cast<double>(shape.width)))
    return false;
  Arena room = arena;
  int* kept = room.take<int>(old.count);
  int* columns = room.take<int>(shape.count);
  for (int j = 0, i = 0; j < old.count; ++j) {
    kept[i] = j;
    i += node.open[j] != 0 ? 1 : 0;
  }
  for (int i = 0; i < shape.count; ++i) columns[i] = old.columns[kept[i]];

  const double* gram = updated(old.gram, node.forward.pivots, old.width, kept, shape, room);
  const Side forward = gathered(node.forward, kept, shape, room);
  Side backward = gathered(node.backward, kept, shape, room);
  const double* inverse = nullptr;
  if (node.backward_is_stale) {
    double* fresh = room.take(shape.size());
    if (!invert_forward_side(gram, forward, shape, backward, fresh, room)) return false;
    inverse = fresh;
  } else {
    inverse = updated(old.inverse, node.backward.pivots, old.width, kept, shape, room);
  }

  static_assert(sizeof(Frame) % sizeof(double) == 0);
  auto* frame = room.take<Frame>(sizeof(Frame) / sizeof(double));
  frame->count = shape.count;
  frame->width = static_cast<int>(shape.width);
  frame->columns = columns;
  frame->gram = with_room_for_pivots(gram, node.most, shape, room);
  frame->inverse = with_room_for_pivots(inverse, shape.count, shape, room);
  frame->single_gram = room_for_singles(node.most, shape, room);
  frame->single_inverse = room_for_singles(shape.count, shape, room);
  frame->room_for_diagonal = room.take(shape.width);
  frame->directions = room.take(kDirections * shape.width);
  frame->diagonal = old.diagonal == nullptr ? nullptr : frame->room_for_diagonal;
  if (old.diagonal != nullptr) {
    gather(old.diagonal, kept, shape, 1, frame->diagonal);
    for (std::ptrdiff_t k = 0; k < kDirections; ++k)
      gather(old.directions + (k * old.width), kept, shape, 0,
             frame->directions + (k * shape.width));
  }
  frame->count_at_diagonal = old.count_at_diagonal;
  node.frame = frame;
  node.forward = forward;
  node.backward = backward;
  node.spare = backward.cross;
  node.open = gathered(node.open, kept, shape, 0, room);
  if (node.multipliers != nullptr)
    node.multipliers = gathered(node.multipliers, kept, shape, 0, room);
  node.products = node.own_multipliers = nullptr;
  node.backward_is_stale = false;
  arena = room;
  return true;
}

}  // namespace

// A band of rows at a time loses the earlier bands' products.
bool cholesky(const double* matrix, const double* diagonal, Square shape, double* factor) {
  const std::ptrdiff_t width = shape.width;
  for (int band = 0; band < shape.count; band += kPadding) {
    shape.throw_if_cancelled();
    const int end = smaller(band + kPadding, shape.count);
    for (int j = band; j < end; ++j) {
      for (int i = band; i < width; i += kLanes)
        at(factor + (j * width) + i) = at(matrix + (j * width) + i);
    }
    multiply(product_of({factor + (band * (width + 1)), width}, transposed(factor + band, width),
                        {factor + band, width}, {end - band, band, static_cast<int>(width - band)},
                        -1));
    for (int j = band; j < end; ++j) {
      double* row = factor + (j * width);
      double pivot = row[j] - (diagonal == nullptr ? 0 : diagonal[j]);
      for (int l = band; l < j; ++l) pivot -= factor[(l * width) + j] * factor[(l * width) + j];
      if (!(pivot > 0)) return false;
      const double root = __builtin_sqrt(pivot);
      const double scale = 1 / root;
      for (int i = band; i < width; i += kLanes) {
        Vec values = at(row + i);
        for (int l = band; l < j; ++l)
          values -= factor[(l * width) + j] * at(factor + (l * width) + i);
        at(row + i) = scale * values;
      }
      row[j] = root;
    }
  }
  return true;
}

// A node's frames would pile up in the arena, so once those left behind have room for the new one,
// it moves down.
bool compact(Node& node, Arena& arena, TreeHost& host) {
  double* const start = arena.top;
  if (!copy_undecided(node, arena, host)) return false;
  if (node.own_frame == nullptr) node.own_frame = start;
  if (start - node.own_frame > 3 * (arena.top - start)) {
    arena.top = node.own_frame;
    copy_undecided(node, arena, host);
  }
  return true;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
