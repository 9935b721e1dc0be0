#pragma once

#include "bayesleaps/posterior.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// The absorbed levels of some new rows.
class NewLevels {
 public:
  // Throws unless the fit determines each row's effects.
  NewLevels(const Absorbed& absorbed, const std::vector<const int*>& codes, std::ptrdiff_t rows);

  // In the data's units, for a column of the basis or its y.
  [[nodiscard]] double effect(std::ptrdiff_t row, int column) const {
    double total = 0;
    for (const Indices& own : of_row_) total += absorbed_.effects[(own[row] * width_) + column];
    return total;
  }
  // The variance of that, as a multiple of the noise's.
  [[nodiscard]] double leverage(std::ptrdiff_t row) const {
    return leverage_.empty() ? 0 : leverage_[row];
  }

 private:
  void find_leverages();

  const Absorbed& absorbed_;
  std::size_t width_ = 0;
  std::vector<Indices> of_row_;  // As in Levels.
  Vector leverage_;
};

}  // namespace bayesleaps
