#pragma once

// Builds a Product from its three matrices and its shape. These functions are static, so each
// instruction set keeps its own copy.

#include <cstddef>

#include "kernels/table.hpp"

namespace bayesleaps::kernels {

// A matrix whose rows are aligned, and `stride` apart.
template <class Value>
struct Strided {
  Value* values;
  std::ptrdiff_t stride;
};

// The left factor is read a number at a time, so it may lie in any way.
struct LeftFactor {
  const double* values;
  std::ptrdiff_t row_stride;
  std::ptrdiff_t depth_stride;
};
static constexpr LeftFactor upright(const double* values, std::ptrdiff_t stride) {
  return {values, stride, 1};
}
static constexpr LeftFactor transposed(const double* values, std::ptrdiff_t stride) {
  return {values, 1, stride};
}
static constexpr LeftFactor one_row(const double* values, std::ptrdiff_t step = 1) {
  return {values, 0, step};
}

// The result has `rows` by `width` entries, each a sum of `depth` products.
struct Shape {
  int rows;
  int depth;
  int width;
};

// out += sign * left right
static constexpr Product product_of(Strided<double> out, LeftFactor left,
                                    Strided<const double> right, Shape shape, double sign = 1) {
  Product product{};
  product.out = out.values;
  product.out_stride = out.stride;
  product.left = left.values;
  product.left_row_stride = left.row_stride;
  product.left_depth_stride = left.depth_stride;
  product.right = right.values;
  product.right_stride = right.stride;
  product.rows = shape.rows;
  product.depth = shape.depth;
  product.width = shape.width;
  product.sign = sign;
  return product;
}

}  // namespace bayesleaps::kernels
