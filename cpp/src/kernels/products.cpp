// Matrix products by register tiles, and the triangular inverse that is built on them.

#include "kernels/entries.hpp"
#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

constexpr int kTileRows = 4;
constexpr int kTileVectors = 3;
// So many rows of a strip of the right factor stay in the first-level cache.
constexpr int kDepthBlock = 128;

template <int Rows, int Vectors>
BAYESLEAPS_INLINE void multiply_tile(const Product& p, int row, int column) {
  Vec sums[Rows][Vectors] = {};
  const double* left = p.left + (row * p.left_row_stride);
  const double* right = p.right + column;
  for (int l = 0; l < p.depth; ++l, left += p.left_depth_stride, right += p.right_stride) {
    BAYESLEAPS_UNROLL
    for (int i = 0; i < Rows; ++i) {
      BAYESLEAPS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums[i][v] += left[i * p.left_row_stride] * at(right + (v * kLanes));
      }
    }
  }
  BAYESLEAPS_UNROLL
  for (int i = 0; i < Rows; ++i) {
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      at(p.out + ((row + i) * p.out_stride) + column + (v * kLanes)) += p.sign * sums[i][v];
    }
  }
}

template <int Vectors>
void multiply_strip(const Product p, int column) {
  int row = 0;
  for (; row + kTileRows <= p.rows; row += kTileRows) {
    multiply_tile<kTileRows, Vectors>(p, row, column);
  }
  for (; row < p.rows; ++row) multiply_tile<1, Vectors>(p, row, column);
}

}  // namespace

void multiply(const Product& product) {
  for (int done = 0; done < product.depth; done += kDepthBlock) {
    Product part = product;
    part.depth = smaller(kDepthBlock, product.depth - done);
    part.left += done * part.left_depth_stride;
    part.right += done * part.right_stride;
    int column = 0;
    for (; column + (kTileVectors * kLanes) <= part.width; column += kTileVectors * kLanes) {
      multiply_strip<kTileVectors>(part, column);
    }
    if (part.width - column == 2 * kLanes) multiply_strip<2>(part, column);
    if (part.width - column == kLanes) multiply_strip<1>(part, column);
  }
}

// Each column of the result comes from one substitution, so it is backward stable by itself.
void invert(const double* triangle, double* inverse, int first, int end, int stride) {
  const std::ptrdiff_t step = stride;
  for (int band = first; band < end; band += kPadding) {
    const int rows = smaller(kPadding, end - band);
    const int width = (band + rows + kPadding - 1) / kPadding * kPadding;
    double* out = inverse + (band * step);
    __builtin_memset(out, 0, sizeof(double) * rows * step);
    multiply({out, step, triangle + band, 1, step, inverse, step, rows, band, width, -1});
    for (int j = band; j < band + rows; ++j) {
      const double scale = 1 / triangle[(j * step) + j];
      for (int column = 0; column < width; column += kLanes) {
        Vec values = lane_numbers() == j - column ? splat(1) : at(inverse + (j * step) + column);
        for (int l = band; l < j; ++l) {
          values -= triangle[(l * step) + j] * at(inverse + (l * step) + column);
        }
        at(inverse + (j * step) + column) = values * scale;
      }
    }
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
