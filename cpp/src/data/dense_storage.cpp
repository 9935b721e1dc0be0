#include "data/storage.hpp"

namespace bayesleaps {
namespace {

constexpr int kCacheLineBytes = 64;
// Columns that are read together, so that both the data's cache lines and the block's stay in the
// first-level cache: where a row is contiguous, and where it is not.
constexpr int kTileAlongRows = 512;
constexpr int kTileAcrossRows = 32;
// How many cache lines ahead to fetch: about the latency of memory.
constexpr int kLinesAhead = 4;

template <class Number>
struct View {
  double operator()(std::ptrdiff_t row, std::ptrdiff_t column) const {
    return data[(row * row_stride) + (column * column_stride)];
  }

  const Number* data;
  std::ptrdiff_t rows, columns, row_stride, column_stride;
};

// out = (values - shift) * factor * multiplier
template <class Number>
void convert(const Number* values, int count, Storage::Affine affine, double multiplier,
             double* __restrict out) {
  for (int j = 0; j < count; ++j)
    out[j] = (values[j] - affine.shift[j]) * affine.factor[j] * multiplier;
}

template <class Number>
class DenseStorage final : public Storage {
 public:
  explicit DenseStorage(const View<Number>& x) : x_(x) {}

  [[nodiscard]] double bytes() const override {
    return static_cast<double>(x_.rows) * static_cast<double>(x_.columns) * sizeof(Number);
  }
  [[nodiscard]] std::ptrdiff_t rows() const override { return x_.rows; }
  [[nodiscard]] int columns() const override { return static_cast<int>(x_.columns); }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const override {
    return x_(row, column);
  }

  void read_rows(std::ptrdiff_t first, int count, Affine affine, double* out,
                 std::ptrdiff_t stride) const override {
    const View<Number> x = x_;
    if (x.columns == 0) return;
    const Number* corner = x.data + (first * x.row_stride);
    if (x.column_stride == 1) {
      for (int i = 0; i < count; ++i)
        convert(corner + (i * x.row_stride), columns(), affine, 1, out + (i * stride));
      return;
    }
    for (int j = 0; j < x.columns; ++j) {
      const Number* column = corner + (j * x.column_stride);
      const double shift = affine.shift[j];
      const double factor = affine.factor[j];
      // There are more streams than the hardware follows by itself.
      for (int i = 0; i < count && first + count + i < x.rows; i += kInCacheLine)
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
    const int rows_in_line = along_rows || !is_dense ? 1 : kInCacheLine;
    const int tile = along_rows ? kTileAlongRows : kTileAcrossRows;
    std::vector<std::ptrdiff_t> offsets;
    for (const int column : columns) offsets.push_back(column * x_.column_stride);
    const int count = length(rows);
    for (int first = 0; first < length(columns); first += tile) {
      const int end = std::min(length(columns), first + tile);
      for (int i = 0; i < count; ++i) {
        if (i % rows_in_line == 0) {
          const std::ptrdiff_t later = rows[std::min(i + (kLinesAhead * rows_in_line), count - 1)];
          const Number* ahead = x_.data + (later * x_.row_stride);
          for (int j = first; j < end; ++j) {
            if (j == first || offsets[j] / kInCacheLine != offsets[j - 1] / kInCacheLine)
              __builtin_prefetch(ahead + offsets[j]);
          }
        }
        const Number* from = x_.data + (rows[i] * x_.row_stride);
        const double multiplier = multipliers[i];
        double* to = out[i];
        for (int j = first; j < end; ++j)
          to[j] = (from[offsets[j]] - affine.shift[j]) * affine.factor[j] * multiplier;
      }
    }
  }

  void read_lines(const int* rows, int count, const Indices& columns, double* out,
                  std::ptrdiff_t stride) const override {
    const View<Number> x = x_;
    for (const int column : columns) {
      for (int i = 0; i < count; ++i) out[i] = x(rows[i], column);
      out += stride;
    }
  }

 private:
  static constexpr int kInCacheLine = kCacheLineBytes / sizeof(Number);

  // Adjacent columns of contiguous rows.
  void read_run(const std::vector<std::ptrdiff_t>& rows, const Indices& columns, Affine affine,
                const Vector& multipliers, Block& out) const {
    const int count = length(columns);
    const Number* first = x_.data + columns[0];
    for (int i = 0, end = length(rows); i < end; ++i) {
      const Number* ahead =
          first + (rows[std::min(i + (2 * kLinesAhead), end - 1)] * x_.row_stride);
      for (int j = 0; j < std::min(count, kTileAlongRows); j += kInCacheLine)
        __builtin_prefetch(ahead + j);
      convert(first + (rows[i] * x_.row_stride), count, affine, multipliers[i], out[i]);
    }
  }

  View<Number> x_;
};

}  // namespace

template <class Number>
AnyMatrix AnyMatrix::dense(const Number* data, std::ptrdiff_t rows, std::ptrdiff_t columns,
                           std::ptrdiff_t row_stride, std::ptrdiff_t column_stride) {
  require(rows >= 0 && columns >= 0 && columns < std::numeric_limits<int>::max() / 2,
          "X has an impossible shape");
  require(rows == 0 || data != nullptr || columns == 0, "X or y is a null pointer");
  return AnyMatrix(std::make_shared<DenseStorage<Number>>(
      View<Number>{data, rows, columns, row_stride, column_stride}));
}

using Size = std::ptrdiff_t;
template AnyMatrix AnyMatrix::dense(const double*, Size, Size, Size, Size);
template AnyMatrix AnyMatrix::dense(const float*, Size, Size, Size, Size);
template AnyMatrix AnyMatrix::dense(const std::int8_t*, Size, Size, Size, Size);
template AnyMatrix AnyMatrix::dense(const std::uint8_t*, Size, Size, Size, Size);
template AnyMatrix AnyMatrix::dense(const std::int16_t*, Size, Size, Size, Size);

AnyMatrix::AnyMatrix(const MatrixView& x)
    : AnyMatrix(dense(x.data, x.rows, x.columns, x.row_stride, x.column_stride)) {}

std::ptrdiff_t AnyMatrix::rows() const { return storage_->rows(); }
int AnyMatrix::columns() const { return storage_->columns(); }

}  // namespace bayesleaps
