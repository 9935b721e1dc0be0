#include "data/absorb/absorption.hpp"

#include <utility>

#include "data/absorb/levels.hpp"
#include "data/semidefinite.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

constexpr int kAbsorbedColumns = Levels::kColumns;
// They stay in the first-level cache.
constexpr int kAbsorbedRows = 256;
// An iteration's error in the effects can be so many times that in its equations.
constexpr double kIterationSlack = 1e4;

class LessEffects final : public Storage {
 public:
  LessEffects(std::shared_ptr<const Storage> x, std::shared_ptr<const Levels> levels,
              std::shared_ptr<const Absorption::Effects> effects)
      : x_(std::move(x)), levels_(std::move(levels)), effects_(std::move(effects)) {
    for (const double scale : effects_->scaling.scale) factors_.push_back(1 / scale);
  }

  [[nodiscard]] std::ptrdiff_t rows() const override { return x_->rows(); }
  [[nodiscard]] int columns() const override { return x_->columns(); }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const override {
    return left_of(x_->value(row, column), row, column);
  }
  [[nodiscard]] double left_of(double value, std::ptrdiff_t row, int column) const {
    value = (value - effects_->scaling.shift[column]) * factors_[column];
    for (const Indices& own : levels_->of_row) value -= effects_->values(own[row], column);
    return value * effects_->scaling.scale[column];
  }

  void read_rows(std::ptrdiff_t first, int count, Affine affine, double* out,
                 std::ptrdiff_t stride) const override {
    const Scaling& scaling = effects_->scaling;
    x_->read_rows(first, count, {scaling.shift.data(), factors_.data()}, out, stride);
    const auto line = [size = columns()](auto* values) {
      return Eigen::ArrayXd::Map(values, size);
    };
    for (int i = 0; i < count; ++i) {
      auto row = line(out + (i * stride));
      for (const Indices& own : levels_->of_row) row -= line(&effects_->values(own[first + i], 0));
      row = ((row * line(scaling.scale.data())) - line(affine.shift)) * line(affine.factor);
    }
  }
  void read_columns(const std::vector<std::ptrdiff_t>& rows, const Indices& columns, Affine affine,
                    const Vector& multipliers, Block& out) const override {
    if (x_->columns() == 0) return;
    const Vector scales = picked(effects_->scaling.scale, columns);
    x_->read_columns(
        rows, columns,
        {picked(effects_->scaling.shift, columns).data(), picked(factors_, columns).data()},
        Vector(rows.size(), 1), out);
    const int count = length(columns);
    const auto line = [count](auto* values) { return Eigen::ArrayXd::Map(values, count); };
    const bool are_adjacent = is_run(columns);
    for (const Indices& own : levels_->of_row) {
      for (int i = 0; i < length(rows); ++i) {
        const double* effects = &effects_->values(own[rows[i]], 0);
        if (are_adjacent) line(out[i]) -= line(effects + columns[0]);
        for (int j = 0; j < count && !are_adjacent; ++j) out[i][j] -= effects[columns[j]];
      }
    }
    for (int i = 0; i < length(rows); ++i)
      line(out[i]) = ((line(out[i]) * line(scales.data())) - line(affine.shift)) *
                     line(affine.factor) * multipliers[i];
  }
  void read_lines(const int* rows, int count, const Indices& columns, double* out,
                  std::ptrdiff_t stride) const override {
    for (const int column : columns) {
      for (int i = 0; i < count; ++i) out[i] = value(rows[i], column);
      out += stride;
    }
  }

 private:
  std::shared_ptr<const Storage> x_;
  std::shared_ptr<const Levels> levels_;
  std::shared_ptr<const Absorption::Effects> effects_;
  Vector factors_;
};

// Sets each level's weighted sums of some columns, less any effects, and returns their norms.
Levels::Line sum_by_level(const Rows& rows, const Indices& columns, const Scaling& scaling,
                          const Levels& levels, const Levels::Table* effects, Levels::Table& sums,
                          Monitor& monitor) {
  sums.setZero(levels.count(), kAbsorbedColumns);
  Levels::Line squares = Levels::Line::Zero();
  Block block(kAbsorbedRows, kAbsorbedColumns);
  std::vector<std::ptrdiff_t> some;
  const Vector ones(kAbsorbedRows, 1);
  const double unit = 1 / rows.mean_weight();
  for (std::ptrdiff_t next = 0; next < rows.count();) {
    monitor.throw_if_cancelled();
    for (some.clear(); next < rows.count() && length(some) < kAbsorbedRows; ++next) {
      if (rows.weight(next) > 0) some.push_back(next);
    }
    rows.gather(some, columns, scaling, ones, block);
    for (int f = 0; f < length(levels.of_row) && effects != nullptr; ++f) {
      const int* own = levels.of_row[f].data();
      for (int i = 0; i < length(some); ++i)
        Levels::Line::Map(block[i]) -= effects->row(own[some[i]]).array();
    }
    for (int i = 0; i < length(some); ++i) {
      const Levels::Line values = Levels::Line::Map(block[i]);
      squares += values * (Levels::Line::Map(block[i]) *= rows.weight(some[i]) * unit);
    }
    for (const Indices& own : levels.of_row) {
      for (int i = 0; i < length(some); ++i)
        sums.row(own[some[i]]).array() += Levels::Line::Map(block[i]);
    }
  }
  return squares.sqrt();
}

}  // namespace

