#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cassert>
#include <cstddef>
#include <new>
#include <vector>

#include "kernels/table.hpp"

namespace bayesleaps {

// Cache-line aligned, and leaves new elements untouched so that unused pages cost nothing.
template <class T>
struct AlignedAllocator {
  using value_type = T;
  static constexpr std::align_val_t kAlignment{64};

  AlignedAllocator() = default;
  template <class U>
  explicit AlignedAllocator(const AlignedAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), kAlignment));
  }
  void deallocate(T* pointer, std::size_t /*count*/) { ::operator delete(pointer, kAlignment); }
  void construct(T* /*pointer*/) {}
  bool operator==(const AlignedAllocator& /*other*/) const { return true; }
  bool operator!=(const AlignedAllocator& /*other*/) const { return false; }
};

using Buffer = std::vector<double, AlignedAllocator<double>>;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Buffer zeros(int size) {
  Buffer values(size);
  std::fill(values.begin(), values.end(), 0.0);
  return values;
}

// A matrix as a posterior stores it, and back.
inline std::vector<double> flat(const RowMatrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}
inline Eigen::Map<const RowMatrix> as_rows(const std::vector<double>& values, Eigen::Index width) {
  return {values.data(), width == 0 ? 0 : static_cast<Eigen::Index>(values.size()) / width, width};
}

inline int padded(int columns) {
  return (columns + kernels::kPadding - 1) / kernels::kPadding * kernels::kPadding;
}

// A row-major matrix as the kernels take it: each row aligned, and padded with zeros.
class Block {
 public:
  Block() = default;
  Block(int rows, int columns) { reset(rows, columns); }

  // Fills with zeros, and keeps the memory that it has.
  void reset(int rows, int columns) {
    assert(rows >= 0 && columns >= 0);
    rows_ = rows;
    columns_ = columns;
    stride_ = padded(columns);
    values_.clear();
    values_.resize(static_cast<std::size_t>(rows) * stride_);
    std::fill(values_.begin(), values_.end(), 0.0);
  }

  [[nodiscard]] int rows() const { return rows_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] int stride() const { return stride_; }
  // The row past the last serves as an end.
  double* operator[](std::ptrdiff_t row) {
    assert(row >= 0 && row <= rows_);
    return values_.data() + (row * stride_);
  }
  const double* operator[](std::ptrdiff_t row) const {
    assert(row >= 0 && row <= rows_);
    return values_.data() + (row * stride_);
  }

  using Stride = Eigen::OuterStride<>;
  Eigen::Map<RowMatrix, 0, Stride> matrix() {
    return {values_.data(), rows_, columns_, Stride(stride_)};
  }
  [[nodiscard]] Eigen::Map<const RowMatrix, 0, Stride> matrix() const {
    return {values_.data(), rows_, columns_, Stride(stride_)};
  }

  template <class Matrix>
  static Block from(const Matrix& values) {
    Block block(static_cast<int>(values.rows()), static_cast<int>(values.cols()));
    block.matrix() = values;
    return block;
  }

 private:
  int rows_ = 0;
  int columns_ = 0;
  int stride_ = 0;
  Buffer values_;
};

}  // namespace bayesleaps
