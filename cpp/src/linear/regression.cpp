#include "linear/regression.hpp"

#include <utility>

#include "data/message.hpp"
#include "linear/engine.hpp"

namespace bayesleaps {
namespace {

void check_response(const Reduction& data) {
  const Sample& sample = data.sample;
  if (sample.freedom() <= 0) {
    throw InputError("too few rows: " + std::to_string(static_cast<std::int64_t>(sample.rows)) +
                     " leave no degree of freedom beside the " +
                     (data.absorbs() ? "absorbed levels" : "intercept") +
                     " and the always columns");
  }
  if (!vanishes(data.magnitudes.back())) return;
  require(
      !data.absorbs(),
      "the absorbed levels and any always columns fit y exactly, so there is nothing to explain");
  Indices always = data.forced_columns();
  erase_where(always, [](int column) { return column < 0; });
  const auto along_forced = data.regressors.forced_part.col(data.regressors.response());
  const double shift = data.scaling().shift.back() / data.scaling().scale.back();
  const double size = along_forced.norm() + (std::abs(shift) * std::sqrt(sample.rows));
  if (along_forced.tail(length(always)).norm() <= kDependenceTolerance * size) {
    throw InputError(data.regressors.has_intercept
                         ? "y is constant, so there is nothing to explain"
                         : "y is all zero, so there is nothing to explain");
  }
  throw InputError(
      "y is an exact combination of the always columns {}; remove the one that leaks it", always);
}

}  // namespace

LinearRegression::LinearRegression(std::shared_ptr<const Reduction> reduction)
    : reduction_(std::move(reduction)) {
  check_response(*reduction_);
}

LinearRegression::LinearRegression(const std::string& message)
    : reduction_(reduction_from_message(message)) {}

std::unique_ptr<const Engine> LinearRegression::make_engine(const SearchOptions& options) const {
  return make_linear_engine(*reduction_, options);
}

std::string LinearRegression::to_message() const { return reduction_to_message(*reduction_); }

}  // namespace bayesleaps
