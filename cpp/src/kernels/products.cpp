// Matrix products by register tiles, the triangular inverse that is built on them, and small fits.

#include "kernels/entries.hpp"
#include "kernels/product.hpp"
#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A tile's 12 sums, 3 vectors of the right factor and 1 of the left fill 16 registers.
constexpr int kTileRows = 4;
constexpr int kTileVectors = 3;
// So many rows of a strip of the right factor stay in the first-level cache.
constexpr int kDepthBlock = 128;

using Floats = float __attribute__((vector_size(sizeof(Vec)), may_alias));
BAYESLEAPS_INLINE Floats& at(float* pointer) { return *reinterpret_cast<Floats*>(pointer); }
BAYESLEAPS_INLINE Floats at(const float* pointer) {
  return *reinterpret_cast<const Floats*>(pointer);
}
using BAYESLEAPS_ISA::at;

template <class Value>
constexpr int kValues = sizeof(Vec) / sizeof(Value);

template <int Rows, int Vectors, class Value>
BAYESLEAPS_INLINE void multiply_tile(const ProductOf<Value>& p, int row, int column) {
  decltype(at(p.right)) sums[Rows][Vectors] = {};
  const Value* left = p.left + (row * p.left_row_stride);
  const Value* right = p.right + column;
  for (int l = 0; l < p.depth; ++l, left += p.left_depth_stride, right += p.right_stride) {
    BAYESLEAPS_UNROLL
    for (int i = 0; i < Rows; ++i) {
      BAYESLEAPS_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums[i][v] += left[i * p.left_row_stride] * at(right + (v * kValues<Value>));
      }
    }
  }
  BAYESLEAPS_UNROLL
  for (int i = 0; i < Rows; ++i) {
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      at(p.out + ((row + i) * p.out_stride) + column + (v * kValues<Value>)) += p.sign * sums[i][v];
    }
  }
}

template <int Vectors, class Value>
void multiply_strip(const ProductOf<Value> p, int column) {
  int row = 0;
  for (; row + kTileRows <= p.rows; row += kTileRows) {
    multiply_tile<kTileRows, Vectors>(p, row, column);
  }
  for (; row < p.rows; ++row) multiply_tile<1, Vectors>(p, row, column);
}

template <class Value>
BAYESLEAPS_INLINE void multiply_values(const ProductOf<Value>& product) {
  constexpr int kStep = kValues<Value>;
  assert(product.rows >= 0 && product.depth >= 0 && product.width % kStep == 0);
  assert(product.out_stride % kStep == 0 && product.right_stride % kStep == 0);
  static_assert(kTileVectors == 3, "the strips below cover what is left of a row");
  for (int done = 0; done < product.depth; done += kDepthBlock) {
    ProductOf<Value> part = product;
    part.depth = smaller(kDepthBlock, product.depth - done);
    part.left += done * part.left_depth_stride;
    part.right += done * part.right_stride;
    int column = 0;
    for (; column + (kTileVectors * kStep) <= part.width; column += kTileVectors * kStep) {
      multiply_strip<kTileVectors>(part, column);
    }
    if (part.width - column == 2 * kStep) multiply_strip<2>(part, column);
    if (part.width - column == kStep) multiply_strip<1>(part, column);
  }
}

}  // namespace

void multiply(const Product& product) { multiply_values(product); }
void multiply_floats(const ProductOf<float>& product) { multiply_values(product); }

// Each column of the result comes from one substitution, so it is backward stable by itself.
void invert(const double* triangle, double* inverse, int first, int end, int stride) {
  assert(first <= end && end <= stride && stride % kPadding == 0);
  const std::ptrdiff_t step = stride;
  for (int band = first; band < end; band += kPadding) {
    const int rows = smaller(kPadding, end - band);
    const int width = padded(band + rows);
    double* out = inverse + (band * step);
    __builtin_memset(out, 0, sizeof(double) * rows * step);
    // The inverse is zero above its diagonal.
    for (int done = 0; done < band; done += kDepthBlock) {
      const int depth = smaller(kDepthBlock, band - done);
      multiply(product_of({out, step}, transposed(triangle + (done * step) + band, step),
                          {inverse + (done * step), step}, {rows, depth, padded(done + depth)},
                          -1));
    }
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

GramFit fit_by_gram(const double* gram, int stride, const int* columns, int count,
                    double* scratch) {
  const std::ptrdiff_t width = padded(count);
  for (int i = 0; i < count; ++i) {
    double* row = scratch + (i * width);
    const double* from = gram + (std::ptrdiff_t{columns[i]} * stride);
    at(row + (i & -kLanes)) = at(row + ((count - 1) & -kLanes)) = Vec{};
    for (int j = i; j < count; ++j) row[j] = from[columns[j]];
  }
  const int last = count - 1;
  double* solution = scratch + (count * width);
  GramFit fit{0, 1, 0};
  for (int j = 0; j < last; ++j) {
    const double* pivot = scratch + (j * width);
    fit.determinant *= larger(pivot[j], 0.0);
    const double reciprocal = solution[j] = 1 / pivot[j];
    for (int first = (j + 1) & -kLanes; first < count; first += kLanes) {
      const Vec step = at(pivot + first) * reciprocal;
      const int end = smaller(count, first + kLanes);
      for (int i = j + 1; i < end; ++i) at(scratch + (i * width) + first) -= pivot[i] * step;
    }
  }
  for (int j = last - 1; j >= 0; --j) {
    const double* row = scratch + (j * width);
    double rest = row[last];
    for (int i = last - 1; i > j; --i) rest -= row[i] * solution[i];
    fit.coefficient_sum += __builtin_fabs(solution[j] *= rest);
  }
  fit.rss = scratch[last * (width + 1)];
  return fit;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
