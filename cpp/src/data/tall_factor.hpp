#pragma once

#include <cstdint>

#include "bayesleaps/data.hpp"
#include "data/rows.hpp"
#include "data/triangle.hpp"

namespace bayesleaps {

class Monitor;

// The QR factor of [ones | x | y], built from blocks of rows without a copy of the data. Without
// an intercept the first column is zero.
class TallFactor {
 public:
  static constexpr int kMostColumns = 20'000;

  TallFactor(int columns, Terms terms);

  void add(const Rows& rows, Monitor& monitor);

  [[nodiscard]] const Terms& terms() const { return terms_; }
  [[nodiscard]] std::int64_t rows() const { return rows_; }
  [[nodiscard]] double mean_weight() const { return mean_weight_; }
  [[nodiscard]] const Scaling& scaling() const { return scaling_; }
  // For weights of mean 1.
  [[nodiscard]] RowMatrix factor() const;

 private:
  [[nodiscard]] Triangle reduce(const Rows& rows, Monitor& monitor) const;
  void pack(const Rows& rows, std::ptrdiff_t first, Block& block) const;
  bool rescale_unsafe_columns(const Rows& rows, const Triangle& reduced);
  bool drop_harmful_shifts(const Triangle& whole);

  Terms terms_;
  int columns_;
  std::int64_t rows_ = 0;
  double mean_weight_ = 0;
  double weight_unit_ = 1;
  Scaling scaling_;
  Triangle triangle_;
};

}  // namespace bayesleaps
