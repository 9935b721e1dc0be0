// Blocked Householder QR of a triangle stacked on a block of rows. A panel is one vector wide.

#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// The strip of columns whose running sums just fill the registers.
constexpr int kStrip = kLanes == 2 ? 4 : 3;
// Columns are scaled near 1, so less than this is nothing but rounding on its way to underflow.
constexpr double kNegligibleSquare = 1e-200;

// Reflector i is I - weight[i] u u', where u is head[i] in row i of the triangle and the panel's
// column i in the block.
struct Panel {
  double* triangle;  // At the panel's diagonal.
  double* block;
  int rows;
  std::ptrdiff_t stride;
  double head[kLanes];
  double weight[kLanes];
  Vec overlap[kLanes];  // Of each reflector with the earlier ones.
};

// Subtracts `step` times column Done from the panel, and returns its products with column Done + 1.
template <int Done>
BAYESLEAPS_INLINE Vec reflect_and_multiply(const Panel& panel, Vec step) {
  // Separate sums, so that each addition need not wait for the last.
  constexpr int kChains = 4;
  Vec products[kChains] = {};
  const auto take = [&](double* row, Vec& product) {
    Vec values = at(row);
    if constexpr (Done >= 0) at(row) = values -= row[Done] * step;
    product += values[Done + 1] * values;
  };
  const std::ptrdiff_t stride = panel.stride;
  double* row = panel.block;
  int left = panel.rows;
  for (; left >= kChains; left -= kChains, row += kChains * stride) {
    BAYESLEAPS_UNROLL
    for (int chain = 0; chain < kChains; ++chain) take(row + (chain * stride), products[chain]);
  }
  for (; left > 0; --left, row += stride) take(row, products[0]);
  return (products[0] + products[1]) + (products[2] + products[3]);
}

template <int Column>
BAYESLEAPS_INLINE void factor_panel(Panel& panel, Vec previous_step) {
  const Vec products = reflect_and_multiply<Column - 1>(panel, previous_step);
  double* row = panel.triangle + (Column * panel.stride);
  Vec step{};
  panel.overlap[Column] = products;
  panel.head[Column] = panel.weight[Column] = 0;
  if (!(products[Column] < kNegligibleSquare)) {
    const double old_diagonal = row[Column];
    const double diagonal = -__builtin_copysign(
        __builtin_sqrt((old_diagonal * old_diagonal) + products[Column]), old_diagonal);
    const double head = panel.head[Column] = old_diagonal - diagonal;
    const double weight = panel.weight[Column] = -1 / (diagonal * head);
    step = lane_numbers() > Column ? weight * ((head * at(row)) + products) : Vec{};
    at(row) = lane_numbers() == Column ? splat(diagonal) : at(row) - (head * step);
  }
  if constexpr (Column + 1 < kLanes) factor_panel<Column + 1>(panel, step);
}

template <int Vectors>
void reflect_strip(const Panel& panel, int offset) {
  const std::ptrdiff_t stride = panel.stride;
  double* const end = panel.block + (panel.rows * stride);
  Vec steps[kLanes][Vectors] = {};
  for (const double* row = panel.block; row != end; row += stride) {
    BAYESLEAPS_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      BAYESLEAPS_UNROLL
      for (int v = 0; v < Vectors; ++v) steps[i][v] += row[i] * at(row + offset + (v * kLanes));
    }
  }
  BAYESLEAPS_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      Vec& top = at(panel.triangle + (i * stride) + offset + (v * kLanes));
      Vec step = steps[i][v] + (panel.head[i] * top);
      BAYESLEAPS_UNROLL
      for (int l = 0; l < i; ++l) step -= panel.overlap[i][l] * steps[l][v];
      steps[i][v] = step *= panel.weight[i];
      top -= panel.head[i] * step;
    }
  }
  for (double* row = panel.block; row != end; row += stride) {
    Vec values[Vectors];
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v) values[v] = at(row + offset + (v * kLanes));
    BAYESLEAPS_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      BAYESLEAPS_UNROLL
      for (int v = 0; v < Vectors; ++v) values[v] -= row[i] * steps[i][v];
    }
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v) at(row + offset + (v * kLanes)) = values[v];
  }
}

}  // namespace

void absorb(double* triangle, double* block, int rows, int stride) {
  assert(stride % kPadding == 0);
  Panel panel;
  panel.rows = rows;
  panel.stride = stride;
  for (int first = 0; first < stride; first += kLanes) {
    panel.triangle = triangle + (first * (panel.stride + 1));
    panel.block = block + first;
    factor_panel<0>(panel, Vec{});
    // Rows of a triangle begin with zeros, which need no reflection.
    bool reflects = false;
    for (const double weight : panel.weight) reflects = reflects || weight != 0;
    if (!reflects) continue;
    const int width = stride - first;
    int offset = kLanes;
    for (; offset + (kStrip * kLanes) <= width; offset += kStrip * kLanes) {
      reflect_strip<kStrip>(panel, offset);
    }
    if (offset + (2 * kLanes) <= width) {
      reflect_strip<2>(panel, offset);
      offset += 2 * kLanes;
    }
    if (offset < width) reflect_strip<1>(panel, offset);
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
