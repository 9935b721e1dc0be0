#pragma once

#include <optional>

#include "search/g_prior.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// What an information criterion takes off the maximised log likelihood for a model's optional
// columns.
class Price {
 public:
  // Absent unless the evidence is a criterion. Every model has `parameters` beside its slopes.
  static std::optional<Price> named(const Evidence& evidence, double n, double parameters) {
    if (is_named(evidence, "aic")) return Price(1);
    if (is_named(evidence, "bic")) {
      require(n >= 1,
              "BIC needs at least one case or event, and weights are frequencies in this family");
      return Price(std::log(n) / 2);
    }
    if (!is_named(evidence, "aicc")) return std::nullopt;
    require(n > parameters + 1,
            "AICc needs at least two more rows (or cases, or events) than the model with no "
            "optional term has parameters");
    return Price(1, n, parameters);
  }

  [[nodiscard]] double of(int columns) const {
    return (each_ * columns) + (n_ < kInfinity ? correction(columns) - correction(0) : 0);
  }
  [[nodiscard]] double most_columns() const { return std::ceil(n_ - parameters_ - 2); }

 private:
  explicit Price(double each, double n = kInfinity, double parameters = 0)
      : each_(each), n_(n), parameters_(parameters) {}

  // Hurvich and Tsai's (1989). It stays finite past the largest model, for tables that look there.
  [[nodiscard]] double correction(int columns) const {
    const double all = parameters_ + std::min<double>(columns, most_columns());
    return all * (all + 1) / (n_ - all - 1);
  }

  double each_;
  double n_;  // Infinite for no correction.
  double parameters_;
};

}  // namespace bayesleaps
