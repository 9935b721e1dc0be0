#include "bayesleaps/problem.hpp"

#include <utility>

#include "clusters/regression.hpp"
#include "data/reduce.hpp"
#include "glm/regression.hpp"
#include "linear/regression.hpp"

namespace bayesleaps {
namespace {

bool has_clusters(const Data& data) { return data.cluster != nullptr || !data.equal_variance; }

}  // namespace

Problem::Problem(const Data& data, const Terms& terms, const RunOptions& options) {
  Monitor monitor(options);
  const Rows given(data);
  std::optional<Absorption> absorption;
  if (!data.absorb.empty()) absorption.emplace(given, data.absorb, monitor);
  regression_ = std::make_shared<LinearRegression>(absorption ? reduce(*absorption, terms, monitor)
                                                              : reduce(given, terms, monitor));
  if (has_clusters(data))
    regression_ = clustered(regression_, absorption ? absorption->rows() : given, data.cluster,
                            absorption ? &absorption->levels() : nullptr, monitor);
}

Problem::Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options) {
  Monitor monitor(options);
  require(data.absorb.empty(), "absorb applies only to linear models. Put the factor in always");
  const Rows rows(data);
  const auto plain = std::make_shared<const GlmRegression>(rows, glm, terms, monitor);
  regression_ = has_clusters(data) ? clustered(plain, rows, data.cluster, monitor) : plain;
}

bool Problem::borrows_data() const { return regression_->reduction().borrows_data(); }

ProblemBuilder::ProblemBuilder(int columns, const Terms& terms)
    : factor_(std::make_shared<TallFactor>(columns, terms)) {}

void ProblemBuilder::add(const Data& chunk, const RunOptions& options) {
  Monitor monitor(options);
  require(!has_clusters(chunk) && chunk.absorb.empty(),
          "clusters and absorbed factors need all the rows at once, not chunks");
  auto grown = std::make_shared<TallFactor>(*factor_);
  grown->add(Rows(chunk), monitor);
  factor_ = std::move(grown);
}

Problem ProblemBuilder::build(const RunOptions& options) const {
  Monitor monitor(options);
  return Problem(std::make_shared<LinearRegression>(reduce(*factor_, monitor)));
}

}  // namespace bayesleaps