Absorption::Absorption(const Rows& rows, const std::vector<const int*>& factors, Monitor& monitor)
    : levels_(std::make_shared<Levels>(rows, factors, monitor)),
      effects_(std::make_shared<Effects>()),
      between_(rows.columns() + 1),
      removed_(between_),
      rows_(rows) {
  const int columns = rows.columns() + 1;
  require_memory(2.0 * levels_->count() * columns, "absorb has too many levels for these columns");
  *effects_ = {levels_->stored, rows.guess_scaling(true), RowMatrix(levels_->count(), columns)};
  sums_.resize(levels_->count(), columns);
  parallel_for(monitor, (columns + kAbsorbedColumns - 1) / kAbsorbedColumns, [&](int batch, int) {
    const int first = batch * kAbsorbedColumns;
    fit(rows, index_range(first, std::min(columns, first + kAbsorbedColumns)), monitor);
  });
  monitor.throw_if_cancelled();
  const auto x = std::make_shared<LessEffects>(rows.x(), levels_, effects_);
  response_.resize(rows.count());
  for (int row = 0; row < rows.count(); ++row)
    response_[row] = x->left_of(rows.response(row), row, rows.columns());
  rows_ = rows.with(x, response_.data());
}

// The second round takes off what rounding left in the first.
void Absorption::fit(const Rows& rows, const Indices& columns, Monitor& monitor) {
  Scaling& scaling = effects_->scaling;
  Levels::Table sums;
  Levels::Line norms;
  gather_safely(rows, columns, scaling, [&] {
    norms = sum_by_level(rows, columns, scaling, *levels_, nullptr, sums, monitor);
    return Eigen::RowVectorXd(norms);
  });
  Levels::Table effects = levels_->solve(sums, norms, monitor);
  Levels::Table rest;
  sum_by_level(rows, columns, scaling, *levels_, &effects, rest, monitor);
  effects += levels_->solve(std::move(rest), norms, monitor);
  sums_.middleCols(columns[0], length(columns)) = sums.leftCols(length(columns));
  effects_->values.middleCols(columns[0], length(columns)) = effects.leftCols(length(columns));
  Levels::Line products = Levels::Line::Zero();
  Levels::Line totals = products;
  for (int level = 0; level < levels_->count(); ++level) {
    products += effects.row(level).array() * sums.row(level).array();
    if (level < levels_->leading()) totals += sums.row(level).array();
  }
  for (int j = 0; j < length(columns); ++j) {
    between_[columns[j]] =
        std::max(0.0, products[j] - (square(totals[j]) / static_cast<double>(rows.kept())));
    removed_[columns[j]] = std::hypot(
        norms[j] * scaling.scale[columns[j]] * (levels_->is_direct() ? 1 : kIterationSlack),
        scaling.shift[columns[j]] * std::sqrt(static_cast<double>(rows.kept())));
  }
}

RowMatrix Absorption::between(const Indices& columns, const Vector& scales) const {
  if (length(columns) == 1)
    return RowMatrix::Constant(
        1, 1, std::sqrt(between_[columns[0]]) * effects_->scaling.scale[columns[0]] / scales[0]);
  const Block sums = Block::from(sums_(Eigen::all, columns));
  Block products(length(columns), length(columns));
  add_cross_product(products, Block::from(effects_->values(Eigen::all, columns)), sums);
  const Eigen::RowVectorXd totals = sums.matrix().topRows(levels_->leading()).colwise().sum();
  products.matrix() -= totals.transpose().lazyProduct(totals) / static_cast<double>(rows_.kept());
  RowMatrix rows =
      SemidefiniteRoot(products.matrix(), kEpsilon * products.matrix().diagonal().cwiseAbs().sum())
          .rows;
  for (int j = 0; j < length(columns); ++j)
    rows.col(j) *= effects_->scaling.scale[columns[j]] / scales[j];
  return rows;
}

Absorbed Absorption::Effects::stored(const Indices& columns) const {
  const Indices all = joined(columns, {length(scaling.shift) - 1});
  const int leading = *std::max_element(levels.levels.begin(), levels.levels.end());
  Absorbed out = levels;
  out.effects.reserve(values.rows() * all.size());
  for (int level = 0; level < values.rows(); ++level) {
    for (const int column : all)
      out.effects.push_back((values(level, column) * scaling.scale[column]) +
                            (level < leading ? scaling.shift[column] : 0));
  }
  return out;
}

}  // namespace bayesleaps
