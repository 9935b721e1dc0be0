#include "bayesleaps/problem.hpp"

#include <utility>

#include "data/reduce.hpp"
#include "glm/regression.hpp"
#include "linear/regression.hpp"

namespace bayesleaps {

Problem::Problem(const Data& data, const Terms& terms, const RunOptions& options) {
  Monitor monitor(options);
  regression_ = std::make_shared<LinearRegression>(reduce(Rows(data), terms, monitor));
}

Problem::Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options) {
  Monitor monitor(options);
  regression_ = std::make_shared<GlmRegression>(Rows(data), glm, terms, monitor);
}

bool Problem::borrows_data() const { return regression_->reduction().borrows_data(); }

ProblemBuilder::ProblemBuilder(int columns, const Terms& terms)
    : factor_(std::make_shared<TallFactor>(columns, terms)) {}

void ProblemBuilder::add(const Data& chunk, const RunOptions& options) {
  Monitor monitor(options);
  auto grown = std::make_shared<TallFactor>(*factor_);
  grown->add(Rows(chunk), monitor);
  factor_ = std::move(grown);
}

Problem ProblemBuilder::build(const RunOptions& options) const {
  Monitor monitor(options);
  return Problem(std::make_shared<LinearRegression>(reduce(*factor_, monitor)));
}

}  // namespace bayesleaps
