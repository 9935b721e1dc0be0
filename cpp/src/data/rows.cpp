#include "data/rows.hpp"

namespace bayesleaps {
namespace {

// Their mean is within a fifth of an SD of the whole one, which is all that a shift needs.
constexpr int kTypicalRows = 32;
// Differences of two such values, times a scale, stay finite.
constexpr double kLargestValue = 1e300;

}  // namespace

Rows::Rows(const Data& data)
    : Rows((data.matrix ? *data.matrix : AnyMatrix(data.x)).storage(), data.weights, data.y) {
  require(count_ == 0 || data.y != nullptr, "X or y is a null pointer");
}

Rows::Rows(std::shared_ptr<const Storage> x, const double* weights, const double* response)
    : x_(std::move(x)),
      count_(x_->rows()),
      columns_(x_->columns()),
      weights_(weights),
      response_(response) {
  if (!has_weights()) {
    kept_ = count_;
    mean_weight_ = 1;
    return;
  }
  double largest = 0;
  for (std::ptrdiff_t row = 0; row < count_; ++row) {
    require(weight(row) >= 0 && weight(row) < kInfinity, "weights must be finite and not negative");
    largest = std::max(largest, weight(row));
    kept_ += weight(row) > 0 ? 1 : 0;
  }
  if (kept_ == 0) return;
  for (std::ptrdiff_t row = 0; row < count_; ++row) mean_weight_ += weight(row) / largest;
  mean_weight_ = mean_weight_ / static_cast<double>(kept_) * largest;
}

std::vector<std::ptrdiff_t> Rows::kept_rows() const {
  std::vector<std::ptrdiff_t> rows;
  for (std::ptrdiff_t row = 0; row < count_; ++row) {
    if (weight(row) > 0) rows.push_back(row);
  }
  return rows;
}

Rows Rows::with(std::shared_ptr<const Storage> x, const double* response) const {
  Rows out = *this;
  out.x_ = std::move(x);
  out.response_ = response;
  return out;
}

void Rows::gather(const std::vector<std::ptrdiff_t>& rows, const Indices& columns,
                  const Scaling& scaling, const Vector& multipliers, Block& out) const {
  // Places that X does not supply are filled with any column at first, unless they come last.
  Indices stored;
  Vector shifts;
  Vector factors;
  for (const int column : columns) {
    stored.push_back(column < 0 || column == columns_ ? 0 : column);
    shifts.push_back(column < 0 ? 0 : scaling.shift[column]);
    factors.push_back(column < 0 ? 1 : 1 / scaling.scale[column]);
  }
  for (int j = length(columns) - 1; j >= 0 && stored[j] != columns[j]; --j) stored.pop_back();
  if (!stored.empty() && columns_ > 0)
    x_->read_columns(rows, stored, {shifts.data(), factors.data()}, multipliers, out);
  for (int j = 0; j < length(columns); ++j) {
    if (columns[j] >= 0 && columns[j] < columns_) continue;
    for (int i = 0; i < length(rows); ++i)
      out[i][j] =
          (columns[j] < 0 ? 1 : response(rows[i]) - shifts[j]) * factors[j] * multipliers[i];
  }
}

int Rows::count_labels(const int* labels, const std::string& name) const {
  if (count_ >= std::numeric_limits<int>::max() / 4)
    throw InputError(name + " takes at most 500 million rows");
  if (labels == nullptr) throw InputError(name + " has a null pointer");
  int count = 0;
  for (int row = 0; row < count_; ++row) {
    if (weight(row) == 0) continue;
    if (labels[row] < 0 || labels[row] >= count_)
      throw InputError(name + " must number its labels from 0, and below the number of rows");
    count = std::max(count, labels[row] + 1);
  }
  return count;
}

std::vector<std::ptrdiff_t> Rows::typical_rows() const {
  const std::ptrdiff_t count = std::min<std::ptrdiff_t>(kTypicalRows, kept_);
  const double gap = static_cast<double>(kept_) / static_cast<double>(count);
  std::vector<std::ptrdiff_t> rows;
  std::ptrdiff_t row = -1;
  double passed = 0;
  for (int i = 0; i < count; ++i) {
    const double position = (i + 0.5) * gap;
    if (!has_weights()) row = static_cast<std::ptrdiff_t>(position);
    while (has_weights() && passed < position) passed += weight(++row) / mean_weight_;
    rows.push_back(row);
  }
  return rows;
}

Scaling Rows::guess_scaling(bool centre) const {
  const int columns = columns_ + 1;
  const std::vector<std::ptrdiff_t> rows = typical_rows();
  const double share = centre ? 1.0 / length(rows) : 0;
  Scaling scaling{std::vector<double>(columns), std::vector<double>(columns)};
  for (int column = 0; column < columns; ++column) {
    double mean = 0;
    double largest = 0;
    for (int i = 0; i < length(rows); ++i) {
      const double x = value(rows[i], column);
      mean += share * x;
      largest = std::max(largest, std::abs(x));
    }
    scaling.shift[column] = mean;
    scaling.scale[column] = power_of_two_near(largest);
  }
  return scaling;
}

double Rows::reach(int column, double shift) const {
  double largest = 0;
  for (std::ptrdiff_t row = 0; row < count_; ++row) {
    if (weight(row) == 0) continue;
    const double x = value(row, column);
    if (!(std::abs(x) <= kLargestValue)) {
      const bool response = column == columns_;
      if (std::isfinite(x)) {
        if (response) throw InputError("y has values beyond 1e300; rescale it");
        throw InputError("column {} of X has values beyond 1e300; rescale it", {column});
      }
      if (response) throw NonFiniteError("y has a NaN or an infinity");
      throw NonFiniteError("column {} of X has a NaN or an infinity", {column});
    }
    largest = std::max(largest, std::abs(x - shift));
  }
  return largest;
}

}  // namespace bayesleaps
