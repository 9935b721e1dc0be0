#pragma once

#include <vector>

#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

class Monitor;

// A column is dependent on earlier ones when its residual is at most this share of the uncentred
// norms of the columns involved, each taken with its coefficient.
inline constexpr double kDependenceTolerance = 64 * kEpsilon;

// out += sign * left' right, and out += sign * left right. A long product can be cancelled.
void add_cross_product(Block& out, const Block& left, const Block& right, double sign = 1,
                       Monitor* monitor = nullptr);
void add_product(Block& out, const Block& left, const Block& right, double sign = 1,
                 Monitor* monitor = nullptr);
// By the kernels too. Eigen's own product of matrices is slower, and slow to compile.
RowMatrix product(const RowMatrix& left, const RowMatrix& right);

// The R of a QR factorisation. A column's "magnitude" is its uncentred norm in R's units.
class Triangle {
 public:
  explicit Triangle(int size = 0) { reset(size); }
  void reset(int size);
  // Adds rows to the matrix that is factored, and overwrites them.
  void absorb(Block& rows, Monitor* monitor = nullptr);
  // Starts afresh from these rows, and overwrites them.
  void factor(Block& rows, Monitor* monitor = nullptr);

  [[nodiscard]] int size() const { return size_; }
  double* operator[](int row) { return r_[row]; }
  const double* operator[](int row) const { return r_[row]; }
  auto matrix() { return r_.matrix().topLeftCorner(size_, size_); }
  [[nodiscard]] auto matrix() const { return r_.matrix().topLeftCorner(size_, size_); }

  // The transposed inverse of the leading `end` columns. Zero pivots are moved off zero.
  const Block& inverse(int end, Monitor* monitor = nullptr);
  // As `inverse`, but accurate in products x' R^-1 where that one is accurate in R^-1 x. With two
  // nearly dependent columns the wrong one has the error of the squared condition number.
  void inverse_for_rows(int end, Triangle& scratch, Block& out) const;

  // The first column before `end` that is dependent, or `end`.
  int first_dependent(const std::vector<double>& magnitudes, int end, Monitor* monitor = nullptr);
  // The earlier columns that a dependent column is made of.
  Indices involved(const std::vector<double>& magnitudes, int column);

  struct Removed {
    int column;
    Indices involved;
  };
  // Deletes each column before `end` that depends on those kept before it. The result numbers
  // columns as they were.
  std::vector<Removed> remove_dependent(std::vector<double> magnitudes, int end,
                                        Monitor* monitor = nullptr);

 private:
  bool is_dependent(const std::vector<double>& magnitudes, int column);
  void erase(int column);
  void absorb_rows(Block& rows, int count, Monitor* monitor);

  int size_ = 0;
  int inverted_ = 0;
  Block r_;
  Block inverse_;
  std::vector<double> growth_;
};

// Overwrites a matrix of fewer rows than columns with the R of its QR factorisation.
void make_trapezoid(Block& rows);

// The Q of a QR factorisation of independent columns. Their R is left in `triangle`.
Block orthonormalise(const Block& columns, Triangle& triangle, Monitor* monitor = nullptr);

}  // namespace bayesleaps
