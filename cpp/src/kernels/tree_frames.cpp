// The cubic-time steps of the tree search: compacting a frame, and choosing its diagonal.

#include "kernels/entries.hpp"
#include "kernels/product.hpp"
#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// The diagonal starts at this share of the largest that fits, and is then pushed with this weight.
constexpr double kStartingShare = 0.8;
constexpr double kFirstWeight = 1.5;
// The largest that fits is only estimated, so a start that has no factor is cut by this share and
// tried again. The last try is under a tenth of the first, where a bound would be of little use.
constexpr double kShareOnRetry = 0.7;
constexpr int kMostAttempts = 8;
// What compacting takes at most: both matrices, their pivot rows and scratch, and the node's
// vectors.
constexpr double kSquaresToCompact = 6;
constexpr int kVectorsToCompact = 32;
// Rows that a long product or inverse takes between two looks at the clock.
constexpr int kRowsAtOnce = 128;

struct Square {
  int count;
  std::ptrdiff_t width;
  TreeHost* host;

  void throw_if_cancelled() const {
    if (count > kMostColumnsUnwatched) host->throw_if_cancelled();
  }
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
  for (int done = 0; done < pivots; done += kRowsAtOnce) {
    shape.throw_if_cancelled();
    const double* some = rows + (done * shape.width);
    multiply(product_of(
        {out, shape.width}, transposed(some, shape.width), {some, shape.width},
        {shape.count, smaller(kRowsAtOnce, pivots - done), static_cast<int>(shape.width)}, -1));
  }
  return out;
}

// One band of rows at a time, `step(j, row)` gets row j of the matrix less the earlier rows' outer
// products, from the band on. It scales the row for use in those products, or returns false to
// stop.
template <class Step>
bool eliminate(double* matrix, Square shape, double sign, double* scaled, Step step) {
  const std::ptrdiff_t width = shape.width;
  for (int band = 0; band < shape.count; band += kPadding) {
    shape.throw_if_cancelled();
    const int rows = smaller(kPadding, shape.count - band);
    multiply(product_of({matrix + (band * (width + 1)), width}, transposed(scaled + band, width),
                        {matrix + band, width}, {rows, band, static_cast<int>(width - band)},
                        sign));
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
  return true;
}

// The upper Cholesky factor of the matrix less a diagonal. Returns false if there is none.
bool cholesky(const double* matrix, const double* diagonal, Square shape, double* factor) {
  __builtin_memcpy(factor, matrix, sizeof(double) * shape.size());
  return eliminate(factor, shape, -1, factor, [&](int j, double* row, int band) {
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
    multiply(product_of({out + band, width}, transposed(rest, width), {rest + band, width},
                        {upper ? smaller(band + kBand, shape.count) : shape.count,
                         shape.count - band, smaller(kBand, static_cast<int>(width - band))}));
  }
}

// The backward side of a compact frame, from its forward side.
bool invert_forward_side(const double* gram, const Side& forward, Square shape, Side& backward,
                         double* inverse, Arena scratch) {
  if (!cholesky(gram, nullptr, shape, inverse)) return false;
  invert_factor(inverse, shape, false, inverse, scratch);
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

// Of the matrix scaled to a unit diagonal, a little low, by power iteration.
double largest_eigenvalue(const double* matrix, const double* diagonal, Square shape,
                          Arena scratch) {
  // A rough value will do, since a Cholesky factor checks whatever is made of it.
  constexpr int kIterations = 12;
  double* vector = scratch.take(shape.width);
  double* image = scratch.take(shape.width);
  // A fixed start with scrambled signs and no zero, which no common design is orthogonal to.
  for (int j = 0; j < shape.count; ++j)
    vector[j] = ((j * 37 % 17) - 7.5) / __builtin_sqrt(diagonal[j]);
  double eigenvalue = 1;
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    shape.throw_if_cancelled();
    __builtin_memset(image, 0, sizeof(double) * shape.width);
    multiply(product_of({image, 0}, one_row(vector), {matrix, shape.width},
                        {1, shape.count, static_cast<int>(shape.width)}));
    double before = 0;
    double after = 0;
    for (int j = 0; j < shape.count; ++j) {
      before += vector[j] * image[j];
      vector[j] = image[j] / diagonal[j];
      after += vector[j] * image[j];
    }
    eigenvalue = after / before;
  }
  return eigenvalue;
}

Side gathered(const Side& side, const int* kept, Square shape, Arena& arena) {
  return {gathered(side.cross, kept, shape, 0, arena),
          gathered(side.diagonal, kept, shape, 1, arena),
          gathered(side.change, kept, shape, 0, arena), side.rss, 0};
}

}  // namespace

bool compact(Node& node, Arena& arena, TreeHost& host) {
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
  frame->diagonal =
      old.diagonal == nullptr ? nullptr : gathered(old.diagonal, kept, shape, 1, room);
  frame->count_at_diagonal = old.count_at_diagonal;
  node.frame = frame;
  node.forward = forward;
  node.backward = backward;
  node.spare = backward.cross;
  node.open = gathered(node.open, kept, shape, 0, room);
  if (node.multipliers != nullptr)
    node.multipliers = gathered(node.multipliers, kept, shape, 0, room);
  node.cached_columns = nullptr;
  node.backward_is_stale = false;
  arena = room;
  return true;
}

// Coordinate ascent on  weight * sum of log D_j + log det(A - D),  which keeps A - D definite. It
// starts from the partial variances, scaled to fit: from zero, the first columns would take all.
void choose_diagonal(Node& node, Arena& arena, TreeHost& host) {
  Frame& frame = *node.frame;
  frame.count_at_diagonal = frame.count;
  const Square shape{frame.count, frame.width, &host};
  // Two squares here and one to invert in, with the two diagonals and the power iteration's
  // vectors.
  if (!arena.has(static_cast<double>((3 * shape.size()) + (4 * shape.width)))) return;
  double* proven = arena.take(shape.width);
  Arena scratch = arena;
  double* diagonal = scratch.take(shape.width);
  double* work = scratch.take(shape.size());
  double* scaled = Arena(scratch).take(shape.size());
  double share = kStartingShare /
                 largest_eigenvalue(frame.inverse.base, node.backward.diagonal, shape, scratch);
  for (int attempt = 0;; ++attempt, share *= kShareOnRetry) {
    if (attempt == kMostAttempts) return;
    for (int i = 0; i < shape.width; i += kLanes)
      at(diagonal + i) = share / at(node.backward.diagonal + i);
    if (cholesky(frame.gram.base, diagonal, shape, work)) break;
  }
  frame.diagonal = proven;
  node.cached_columns = nullptr;
  double weight = kFirstWeight;
  for (int sweep = 0;; ++sweep, weight *= 2) {
    __builtin_memcpy(proven, diagonal, sizeof(double) * shape.width);
    if (sweep == kDiagonalSweeps) return;
    invert_factor(work, shape, true, work, scratch);
    eliminate(work, shape, 1, scaled, [&](int j, const double* row, int band) {
      const double rise = (weight - (diagonal[j] * row[j])) / (row[j] * (1 + weight));
      diagonal[j] += rise;
      const double scale = rise / (1 - (rise * row[j]));
      for (int i = band; i < shape.width; i += kLanes)
        at(scaled + (j * shape.width) + i) = scale * at(row + i);
      return true;
    });
    // The proof that the diagonal is valid, and the start of the next sweep.
    if (!cholesky(frame.gram.base, diagonal, shape, work)) return;
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
