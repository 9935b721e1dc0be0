#include "data/storage.hpp"

namespace bayesleaps {
namespace {

constexpr int kCacheLineBits = 3;
constexpr int kDoublesInCacheLine = 1 << kCacheLineBits;
// Columns that are read together, so that both the data's cache lines and the block's stay in the
// first-level cache: where a row is contiguous, and where it is not.
constexpr int kTileAlongRows = 512;
constexpr int kTileAcrossRows = 32;
// How many cache lines ahead to fetch: about the latency of memory.
constexpr int kLinesAhead = 4;

class DenseStorage final : public Storage {
 public:
  explicit DenseStorage(const MatrixView& x) : x_(x) {}

  [[nodiscard]] std::ptrdiff_t rows() const override { return x_.rows; }
  [[nodiscard]] int columns() const override { return static_cast<int>(x_.columns); }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const override {
    return x_(row, column);
  }

  void read_rows(std::ptrdiff_t first, int count, Affine affine, double* out,
                 std::ptrdiff_t stride) const override {
    const MatrixView x = x_;
    if (x.columns == 0) return;
    const double* corner = x.data + (first * x.row_stride);
    if (x.column_stride == 1) {
      using Line = Eigen::Map<const Eigen::ArrayXd>;
      for (int i = 0; i < count; ++i) {
        Eigen::Map<Eigen::ArrayXd>(out + (i * stride), x.columns) =
            (Line(corner + (i * x.row_stride), x.columns) - Line(affine.shift, x.columns)) *
            Line(affine.factor, x.columns);
      }
      return;
    }
    for (int j = 0; j < x.columns; ++j) {
      const double* column = corner + (j * x.column_stride);
      const double shift = affine.shift[j];
      const double factor = affine.factor[j];
      // There are more streams than the hardware follows by itself.
      for (int i = 0; i < count && first + count + i < x.rows; i += kDoublesInCacheLine)
        __builtin_prefetch(column + ((count + i) * x.row_stride), 0, 2);
      for (int i = 0; i < count; ++i)
        out[(i * stride) + j] = (column[i * x.row_stride] - shift) * factor;
    }
  }

  void read_columns(const std::vector<std::ptrdiff_t>& rows, const Indices& columns, Affine affine,
                    const Vector& multipliers, Block& out) const override {
    if (x_.columns == 0) return;
    const bool along_rows = x_.column_stride == 1;
    if (along_rows && is_run(columns)) return read_run(rows, columns, affine, multipliers, out);
    const bool is_dense = !rows.empty() && std::abs(rows.back() - rows[0]) < 2 * length(rows);
    const int rows_in_line = along_rows || !is_dense ? 1 : kDoublesInCacheLine;
    const int tile = along_rows ? kTileAlongRows : kTileAcrossRows;
    std::vector<std::ptrdiff_t> offsets;
    for (const int column : columns) offsets.push_back(column * x_.column_stride);
    const int count = length(rows);
    for (int first = 0; first < length(columns); first += tile) {
      const int end = std::min(length(columns), first + tile);
      for (int i = 0; i < count; ++i) {
        if (i % rows_in_line == 0) {
          const std::ptrdiff_t later = rows[std::min(i + (kLinesAhead * rows_in_line), count - 1)];
          const double* ahead = x_.data + (later * x_.row_stride);
          for (int j = first; j < end; ++j) {
            if (j == first || offsets[j] >> kCacheLineBits != offsets[j - 1] >> kCacheLineBits)
              __builtin_prefetch(ahead + offsets[j]);
          }
        }
        const double* from = x_.data + (rows[i] * x_.row_stride);
        const double multiplier = multipliers[i];
        double* to = out[i];
        for (int j = first; j < end; ++j)
          to[j] = (from[offsets[j]] - affine.shift[j]) * affine.factor[j] * multiplier;
      }
    }
  }

  void read_lines(const int* rows, int count, const Indices& columns, double* out,
                  std::ptrdiff_t stride) const override {
    const MatrixView x = x_;
    for (const int column : columns) {
      for (int i = 0; i < count; ++i) out[i] = x(rows[i], column);
      out += stride;
    }
  }

 private:
  // Adjacent columns of contiguous rows.
  void read_run(const std::vector<std::ptrdiff_t>& rows, const Indices& columns, Affine affine,
                const Vector& multipliers, Block& out) const {
    const int count = length(columns);
    const auto line = [count](auto* values) { return Eigen::ArrayXd::Map(values, count); };
    const double* first = x_.data + columns[0];
    for (int i = 0, end = length(rows); i < end; ++i) {
      const double* ahead =
          first + (rows[std::min(i + (2 * kLinesAhead), end - 1)] * x_.row_stride);
      for (int j = 0; j < std::min(count, kTileAlongRows); j += kDoublesInCacheLine)
        __builtin_prefetch(ahead + j);
      line(out[i]) = (line(first + (rows[i] * x_.row_stride)) - line(affine.shift)) *
                     line(affine.factor) * multipliers[i];
    }
  }

  MatrixView x_;
};

}  // namespace

std::shared_ptr<const Storage> dense_storage(const MatrixView& x) {
  require(x.rows >= 0 && x.columns >= 0 && x.columns < std::numeric_limits<int>::max() / 2,
          "X has an impossible shape");
  require(x.rows == 0 || x.data != nullptr || x.columns == 0, "X or y is a null pointer");
  return std::make_shared<DenseStorage>(x);
}

}  // namespace bayesleaps
