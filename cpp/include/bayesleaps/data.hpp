#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace bayesleaps {

// Borrowed numbers in any memory order. Strides count doubles.
struct MatrixView {
  const double* data = nullptr;
  std::ptrdiff_t rows = 0;
  std::ptrdiff_t columns = 0;
  std::ptrdiff_t row_stride = 0;
  std::ptrdiff_t column_stride = 0;

  static MatrixView row_major(const double* data, std::ptrdiff_t rows, std::ptrdiff_t columns) {
    return {data, rows, columns, columns, 1};
  }
  static MatrixView column_major(const double* data, std::ptrdiff_t rows, std::ptrdiff_t columns) {
    return {data, rows, columns, 1, rows};
  }
  double operator()(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return data[(row * row_stride) + (column * column_stride)];
  }
};

class Storage;

// Borrowed numbers of any type and layout, which are read in place. Cheap to copy.
class AnyMatrix {
 public:
  AnyMatrix(const MatrixView& x);  // NOLINT(*-explicit-*)
  explicit AnyMatrix(std::shared_ptr<const Storage> storage) : storage_(std::move(storage)) {}
  // Of double, float, std::int8_t, std::uint8_t or std::int16_t. Strides count those.
  template <class Number>
  static AnyMatrix dense(const Number* data, std::ptrdiff_t rows, std::ptrdiff_t columns,
                         std::ptrdiff_t row_stride, std::ptrdiff_t column_stride);
  // Compressed columns: column j has value[i] in row[i], for i from start[j] up to start[j + 1].
  // Its rows ascend.
  static AnyMatrix sparse(std::ptrdiff_t rows, std::ptrdiff_t columns, const int* start,
                          const int* row, const double* value);

  [[nodiscard]] std::ptrdiff_t rows() const;
  [[nodiscard]] int columns() const;
  [[nodiscard]] const std::shared_ptr<const Storage>& storage() const { return storage_; }

 private:
  std::shared_ptr<const Storage> storage_;
};

struct Data {
  MatrixView x;  // No intercept column.
  const double* y = nullptr;
  // Precisions, or null for equal ones. A row of weight zero is ignored.
  const double* weights = nullptr;
  // Null, or the number of each row's cluster. Rows of one cluster may depend on each other in any
  // way. Here and below, numbers run from 0, and are fewer than the rows.
  const int* cluster = nullptr;
  // With no clusters, false makes each row its own.
  bool equal_variance = true;
  // For a linear model: factors whose levels are in every model, in place of the intercept. Each
  // has the number of each row's level. A panel usually needs the first as `cluster` too.
  std::vector<const int*> absorb{};
  // If set, it stands in for x.
  std::optional<AnyMatrix> matrix{};
};

// What a linear regression needs of rows that are not at hand. All is about the means.
struct CrossProducts {
  MatrixView xtx;
  const double* xty = nullptr;
  double yty = 0;
  std::int64_t rows = 0;
};

// Each column's own t statistic has a sign that its neighbours' should share. These are the columns
// of pairs that disagree so much that they would pass for a strong signal, the likeliest culprit
// first.
std::vector<int> doubtful_statistics(const MatrixView& correlation, const double* t);

// What is selected. A term is one or more columns that enter and leave together.
struct Terms {
  // Terms are numbered from 0 with no gaps. Empty makes every column its own term.
  std::vector<int> term_of_column;
  // Terms that are in every model, with a flat prior. So are the terms that they need.
  std::vector<int> always;
  // Pairs (term, parent): the term enters only with its parent.
  std::vector<std::pair<int, int>> parents;
  bool fit_intercept = true;
  // No model holds two terms of one list.
  std::vector<std::vector<int>> exclusive{};
};

}  // namespace bayesleaps
