#include "data/subset_factor.hpp"

namespace bayesleaps {
namespace {

// Within these, products of a few squared strengths stay far from underflow and overflow.
constexpr double kLeastStrength = 1e-40;
constexpr double kMostStrength = 1e40;

}  // namespace

Ridge::Ridge(const Regressors& regressors, double strength, double data_rows) {
  if (strength == 0) return;
  require(strength > kLeastStrength && strength < kMostStrength,
          "scale is too far from the noise to compute with");
  // Slopes are standardised before the always columns are projected out.
  const RowMatrix restored = regressors.lost_spread();
  const double unit = strength / std::sqrt(data_rows);
  start_.push_back(0);
  Block rows;
  Triangle triangle;
  for (int term = 0; term < regressors.terms(); ++term) {
    const int first = regressors.first[term];
    const int width = regressors.width(term);
    if (width == 1) {
      values_.push_back(unit * std::sqrt(1 + restored.col(first).squaredNorm()));
      start_.push_back(values_.size());
      continue;
    }
    regressors.gather(index_range(first, first + width), rows, static_cast<int>(restored.rows()));
    rows.matrix().bottomRows(restored.rows()) = restored.middleCols(first, width);
    triangle.factor(rows);
    for (int j = 0; j < width; ++j) {
      for (int i = 0; i <= j; ++i) values_.push_back(unit * triangle[i][j]);
      start_.push_back(values_.size());
    }
  }
}

const Ridge& Ridge::none() {
  static const auto* const empty = new Ridge;  // Outlives threads that run on at exit.
  return *empty;
}

double Ridge::product(int column, int other) const {
  if (!active()) return 0;
  const int first = std::min(column, other);
  const double* values = values_.data();
  return std::inner_product(values + start_[first], values + start_[first + 1],
                            values + start_[std::max(column, other)], 0.0);
}

void Ridge::stack(const Indices& columns, int count, Block& out, int first_row) const {
  assert(first_row + rows(count) <= out.rows());
  for (int j = 0; j < rows(count); ++j) {
    const std::size_t start = start_[columns[j]];
    const int height = static_cast<int>(start_[columns[j] + 1] - start);
    assert(height <= j + 1);
    for (int i = 0; i < height; ++i) out[first_row + j + 1 - height + i][j] = values_[start + i];
  }
}

void SubsetFactor::compute(const Indices& terms, Monitor* monitor) {
  regressors_->list_columns(terms, columns_);
  columns_.push_back(regressors_->response());
  regressors_->gather(columns_, rows_, ridge_->rows(size()));
  ridge_->stack(columns_, size(), rows_, regressors_->rows());
  // All of a square factor's columns, in their order, are a factor already.
  if (rows_.rows() == rows_.columns() && rows_.matrix().isUpperTriangular(0)) {
    triangle_.reset(rows_.columns());
    triangle_.matrix() = rows_.matrix();
  } else {
    triangle_.factor(rows_, monitor);
  }
}

SubsetFactor& SubsetFactor::without_ridge(const Indices& terms, SubsetFactor& spare,
                                          Monitor* monitor) {
  assert(!spare.ridge_->active());
  if (!ridge_->active()) return *this;
  spare.compute(terms, monitor);
  return spare;
}

double SubsetFactor::log_determinant(int end) const {
  assert(end <= size());
  double total = 0;
  for (int j = 0; j < end && ridge_->active(); ++j) {
    total += 2 * std::log(std::abs(ridge_->stretch(columns_[j], triangle_[j][j])));
  }
  return total;
}

}  // namespace bayesleaps
