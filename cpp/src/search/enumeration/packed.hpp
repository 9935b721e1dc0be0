#pragma once

// Symmetric matrices as packed lower triangles, with y in row 0. The matrix without its last
// column is a prefix, so leaving that column out costs nothing.

#include <cstddef>
#include <utility>

namespace bayesleaps::packed {

inline std::ptrdiff_t at(std::ptrdiff_t row, std::ptrdiff_t column = 0) {
  return (row * (row + 1) / 2) + column;
}

// Exchanges index i with the last, m.
inline void swap_with_last(double* matrix, int i, int m) {
  double* last = matrix + at(m);
  double* row = matrix + at(i);
  for (int j = 0; j < i; ++j) std::swap(row[j], last[j]);
  for (int j = i + 1; j < m; ++j) std::swap(matrix[at(j, i)], last[j]);
  std::swap(row[i], last[m]);
}

// Rows 0 to `kept` of the Schur complement of index m.
inline void pivot(const double* __restrict matrix, int m, int kept, double* __restrict out) {
  const double* last = matrix + at(m);
  const double reciprocal = 1 / last[m];
  for (int i = 0; i <= kept; ++i) {
    const double multiplier = last[i] * reciprocal;
    for (int j = 0; j <= i; ++j) *out++ = *matrix++ - (multiplier * last[j]);
  }
}

}  // namespace bayesleaps::packed
