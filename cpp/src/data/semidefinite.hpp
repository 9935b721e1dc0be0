#pragma once

#include "data/triangle.hpp"

namespace bayesleaps {

// A Cholesky factor that reveals the rank of a positive semidefinite matrix.
struct SemidefiniteRoot {
  // Takes the largest pivot that is left, until none is above `least_pivot`.
  SemidefiniteRoot(const RowMatrix& matrix, double least_pivot, Monitor* monitor = nullptr);

  [[nodiscard]] int rank() const { return length(pivots); }
  // T, with a row for each of the matrix's and a column for each pivot: T' matrix T = I.
  [[nodiscard]] RowMatrix inverse() const;
  // Orthonormal rows that the matrix takes to 0.
  [[nodiscard]] RowMatrix null_space() const;

  Indices pivots;
  // rows' rows is the matrix. Their columns at the pivots make an upper triangle.
  RowMatrix rows;
};

}  // namespace bayesleaps
