#pragma once

#include <cstddef>
#include <vector>

#include "bayesleaps/data.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// Checked access to the user's rows. Column x.columns is the response.
class Rows {
 public:
  explicit Rows(const Data& data);

  [[nodiscard]] const Data& data() const { return data_; }
  // How many have positive weight, and the mean of their weights.
  [[nodiscard]] std::ptrdiff_t kept() const { return kept_; }
  [[nodiscard]] double mean_weight() const { return mean_weight_; }
  [[nodiscard]] double weight(std::ptrdiff_t row) const {
    return data_.weights == nullptr ? 1 : data_.weights[row];
  }
  [[nodiscard]] double value(std::ptrdiff_t row, int column) const {
    return column == data_.x.columns ? data_.y[row] : data_.x(row, column);
  }
  [[nodiscard]] std::vector<std::ptrdiff_t> kept_rows() const;

  // Shifting by a value near the mean is exact where it matters, when the mean dwarfs the spread.
  // Scaling by a power of two is exact, and keeps squares in range.
  struct Frame {
    std::vector<double> shift;
    std::vector<double> scale;
  };
  [[nodiscard]] Frame guess_frame(bool centre) const;
  // The largest distance of a column from `shift`. Throws if the column is not finite.
  [[nodiscard]] double reach(int column, double shift) const;

 private:
  // A few rows, evenly spread by weight. A heavy row comes up several times.
  [[nodiscard]] std::vector<std::ptrdiff_t> typical_rows() const;

  Data data_;
  std::ptrdiff_t kept_ = 0;
  double mean_weight_ = 0;
};

// Whether the squares that went into a norm were far from overflow and underflow.
inline bool in_safe_range(double norm) { return norm > 1e-50 && norm < 1e50; }

inline double power_of_two_near(double x) {
  return x > 0 && x < kInfinity ? std::ldexp(1.0, std::max(std::ilogb(x), -1000)) : 1;
}

}  // namespace bayesleaps
