#include "factor/triangle.hpp"

#include <Eigen/Jacobi>

#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

constexpr int kRowsAtOnce = 128;
constexpr double kLeastPivot = 1e-90;

}  // namespace

void add_cross_product(Block& out, const Block& left, const Block& right, double sign) {
  kernels::table().multiply({out[0], out.stride(), left[0], 1, left.stride(), right[0],
                             right.stride(), out.rows(), left.rows(), out.stride(), sign});
}

void add_product(Block& out, const Block& left, const Block& right, double sign) {
  kernels::table().multiply({out[0], out.stride(), left[0], left.stride(), 1, right[0],
                             right.stride(), left.rows(), right.rows(), out.stride(), sign});
}

void Triangle::reset(int size) {
  size_ = size;
  inverted_ = 0;
  r_.reset(padded(size), size);
}

void Triangle::absorb(Block& rows, Monitor* monitor) {
  inverted_ = 0;
  for (int first = 0; first < rows.rows(); first += kRowsAtOnce) {
    if (monitor != nullptr && first > 0) monitor->throw_if_cancelled();
    kernels::table().absorb(r_[0], rows[first], std::min(kRowsAtOnce, rows.rows() - first),
                            r_.stride());
  }
}

const Block& Triangle::inverse(int end, Monitor* monitor) {
  if (inverted_ == 0) inverse_.reset(size_, r_.columns());
  while (inverted_ < end) {
    if (monitor != nullptr && inverted_ > 0) monitor->throw_if_cancelled();
    const int stop = std::min(end, inverted_ + kRowsAtOnce);
    for (int j = inverted_; j < stop; ++j) {
      if (std::abs(r_[j][j]) < kLeastPivot) r_[j][j] = kLeastPivot;
    }
    kernels::table().invert(r_[0], inverse_[0], inverted_, stop, r_.stride());
    inverted_ = stop;
  }
  return inverse_;
}

bool Triangle::is_dependent(const std::vector<double>& magnitudes, int column) {
  const double* coefficients = inverse(column + 1)[column];
  double total = 0;
  for (int i = 0; i <= column; ++i) total += std::abs(coefficients[i]) * magnitudes[i];
  return !(total * kDependenceTolerance < 1) || magnitudes[column] == 0;
}

int Triangle::first_dependent(const std::vector<double>& magnitudes, int end) {
  // Substitution with absolute values bounds the exact test's sum, without the inverse.
  growth_.assign(magnitudes.begin(), magnitudes.begin() + end);
  int column = 0;
  for (; column < end; ++column) {
    const double* row = r_[column];
    const double bound = growth_[column] / std::abs(row[column]);
    if (!(bound * kDependenceTolerance < 1)) break;
    for (int j = column + 1; j < end; ++j) growth_[j] += bound * std::abs(row[j]);
  }
  if (column < end) inverse(end);
  while (column < end && !is_dependent(magnitudes, column)) ++column;
  return column;
}

Indices Triangle::involved(const std::vector<double>& magnitudes, int column) {
  const double* coefficients = inverse(column + 1)[column];
  double total = 0;
  for (int i = 0; i <= column; ++i) total += std::abs(coefficients[i]) * magnitudes[i];
  Indices columns;
  for (int i = 0; i < column; ++i) {
    // Its own part of the column, beside the rounding error of the whole combination.
    if (std::abs(coefficients[i]) > 100 * kDependenceTolerance * total) columns.push_back(i);
  }
  return columns;
}

void Triangle::erase(int column) {
  for (int i = 0; i < size_; ++i) {
    std::copy(r_[i] + column + 1, r_[i] + size_, r_[i] + column);
    r_[i][size_ - 1] = 0;
  }
  for (int i = column; i + 1 < size_; ++i) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeGivens(r_[i][i], r_[i + 1][i]);
    matrix().rightCols(size_ - i).applyOnTheLeft(i, i + 1, rotation.adjoint());
    r_[i + 1][i] = 0;
  }
  --size_;
  inverted_ = std::min(inverted_, column);
}

std::vector<Triangle::Removed> Triangle::remove_dependent(std::vector<double> magnitudes, int end) {
  std::vector<Removed> removed;
  Indices original = index_range(0, end);
  for (int column = first_dependent(magnitudes, end); column < length(original);) {
    if (!is_dependent(magnitudes, column)) {
      ++column;
      continue;
    }
    removed.push_back({original[column], involved(magnitudes, column)});
    for (int& other : removed.back().involved) other = original[other];
    erase(column);
    original.erase(original.begin() + column);
    magnitudes.erase(magnitudes.begin() + column);
  }
  return removed;
}

}  // namespace bayesleaps
