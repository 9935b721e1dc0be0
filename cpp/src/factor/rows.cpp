#include "factor/rows.hpp"

namespace bayesleaps {
namespace {

constexpr int kFrameRows = 32;

}  // namespace

Rows::Rows(const Data& data) : data_(data) {
  const MatrixView& x = data.x;
  require(x.rows >= 0 && x.columns >= 0 && x.columns < std::numeric_limits<int>::max() / 2,
          "X has an impossible shape");
  require(x.rows == 0 || (data.y != nullptr && (x.data != nullptr || x.columns == 0)),
          "X or y is a null pointer");
  if (data.weights == nullptr) {
    kept_ = x.rows;
    mean_weight_ = 1;
    return;
  }
  double largest = 0;
  for (std::ptrdiff_t row = 0; row < x.rows; ++row) {
    require(weight(row) >= 0 && weight(row) < kInfinity, "weights must be finite and not negative");
    largest = std::max(largest, weight(row));
    kept_ += weight(row) > 0 ? 1 : 0;
  }
  if (kept_ == 0) return;
  for (std::ptrdiff_t row = 0; row < x.rows; ++row) mean_weight_ += weight(row) / largest;
  mean_weight_ = mean_weight_ / static_cast<double>(kept_) * largest;
}

std::vector<std::ptrdiff_t> Rows::kept_rows() const {
  std::vector<std::ptrdiff_t> rows;
  for (std::ptrdiff_t row = 0; row < data_.x.rows; ++row) {
    if (weight(row) > 0) rows.push_back(row);
  }
  return rows;
}

std::vector<std::ptrdiff_t> Rows::typical_rows() const {
  const std::ptrdiff_t count = std::min<std::ptrdiff_t>(kFrameRows, kept_);
  const double gap = static_cast<double>(kept_) / static_cast<double>(count);
  std::vector<std::ptrdiff_t> rows;
  std::ptrdiff_t row = -1;
  double passed = 0;
  for (int i = 0; i < count; ++i) {
    const double position = (i + 0.5) * gap;
    if (data_.weights == nullptr) row = static_cast<std::ptrdiff_t>(position);
    while (data_.weights != nullptr && passed < position) passed += weight(++row) / mean_weight_;
    rows.push_back(row);
  }
  return rows;
}

Rows::Frame Rows::guess_frame(bool centre) const {
  const int columns = static_cast<int>(data_.x.columns) + 1;
  const std::vector<std::ptrdiff_t> rows = typical_rows();
  const double share = centre ? 1.0 / length(rows) : 0;
  Frame frame{std::vector<double>(columns), std::vector<double>(columns)};
  for (int column = 0; column < columns; ++column) {
    double mean = 0;
    double largest = 0;
    for (int i = 0; i < length(rows); ++i) {
      mean += share * value(rows[i], column);
      largest = std::max(largest, std::abs(value(rows[i], column)));
    }
    frame.shift[column] = mean;
    frame.scale[column] = power_of_two_near(largest);
  }
  return frame;
}

double Rows::reach(int column, double shift) const {
  double largest = 0;
  for (std::ptrdiff_t row = 0; row < data_.x.rows; ++row) {
    if (weight(row) == 0) continue;
    const double x = value(row, column);
    if (!(std::abs(x) <= 1e300)) {
      const bool response = column == data_.x.columns;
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
