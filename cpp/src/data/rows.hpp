#pragma once

#include <cstddef>
#include <vector>

#include "data/storage.hpp"

namespace bayesleaps {

// Shifting by a value near the mean is exact where it matters, when the mean dwarfs the spread.
// Scaling by a power of two is exact, and keeps squares in range.
struct Scaling {
  std::vector<double> shift;
  std::vector<double> scale;
};

inline constexpr const char* kNoRows = "there are no rows (with positive weight) to fit";

// The user's rows, with checked weights. One more column, numbered columns(), is carried through
// every reduction without a say in it: a linear model's response, or else zeros.
class Rows {
 public:
  explicit Rows(const Data& data);
  // Either pointer may be null.
  Rows(std::shared_ptr<const Storage> x, const double* weights, const double* response);

  [[nodiscard]] const std::shared_ptr<const Storage>& x() const { return x_; }
  [[nodiscard]] std::ptrdiff_t count() const { return count_; }
  [[nodiscard]] int columns() const { return columns_; }
  [[nodiscard]] bool has_weights() const { return weights_ != nullptr; }
  // How many have positive weight, and the mean of their weights.
  [[nodiscard]] std::ptrdiff_t kept() const { return kept_; }
  [[nodiscard]] double mean_weight() const { return mean_weight_; }
  [[nodiscard]] double weight(std::ptrdiff_t row) const {
    return has_weights() ? weights_[row] : 1;
  }
  [[nodiscard]] double response(std::ptrdiff_t row) const {
    return response_ == nullptr ? 0 : response_[row];
  }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const {
    return column == columns_ ? response(row) : x_->value(row, column);
  }
  [[nodiscard]] std::vector<std::ptrdiff_t> kept_rows() const;

  // With these weights, and other values.
  [[nodiscard]] Rows with(std::shared_ptr<const Storage> x, const double* response) const;
  // As Storage::read_columns, where a column may also be the carried one, or ones for -1.
  void gather(const std::vector<std::ptrdiff_t>& rows, const Indices& columns,
              const Scaling& scaling, const Vector& multipliers, Block& out) const;
  // One more than the highest label of a row that is kept. Errors call the labels `name`.
  [[nodiscard]] int count_labels(const int* labels, const std::string& name) const;

  [[nodiscard]] Scaling guess_scaling(bool centre) const;
  // The largest distance of a column from `shift`. Throws if the column is not finite.
  [[nodiscard]] double reach(int column, double shift) const;

 private:
  // A few rows, evenly spread by weight. A heavy row comes up several times.
  [[nodiscard]] std::vector<std::ptrdiff_t> typical_rows() const;

  std::shared_ptr<const Storage> x_;
  std::ptrdiff_t count_;
  int columns_;
  const double* weights_;
  const double* response_;
  std::ptrdiff_t kept_ = 0;
  double mean_weight_ = 0;
};

// Whether the squares that went into a norm were far from overflow and underflow.
inline bool in_safe_range(double norm) { return norm > 1e-50 && norm < 1e50; }

inline double power_of_two_near(double x) {
  return x > 0 && x < kInfinity ? std::ldexp(1.0, std::max(std::ilogb(x), -1000)) : 1;
}

// `gather` reads the columns and returns their norms. It is called again with better scales if
// their squares left the safe range.
template <class Gather>
void gather_safely(const Rows& rows, const Indices& columns, Scaling& scaling,
                   const Gather& gather) {
  const Eigen::RowVectorXd norms = gather();
  bool changed = false;
  for (int j = 0; j < length(columns); ++j) {
    if (in_safe_range(norms[j])) continue;
    const double reach = rows.reach(columns[j], scaling.shift[columns[j]]);
    if (reach > 0) scaling.scale[columns[j]] = power_of_two_near(reach);
    changed = changed || reach > 0;
  }
  if (changed) gather();
}

}  // namespace bayesleaps
