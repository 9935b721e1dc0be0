#pragma once

// Symmetric matrices as packed lower triangles, with y in row 0. The matrix without its last
// column is a prefix, so leaving that column out costs nothing.

#include <cassert>
#include <cstddef>
#include <utility>

namespace bayesleaps::packed {

inline std::ptrdiff_t at(std::ptrdiff_t row, std::ptrdiff_t column = 0) {
  return (row * (row + 1) / 2) + column;
}

// Exchanges index i with a later one, m, in a matrix whose last index is `end`.
inline void swap(double* matrix, int i, int m, int end) {
  assert(i < m && m <= end);
  double* later = matrix + at(m);
  double* row = matrix + at(i);
  for (int j = 0; j < i; ++j) std::swap(row[j], later[j]);
  for (int j = i + 1; j < m; ++j) std::swap(matrix[at(j, i)], later[j]);
  for (int j = m + 1; j <= end; ++j) std::swap(matrix[at(j, i)], matrix[at(j, m)]);
  std::swap(row[i], later[m]);
}

// Rows 0 to `kept` of the Schur complement of index m.
inline void pivot(const double* __restrict matrix, int m, int kept, double* __restrict out) {
  assert(kept < m);
  const double* last = matrix + at(m);
  const double reciprocal = 1 / last[m];
  for (int i = 0; i <= kept; ++i) {
    const double multiplier = last[i] * reciprocal;
    for (int j = 0; j <= i; ++j) *out++ = *matrix++ - (multiplier * last[j]);
  }
}

// The same for all rows before m, which overwrites them. Row m stays.
inline void pivot_in_place(double* matrix, int m) {
  const double* last = matrix + at(m);
  for (int i = 0; i < m; ++i) {
    const double multiplier = last[i] / last[m];
    double* row = matrix + at(i);
    for (int j = 0; j <= i; ++j) row[j] -= multiplier * last[j];
  }
}

// The product of rows 0 to m with a vector.
inline void multiply(const double* __restrict matrix, int m, const double* __restrict vector,
                     double* __restrict out) {
  for (int i = 0; i <= m; matrix += ++i) {
    double sum = matrix[i] * vector[i];
    for (int j = 0; j < i; ++j) {
      sum += matrix[j] * vector[j];
      out[j] += matrix[j] * vector[i];
    }
    out[i] = sum;
  }
}

// The same, taking all but the diagonal and column 0 as zero.
inline void multiply_thin(const double* matrix, int m, const double* vector, double* out) {
  out[0] = matrix[0] * vector[0];
  for (int i = 1; i <= m; ++i) {
    out[0] += matrix[at(i)] * vector[i];
    out[i] = (matrix[at(i)] * vector[0]) + (matrix[at(i, i)] * vector[i]);
  }
}

// Calls act(place in the part, place in the whole) for the part of a matrix that has the indices up
// to `kept`, and the `count` that end at m.
template <class Act>
void for_each_in_part(int kept, int count, int m, Act act) {
  std::ptrdiff_t place = 0;
  for (; place < at(kept + 1); ++place) act(place, place);
  for (int i = m - count + 1; i <= m; ++i) {
    for (int j = 0; j <= kept; ++j) act(place++, at(i, j));
    for (int j = m - count + 1; j <= i; ++j) act(place++, at(i, j));
  }
}

}  // namespace bayesleaps::packed
