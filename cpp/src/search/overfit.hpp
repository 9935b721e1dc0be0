#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "support/common.hpp"

namespace bayesleaps {

// BIC, AIC and all else that rests on the maximised likelihood favour models that fit pure noise
// once the columns near the degrees of freedom.
class OverfitGuard {
 public:
  // `remedy` ends the error messages. Throws if there are too many candidate columns.
  OverfitGuard(bool active, int columns, double freedom, std::string remedy)
      : active_(active), freedom_(freedom), remedy_(std::move(remedy)) {
    if (active && columns > 0 && columns >= freedom - 1) {
      refuse("there are " + std::to_string(columns) + " candidate columns for ");
    }
  }

  void check_best(int columns) const {
    if (active_ && 2 * columns > freedom_) {
      refuse("the best model has " + std::to_string(columns) + " columns, more than half of the ");
    }
  }

 private:
  [[noreturn]] void refuse(const std::string& cause) const {
    throw InputError(
        cause + std::to_string(static_cast<std::int64_t>(freedom_)) +
        " degrees of freedom. BIC, AIC and their like then favour models that fit pure noise. " +
        remedy_);
  }

  bool active_;
  double freedom_;
  std::string remedy_;
};

}  // namespace bayesleaps
