// Chooses the diagonal D of the bound: the one with the highest sum of w_j log D_j that leaves
// A - D positive semidefinite once y is projected out. The weights w say how much the bound gains
// from each entry.
//
// At that optimum A - D has a few null vectors. With Y as D times them, they are V Y for the
// inverse V, and their norms in column j multiply to w_j. A power iteration finds both. None of
// that need be exact, since a Cholesky factor proves the result.

#include "kernels/entries.hpp"
#include "kernels/product.hpp"
#include "kernels/tree_squares.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A column's weight beside z (1 - z): for the square of its score in penalties, and at least.
constexpr double kWeightOfPull = 0.3;
constexpr double kLeastWeight = 0.005;
// New weights keep this share of the last, since the multipliers follow the diagonal in turn.
constexpr double kMemory = 0.5;
constexpr double kMomentum = 0.5;
// From the last diagonal, and from none: the rounds, and the share of their result that mostly has
// a factor. Each retry cuts it by more, to a tenth in the end.
constexpr int kIterations = 6;
constexpr int kFirstIterations = 10;
constexpr double kShare = 0.97;
constexpr double kFirstShare = 0.92;
constexpr double kShareOnRetry = 0.93;
constexpr int kMostAttempts = 8;
constexpr double kLeastSquare = 1e-100;

// Scrambled, so that no common design is orthogonal to them.
void start_directions(const Node& node, double* weights) {
  const Frame& frame = *node.frame;
  std::uint32_t state = 1;
  for (int k = 0; k < kDirections; ++k) {
    for (int j = 0; j < frame.width; ++j) {
      state = (state * 1664525U) + 1013904223U;
      weights[j] = node.open[j];
      frame.directions[(k * frame.width) + j] =
          node.open[j] * ((state * 0x1p-32) - 0.5) / __builtin_sqrt(node.backward.diagonal[j]);
    }
  }
}

// The relaxation takes a share z of each column, and its value rises with log D at the rate of
// z (1 - z). Columns that it nearly takes will matter deeper in the tree.
void weigh_columns(const Node& node, double* weights) {
  const Frame& frame = *node.frame;
  __builtin_memcpy(weights, node.forward.cross, sizeof(double) * frame.width);
  multiply(product_of({weights, 0}, one_row(node.multipliers), {frame.gram.base, frame.width},
                      {1, frame.count, frame.width}, -1));
  Vec total{};
  for (int i = 0; i < frame.width; i += kLanes) {
    const Vec diagonal = at(frame.diagonal + i);
    const Vec u = at(node.multipliers + i);
    const Vec residual = at(weights + i) + (diagonal * u);
    const Vec share = relaxed_share(node, i);
    const Vec pull = smaller(residual * residual / (diagonal * node.penalty), splat(1));
    total += at(weights + i) =
        at(node.open + i) * ((share * (1 - share)) + (kWeightOfPull * pull * pull) + kLeastWeight);
  }
  const double scale = frame.count / sum(total);
  for (int i = 0; i < frame.width; i += kLanes) at(weights + i) *= scale;
}

void iterate(const Node& node, Square shape, double* weights, double* diagonal, Arena scratch) {
  const Frame& frame = *node.frame;
  const bool is_first = frame.diagonal == nullptr;
  const int width = frame.width;
  const int size = kDirections * width;
  double* directions = frame.directions;
  double* images = scratch.take(size);
  double* last = scratch.take(size);
  for (int iteration = 0; iteration < (is_first ? kFirstIterations : kIterations); ++iteration) {
    shape.throw_if_cancelled();
    // Projecting y out adds the coefficients' outer product, over the RSS, to the inverse.
    for (int k = 0; k < size; k += width) {
      Vec along{};
      for (int i = 0; i < width; i += kLanes)
        along += at(directions + k + i) * at(node.backward.cross + i);
      const double scale = sum(along) / node.backward.rss;
      for (int i = 0; i < width; i += kLanes)
        at(images + k + i) = scale * at(node.backward.cross + i);
    }
    multiply(product_of({images, width}, upright(directions, width), {frame.inverse.base, width},
                        {kDirections, frame.count, width}));
    for (int i = 0; i < width; i += kLanes) {
      const auto norm = [&](const double* rows) {
        Vec squares = splat(kLeastSquare);
        for (int k = i; k < size; k += width) squares += at(rows + k) * at(rows + k);
        return square_root(squares);
      };
      const Vec own = norm(directions);
      const Vec image = norm(images);
      if (iteration == 0 && !is_first)
        at(weights + i) += kMemory * ((own * image) - at(weights + i));
      const Vec entry = at(diagonal + i) = own / image;
      // Half of the way to w / image, in logs. The whole way would swing to and fro.
      const Vec scale = square_root(entry * at(weights + i)) / image;
      for (int k = i; k < size; k += width) {
        const Vec next = scale * at(images + k);
        at(directions + k) = iteration == 0 ? next : next + (kMomentum * (next - at(last + k)));
        at(last + k) = next;
      }
    }
  }
}

// The square of y's last row in the factor: g' (A - D)^-1 g.
double explained(const double* factor, const Node& node, Square shape, double* rest) {
  __builtin_memcpy(rest, node.forward.cross, sizeof(double) * shape.width);
  double total = 0;
  for (int j = 0; j < shape.count; ++j) {
    const double* row = factor + (j * shape.width);
    const double entry = rest[j] / row[j];
    total += entry * entry;
    for (int i = (j + 1) & -kLanes; i < shape.width; i += kLanes)
      at(rest + i) -= entry * at(row + i);
  }
  return total;
}

}  // namespace

void choose_diagonal(Node& node, Arena scratch, TreeHost* host) {
  Frame& frame = *node.frame;
  frame.count_at_diagonal = frame.count;
  const Square shape{frame.count, frame.width, host};
  if (!(node.backward.rss > 0) ||
      !scratch.has(static_cast<double>(shape.size() + (2 * (kDirections + 1) * shape.width))))
    return;
  double* diagonal = scratch.take(shape.width);
  double* weights = scratch.take(shape.width);
  const bool is_first = frame.diagonal == nullptr;
  if (is_first) {
    start_directions(node, weights);
  } else {
    weigh_columns(node, weights);
  }
  iterate(node, shape, weights, diagonal, scratch);
  double* factor = scratch.take(shape.size());
  double share = is_first ? kFirstShare : kShare;
  for (int attempt = 0; attempt < kMostAttempts;
       share = attempt++ == 0 ? kShareOnRetry : share * kShareOnRetry) {
    for (int i = 0; i < shape.width; i += kLanes) at(diagonal + i) *= share;
    if (!cholesky(frame.gram.base, diagonal, shape, factor) ||
        !(explained(factor, node, shape, weights) < node.forward.rss))
      continue;
    frame.diagonal = frame.room_for_diagonal;
    for (int i = 0; i < shape.width; i += kLanes)
      at(frame.diagonal + i) = at(node.open + i) > 0 ? at(diagonal + i) : splat(1);
    return;
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
