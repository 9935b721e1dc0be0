// The cubic-time steps of the tree search: compacting a frame, and choosing its diagonal.

#include "kernels/entries.hpp"
#include "kernels/tree_node.hpp"
extern "C" double tune[32];

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

struct Square {
  int count;
  std::ptrdiff_t width;

  [[nodiscard]] std::ptrdiff_t size() const { return count * width; }
};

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
  multiply({out, shape.width, rows, 1, shape.width, rows, shape.width, shape.count, pivots,
            static_cast<int>(shape.width), -1});
  return out;
}

// One band of rows at a time, `step(j, row)` gets row j of the matrix less the earlier rows' outer
// products, from the band on. It scales the row for use in those products, or returns false to
// stop.
template <class Step>
bool eliminate(double* matrix, Square shape, double sign, const double* signs, double* scaled,
               Step step) {
  const std::ptrdiff_t width = shape.width;
  for (int band = 0; band < shape.count; band += kPadding) {
    const int rows = smaller(kPadding, shape.count - band);
    multiply({matrix + (band * (width + 1)), width, scaled + band, 1, width, matrix + band, width,
              rows, band, static_cast<int>(width - band), sign});
    for (int j = band; j < band + rows; ++j) {
      double* row = matrix + (j * width);
      for (int i = band; i < width; i += kLanes) {
        Vec values = at(row + i);
        for (int l = band; l < j; ++l) {
          values += sign * scaled[(l * width) + j] * at(matrix + (l * width) + i);
        }
        at(row + i) = values;
      }
      if (!step(j, row, band)) return false;
    }
  }
  (void)signs;
  return true;
}

// The upper Cholesky factor of the matrix less a diagonal. Returns false if there is none.
bool cholesky(const double* matrix, const double* diagonal, Square shape, double* factor) {
  __builtin_memcpy(factor, matrix, sizeof(double) * shape.size());
  return eliminate(factor, shape, -1, nullptr, factor, [&](int j, double* row, int band) {
    if (diagonal != nullptr) row[j] -= diagonal[j];
    if (!(row[j] > 0)) return false;
    const double scale = 1 / __builtin_sqrt(row[j]);
    for (int i = band; i < shape.width; i += kLanes) at(row + i) *= scale;
    return true;
  });
}

// The inverse from its Cholesky factor, which `out` may be. With `upper`, only that triangle.
void invert_factor(const double* factor, Square shape, bool upper, double* out, Arena scratch) {
  const std::ptrdiff_t width = shape.width;
  double* lower = scratch.take(shape.size());
  invert(factor, lower, 0, shape.count, static_cast<int>(width));
  __builtin_memset(out, 0, sizeof(double) * shape.size());
  constexpr int kBand = 3 * kPadding;
  for (int band = 0; band < shape.count; band += kBand) {
    const double* rest = lower + (band * width);
    multiply({out + band, width, rest, 1, width, rest + band, width,
              upper ? smaller(band + kBand, shape.count) : shape.count, shape.count - band,
              smaller(kBand, static_cast<int>(width - band)), 1});
  }
}

// The backward side of a compact frame, from its forward side.
bool invert_forward_side(const double* gram, const Side& forward, Square shape, Side& backward,
                         double* inverse, Arena scratch) {
  if (!cholesky(gram, nullptr, shape, inverse)) return false;
  invert_factor(inverse, shape, false, inverse, scratch);
  __builtin_memset(backward.cross, 0, sizeof(double) * shape.width);
  multiply({backward.cross, 0, forward.cross, 0, 1, inverse, shape.width, 1, shape.count,
            static_cast<int>(shape.width), 1});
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

}  // namespace

bool compact(Node& node, Arena& arena, bool reinvert) {
  const Frame& old = *node.frame;
  const Square shape{node.undecided, padded(node.undecided)};
  const int pending = larger(node.forward.pivots, node.backward.pivots);
  if (!arena.has(((6.0 * shape.count) + pending + 32) * static_cast<double>(shape.width)))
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
  if (reinvert) {
    double* fresh = room.take(shape.size());
    if (!invert_forward_side(gram, forward, shape, backward, fresh, room)) return false;
    inverse = fresh;
  } else {
    inverse = updated(old.inverse, node.backward.pivots, old.width, kept, shape, room);
  }

  auto* frame = room.take<Frame>(sizeof(Frame) / sizeof(double));
  *frame = {shape.count,
            static_cast<int>(shape.width),
            columns,
            with_room_for_pivots(gram, node.most, shape, room),
            with_room_for_pivots(inverse, shape.count, shape, room),
            old.diagonal == nullptr ? nullptr : gathered(old.diagonal, kept, shape, 1, room),
            old.count_at_diagonal};
  node.frame = frame;
  node.forward = forward;
  node.backward = backward;
  node.spare = backward.cross;
  node.open = gathered(node.open, kept, shape, 0, room);
  if (node.multipliers != nullptr)
    node.multipliers = gathered(node.multipliers, kept, shape, 0, room);
  node.cached_columns = nullptr;
  arena = room;
  return true;
}

// Coordinate ascent on  sum of weight_j log D_j + log det(A - D),  which keeps A - D definite. The
// weights grow from sweep to sweep, and favour the columns whose gains decide the bound.
void choose_diagonal(Node& node, Arena& arena) {
  auto* frame = const_cast<Frame*>(node.frame);  // NOLINT(*-const-cast): the node's own, new frame.
  const Square shape{frame->count, frame->width};
  if (!arena.has(static_cast<double>((3 * shape.size()) + (4 * shape.width)))) return;
  double* diagonal = arena.take(shape.width);
  Arena scratch = arena;
  double* weights = scratch.take(shape.width);
  double* inverse = scratch.take(shape.size());
  double* scaled = Arena(scratch).take(shape.size());
  double total = 1e-300;
  for (int j = 0; j < shape.count; ++j)
    total += weights[j] = node.backward.change[j] + tune[8] * node.forward.change[j];
  for (int j = 0; j < shape.width; ++j) {
    weights[j] =
        tune[9] + (j < shape.count ? smaller(weights[j] * shape.count / total, tune[10]) : 0);
    diagonal[j] = j < shape.count ? 0 : 1;
  }
  __builtin_memcpy(inverse, frame->inverse.base, sizeof(double) * shape.size());
  const int sweeps = (int)tune[11];
  double strength = tune[12];
  for (int sweep = 0; sweep < sweeps; ++sweep, strength *= tune[13]) {
    if (sweep > 0) invert_factor(inverse, shape, true, inverse, scratch);
    eliminate(inverse, shape, 1, nullptr, scaled, [&](int j, const double* row, int band) {
      const double weight = strength * weights[j];
      const double rise = (weight - (diagonal[j] * row[j])) / (row[j] * (1 + weight));
      diagonal[j] += rise;
      const double scale = rise / (1 - (rise * row[j]));
      for (int i = band; i < shape.width; i += kLanes)
        at(scaled + (j * shape.width) + i) = scale * at(row + i);
      return true;
    });
    // The proof that the diagonal is valid, and the start of the next sweep.
    if (!cholesky(frame->gram.base, diagonal, shape, inverse)) return;
  }
  frame->diagonal = diagonal;
  frame->count_at_diagonal = shape.count;
  node.cached_columns = nullptr;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
