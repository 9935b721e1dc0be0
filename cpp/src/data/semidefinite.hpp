#pragma once

#include "data/triangle.hpp"

namespace bayesleaps {

// A Cholesky factor that reveals the rank of a positive semidefinite matrix, from its lower half.
struct SemidefiniteRoot {
  // Takes the largest pivot that is left, until none is above `least_pivot`, or far above the
  // rounding that negative ones show.
  SemidefiniteRoot(const RowMatrix& matrix, double least_pivot, Monitor* monitor = nullptr);

  [[nodiscard]] int rank() const { return length(pivots); }
  // T, with a row for each of the matrix's and a column for each pivot: T' matrix T = I.
  [[nodiscard]] RowMatrix inverse() const;
  // Orthonormal rows that the matrix takes to 0.
  [[nodiscard]] RowMatrix null_space() const;

  Indices pivots;
  // rows' rows is the matrix. Their columns at the pivots make an upper triangle.
  RowMatrix rows;
  // The largest entry in size of what that leaves out.
  struct Remainder {
    double size = 0;
    int row = 0;
    int column = 0;
  };
  Remainder remainder;
};

}  // namespace bayesleaps
