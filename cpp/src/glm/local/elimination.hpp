#pragma once

#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// Cholesky's elimination of a few columns from a symmetric matrix that is known in their rows, and
// from a right-hand side. An entry's bits depend only on those columns and its own.
class Elimination {
 public:
  // Then fill each row: `width` entries, which is padded, and the right-hand side's after them.
  void reset(int count, int width);
  double* operator[](int row) { return rows_[row]; }
  // Row i is that of column places[i]. Returns the least pivot as a share of its diagonal entry,
  // and stops at one that is not positive.
  double run(const Indices& places);

  // The rest holds after that, with L the factor. A row is then that of L^-1 times the matrix.
  [[nodiscard]] int count() const { return rows_.rows(); }
  const double* operator[](int row) const { return rows_[row]; }
  [[nodiscard]] double right(int row) const { return rows_[row][width_]; }
  // An entry of L^-1.
  [[nodiscard]] double inverse(int row, int column) const {
    return rows_[row][width_ + 1 + column];
  }
  [[nodiscard]] double log_determinant() const { return log_determinant_; }
  // Of the inverse of the eliminated columns' matrix, and of that times the right-hand side.
  [[nodiscard]] double variance(int a, int b) const;
  [[nodiscard]] double coefficient(int a) const;
  // What the elimination takes off an entry.
  [[nodiscard]] double explained(int place, int other) const;

  // For every column, what is left of its diagonal entry and of its right-hand side,
  void find_pivots(const double* diagonal, double* out) const;
  void find_crosses(const double* right, double* out);
  // what is left of its entry in a further row,
  void reduce_row(int place, double* row);
  // and its coefficient on one of the eliminated columns.
  void find_loadings(int a, double* out);

 private:
  // out = base + the leading rows times `factors_`.
  void combine(const double* base, double* out, int width) const;

  int width_ = 0;
  Block rows_;
  std::vector<const double*> lines_;
  Vector factors_;
  double log_determinant_ = 0;
};

}  // namespace bayesleaps
