#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "bayesleaps/data.hpp"
#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// The user's X, however it is held. Nothing else reads it during a fit. Threads share it.
class Storage {
 public:
  // A value x of the j-th column that is read comes out as (x - shift[j]) * factor[j].
  struct Affine {
    const double* shift;
    const double* factor;
  };

  // As AnyMatrix::sparse.
  struct Entries {
    const int* start;
    const int* row;
    const double* value;
  };

  Storage() = default;
  Storage(const Storage&) = delete;
  Storage& operator=(const Storage&) = delete;
  virtual ~Storage() = default;

  [[nodiscard]] virtual std::ptrdiff_t rows() const = 0;
  [[nodiscard]] virtual int columns() const = 0;
  // What it takes in memory.
  [[nodiscard]] virtual double bytes() const {
    return static_cast<double>(rows()) * columns() * sizeof(double);
  }
  // Null unless all other values are 0.
  [[nodiscard]] virtual const Entries* entries() const { return nullptr; }
  // For the few values that are not read in bulk.
  [[nodiscard]] virtual double value(std::ptrdiff_t row, int column) const = 0;

  // Every column of `count` rows from `first` on, into rows that are `stride` apart.
  virtual void read_rows(std::ptrdiff_t first, int count, Affine affine, double* out,
                         std::ptrdiff_t stride) const = 0;
  // Some columns of some rows, each row times its multiplier, into the top left of `out`.
  virtual void read_columns(const std::vector<std::ptrdiff_t>& rows, const Indices& columns,
                            Affine affine, const Vector& multipliers, Block& out) const = 0;
  // The same values as they are, with a line for each column.
  virtual void read_lines(const int* rows, int count, const Indices& columns, double* out,
                          std::ptrdiff_t stride) const = 0;
};

}  // namespace bayesleaps
