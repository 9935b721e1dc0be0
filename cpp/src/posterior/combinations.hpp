#pragma once

#include <cstdint>
#include <vector>

#include "bayesleaps/posterior.hpp"
#include "bayesleaps/results.hpp"
#include "kernels/results.hpp"
#include "posterior/predictors.hpp"
#include "support/block.hpp"
#include "support/common.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

inline constexpr int kTileRows = kernels::kPadding;

// Linear functions of the coefficients: new rows, the intercept, an always column's coefficient.
// With the forced columns projected out, combination i is, in the data's units,
//   origin(i) + unit(i) * (x_i . slopes + e),
// where e is independent of the slopes. Its squared scale is the noise's times the leverage, plus
// the row noise's times the "row leverage": that of a new row's own noise and absorbed levels.
class Combinations {
 public:
  Combinations(int width, std::int64_t count);

  [[nodiscard]] int width() const { return width_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t tile_count() const { return (count_ + kTileRows - 1) / kTileRows; }
  // A tile has the lines of x, then of both leverages, then of the forced columns' part in the
  // mean.
  double* tile(std::int64_t index) { return values_.data() + (index * stride()); }
  [[nodiscard]] kernels::Tiles tiles(std::int64_t first, std::int64_t end) const {
    return {values_.data() + (first * stride()), stride(), static_cast<int>(end - first), width_};
  }
  [[nodiscard]] double x(std::int64_t i, int line) const {
    return values_[(i / kTileRows * stride()) + (std::int64_t{line} * kTileRows) + (i % kTileRows)];
  }
  [[nodiscard]] double leverage(std::int64_t i) const { return x(i, width_); }
  [[nodiscard]] double row_leverage(std::int64_t i) const { return x(i, width_ + 1); }
  [[nodiscard]] double unit(std::int64_t i) const { return units[units.size() == 1 ? 0 : i]; }
  [[nodiscard]] double origin(std::int64_t i) const {
    return shifts[shifts.size() == 1 ? 0 : i] + (unit(i) * x(i, width_ + 2));
  }

  // One for each combination, or one for all.
  std::vector<double> units;
  std::vector<double> shifts;

 private:
  [[nodiscard]] std::ptrdiff_t stride() const { return std::ptrdiff_t{width_ + 3} * kTileRows; }

  int width_;
  std::int64_t count_;
  Buffer values_;
};

// The way from the data's columns to the basis's. Its "slopes" are the coefficients of the basis's
// columns after the forced ones.
class Axes {
 public:
  Axes(const Basis& basis, Predictors predictors, const Absorbed& absorbed);

  [[nodiscard]] int slopes() const { return length(basis_.column) - basis_.forced; }
  // The slope of a column of the data, or -1.
  [[nodiscard]] int slope_of(int column) const;
  [[nodiscard]] int term_of(int slope) const { return basis_.term[basis_.forced + slope]; }
  // The factor that takes a slope to the data's units.
  [[nodiscard]] double unit(int slope) const {
    return basis_.scale.back() / basis_.scale[basis_.forced + slope];
  }

  // A list of the data's columns. Those in neither part have a coefficient of 0 in every model.
  struct Split {
    Indices slope_positions;
    Indices slopes;
    // The intercept and the always columns.
    Indices forced_positions;
    Combinations forced;
    // The combinations' coordinates along the forced columns, one column each. The leverage is the
    // squared norm.
    Block along;
  };
  [[nodiscard]] Split split(const Indices& columns) const;

  [[nodiscard]] Combinations new_rows(const AnyMatrix& x, const PredictOptions& options,
                                      Monitor& monitor) const;

  // Each row less the reference, once for each of a column's coefficients.
  struct Differences {
    Combinations combinations;
    // The distinct sets of terms in which rows differ, and each combination's.
    std::vector<Indices> terms;
    Indices set_of;
  };
  [[nodiscard]] Differences differences(const AnyMatrix& x, const AnyMatrix& reference,
                                        const double* offset, Monitor& monitor) const;

 private:
  // A line for each column of the basis, as X has it. The intercept's means nothing.
  [[nodiscard]] Block lines_of(const AnyMatrix& x, const Indices& rows) const;
  void require_columns(const AnyMatrix& x) const;
  [[nodiscard]] std::int64_t tiles_at_once() const;
  // Takes a tile of scaled values, with its forced lines in `forced`, to the form of Combinations.
  void project(const Block& forced, Block& along, double* tile) const;

  const Basis& basis_;
  Predictors predictors_;
  const Absorbed& absorbed_;
  Indices position_;  // In the basis, of each column of the data.
};

}  // namespace bayesleaps
