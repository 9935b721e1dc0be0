#include "data/within_groups.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// A smaller difference, as a share of the values, is their rounding.
constexpr double kRounding = 8 * kEpsilon;

double difference(double value, double reference) {
  const double gap = value - reference;
  return std::abs(gap) < kRounding * std::abs(reference) ? 0 : gap;
}

class WithinGroups final : public Storage {
 public:
  WithinGroups(std::shared_ptr<const Storage> x, Indices reference)
      : x_(std::move(x)), reference_(std::move(reference)) {}

  [[nodiscard]] std::ptrdiff_t rows() const override { return x_->rows(); }
  [[nodiscard]] int columns() const override { return x_->columns(); }
  [[nodiscard]] double bytes() const override { return x_->bytes(); }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const override {
    return difference(x_->value(row, column), x_->value(reference_[row], column));
  }

  void read_rows(std::ptrdiff_t first, int count, Affine affine, double* out,
                 std::ptrdiff_t stride) const override {
    const auto top = static_cast<int>(first);
    read(index_range(top, top + count), index_range(0, columns()), [&](int i, int j, double own) {
      out[(i * stride) + j] = (own - affine.shift[j]) * affine.factor[j];
    });
  }
  void read_columns(const std::vector<std::ptrdiff_t>& rows, const Indices& columns, Affine affine,
                    const Vector& multipliers, Block& out) const override {
    read({rows.begin(), rows.end()}, columns, [&](int i, int j, double own) {
      out[i][j] = (own - affine.shift[j]) * affine.factor[j] * multipliers[i];
    });
  }
  void read_lines(const int* rows, int count, const Indices& columns, double* out,
                  std::ptrdiff_t stride) const override {
    read({rows, rows + count}, columns,
         [&](int i, int j, double own) { out[(j * stride) + i] = own; });
  }

 private:
  template <class Put>
  void read(const Indices& rows, const Indices& columns, const Put& put) const {
    if (columns.empty()) return;
    Block own(length(columns), length(rows));
    Block references = own;
    x_->read_lines(rows.data(), length(rows), columns, own[0], own.stride());
    x_->read_lines(picked(reference_, rows).data(), length(rows), columns, references[0],
                   own.stride());
    for (int j = 0; j < own.rows(); ++j) {
      for (int i = 0; i < own.columns(); ++i) put(i, j, difference(own[j][i], references[j][i]));
    }
  }

  std::shared_ptr<const Storage> x_;
  Indices reference_;
};

}  // namespace

std::shared_ptr<const Storage> within_groups(std::shared_ptr<const Storage> x, Indices reference) {
  return std::make_shared<WithinGroups>(std::move(x), std::move(reference));
}

}  // namespace bayesleaps
