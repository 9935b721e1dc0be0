#pragma once

namespace bayesleaps {

// RSS ratios are clamped here, far below anything that rounding leaves of an exact fit.
inline constexpr double kLeastRss = 1e-40;

struct Sample {
  double rows;           // n
  double forced;         // As Basis::fixed.
  double columns;        // p: the optional ones.
  double response_norm;  // The root of the RSS of the model with no optional term.

  [[nodiscard]] double freedom() const { return rows - forced; }
};

}  // namespace bayesleaps
