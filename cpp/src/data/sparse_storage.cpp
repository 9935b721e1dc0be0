#include "data/storage.hpp"

namespace bayesleaps {
namespace {

// A call's rows in ascending order, each with its place in the call.
struct WantedRows {
  template <class Row>
  WantedRows(const Row* rows, int count) : places(index_range(0, count)), rows(rows, rows + count) {
    if (std::is_sorted(rows, rows + count)) return;
    std::sort(places.begin(), places.end(), [&](int a, int b) { return rows[a] < rows[b]; });
    this->rows = picked(this->rows, places);
  }

  Indices places;
  Indices rows;
};

class SparseStorage final : public Storage {
 public:
  SparseStorage(int rows, int columns, Entries entries)
      : rows_(rows), columns_(columns), entries_(entries) {}

  [[nodiscard]] std::ptrdiff_t rows() const override { return rows_; }
  [[nodiscard]] int columns() const override { return columns_; }
  [[nodiscard]] double bytes() const override {
    return static_cast<double>(entries_.start[columns_]) * (sizeof(double) + sizeof(int));
  }
  [[nodiscard]] const Entries* entries() const override { return &entries_; }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const override {
    const int* found = std::lower_bound(begin(column), end(column), row);
    return found != end(column) && *found == row ? value_at(found) : 0;
  }

  void read_rows(std::ptrdiff_t first, int count, Affine affine, double* out,
                 std::ptrdiff_t stride) const override {
    const auto line = [this](auto* values) { return Eigen::ArrayXd::Map(values, columns_); };
    for (int i = 0; i < count; ++i)
      line(out + (i * stride)) = (0 - line(affine.shift)) * line(affine.factor);
    for (int j = 0; j < columns_; ++j) {
      for (const int* at = std::lower_bound(begin(j), end(j), first);
           at != end(j) && *at < first + count; ++at)
        out[((*at - first) * stride) + j] = (value_at(at) - affine.shift[j]) * affine.factor[j];
    }
  }
  void read_columns(const std::vector<std::ptrdiff_t>& rows, const Indices& columns, Affine affine,
                    const Vector& multipliers, Block& out) const override {
    const auto line = [&](auto* values) { return Eigen::ArrayXd::Map(values, length(columns)); };
    for (int i = 0; i < length(rows); ++i)
      line(out[i]) = (0 - line(affine.shift)) * line(affine.factor) * multipliers[i];
    const WantedRows wanted(rows.data(), length(rows));
    for (int j = 0; j < length(columns); ++j) {
      for_each_entry(columns[j], wanted, [&](int i, double value) {
        out[i][j] = (value - affine.shift[j]) * affine.factor[j] * multipliers[i];
      });
    }
  }
  void read_lines(const int* rows, int count, const Indices& columns, double* out,
                  std::ptrdiff_t stride) const override {
    const WantedRows wanted(rows, count);
    for (const int column : columns) {
      std::fill_n(out, count, 0.0);
      for_each_entry(column, wanted, [out](int i, double value) { out[i] = value; });
      out += stride;
    }
  }

 private:
  [[nodiscard]] const int* begin(int column) const { return entries_.row + entries_.start[column]; }
  [[nodiscard]] const int* end(int column) const { return begin(column + 1); }
  [[nodiscard]] double value_at(const int* row) const { return entries_.value[row - entries_.row]; }

  // Whichever list is behind leaps ahead, so the shorter one sets the cost.
  template <class Put>
  void for_each_entry(int column, const WantedRows& wanted, const Put& put) const {
    const int* at = begin(column);
    for (auto row = wanted.rows.begin(); at != end(column) && row != wanted.rows.end();) {
      if (*at < *row) {
        ++at;
        if (at != end(column) && *at < *row) at = std::lower_bound(at, end(column), *row);
      } else if (*row < *at) {
        row = std::lower_bound(row, wanted.rows.end(), *at);
      } else {
        put(wanted.places[row++ - wanted.rows.begin()], value_at(at));
      }
    }
  }

  int rows_;
  int columns_;
  Entries entries_;
};

}  // namespace

AnyMatrix AnyMatrix::sparse(std::ptrdiff_t rows, std::ptrdiff_t columns, const int* start,
                            const int* row, const double* value) {
  require(
      rows >= 0 && columns >= 0 && std::max(rows, columns) < std::numeric_limits<int>::max() / 2,
      "X has an impossible shape");
  require(start != nullptr && start[0] == 0 && std::is_sorted(start, start + columns + 1),
          "a sparse matrix's columns must start at 0, and ascend");
  require(start[columns] == 0 || (row != nullptr && value != nullptr), "X or y is a null pointer");
  for (int j = 0; j < columns; ++j) {
    for (int at = start[j], last = -1; at < start[j + 1]; last = row[at++])
      require(row[at] > last && row[at] < rows,
              "each column of a sparse matrix must list distinct rows of it, in ascending order");
  }
  return AnyMatrix(std::make_shared<SparseStorage>(
      static_cast<int>(rows), static_cast<int>(columns), Storage::Entries{start, row, value}));
}

}  // namespace bayesleaps
