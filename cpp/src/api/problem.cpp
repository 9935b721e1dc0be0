#include "bayesleaps/problem.hpp"

#include <utility>

#include "bayesleaps/results.hpp"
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

Problem::Problem(const CrossProducts& products, double unit, const Terms& terms,
                 const RunOptions& options) {
  Monitor monitor(options);
  regression_ =
      std::make_shared<LinearRegression>(reduce(products, terms, unit, adjustment_, monitor));
}

Problem Problem::of_products(const CrossProducts& products, const Terms& terms,
                             const RunOptions& options) {
  return {products, 1, terms, options};
}

Problem Problem::of_statistics(const MatrixView& correlation, const double* t, std::int64_t rows,
                               const Terms& terms, const RunOptions& options) {
  constexpr double kMostRounding = 1e-3;
  require(rows > 2, "a t statistic needs three rows or more");
  require(correlation.rows == correlation.columns && correlation.rows >= 0,
          "the matrix must be square");
  require(correlation.rows == 0 || (correlation.data != nullptr && t != nullptr),
          "the statistics are a null pointer");
  Vector with_y;
  for (int j = 0; j < correlation.rows; ++j) {
    if (std::abs(correlation(j, j) - 1) > kMostRounding)
      throw InputError(
          "the column {} has no 1 on the diagonal, so this is no matrix of correlations", {j});
    with_y.push_back(t[j] / std::hypot(t[j], std::sqrt(static_cast<double>(rows - 2))));
  }
  return {{correlation, with_y.data(), 1, rows},
          std::sqrt(static_cast<double>(rows - 1)),
          terms,
          options};
}

StoredProblem Problem::stored() const {
  require(!borrows_data(), "a problem that reads X in place cannot be stored without it");
  const Reduction& reduction = regression_->reduction();
  StoredProblem out;
  Posterior& data = out.data;
  data.exact = true;
  data.inclusion.resize(reduction.graph.all_terms);
  data.models = {{0, 0}, {}, {0}, {0}, {1}, 1};
  regression_->add_data(index_range(0, reduction.regressors.terms()), data);
  out.rows = static_cast<std::int64_t>(reduction.sample.rows);
  out.response_magnitude = reduction.magnitudes.back();
  regression_->store(out);
  return out;
}

Problem Problem::restored(const StoredProblem& stored, const Terms& terms,
                          const RunOptions& options) {
  const Posterior& data = stored.data;
  validate(data);
  require(!data.basis.factor.empty(), "the stored problem is damaged: it has no data");
  Monitor monitor(options);
  auto reduction =
      std::make_shared<Reduction>(TermGraph(terms, data.basis.data_columns), data.basis,
                                  stored.response_magnitude, stored.rows, monitor);
  reduction->restore(data);
  std::shared_ptr<const Regression> plain;
  if (data.glm.active()) {
    plain = std::make_shared<GlmRegression>(std::move(reduction), stored, monitor);
  } else {
    plain = std::make_shared<LinearRegression>(std::move(reduction));
  }
  return Problem(data.clusters.active() ? clustered(plain, data, monitor) : plain);
}

bool Problem::borrows_data() const { return regression_->borrows_data(); }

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
