#pragma once

// What the families of counts share.

#include "glm/family.hpp"
#include "support/special.hpp"

namespace bayesleaps {

class CountResponse : public Response {
 public:
  explicit CountResponse(GlmRows stored)
      : Response(std::move(stored)), log_y(zeros(padded_rows())) {
    margins.side.assign(rows(), Margins::kFalling);
    for (int i = 0; i < rows(); ++i) {
      if (y[i] == 0) continue;
      margins.side[i] = Margins::kPinned;
      log_y[i] = std::log(y[i]);
      loss_scale += weight[i] * y[i] * (1 + std::abs(log_y[i]));
    }
  }

  [[nodiscard]] Vector intercept_guess() const override {
    const double highest = *std::max_element(offset.begin(), offset.begin() + rows());
    double events = 0;
    double exposure = 0;
    for (int i = 0; i < rows(); ++i) {
      events += weight[i] * y[i];
      exposure += source.offset.empty() ? weight[i] : weight[i] * std::exp(offset[i] - highest);
    }
    return {std::log(events / exposure) - highest};
  }

  Buffer log_y;  // 0 for a count of 0.
};

inline void require_some_counts(const Cases& cases) {
  require_counts(cases.values.y, "For rates, pass the counts with offset=log(exposure)");
  require_events(cases.values.y, cases.values.weight);
}

// Throws unless it is a count.
inline double log_factorial(double count) {
  require(count >= 0 && count == std::floor(count) && count < kInfinity,
          "y must hold whole counts, none negative");
  return log_gamma(count + 1);
}

}  // namespace bayesleaps
