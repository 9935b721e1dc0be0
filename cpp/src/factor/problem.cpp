#include "bayesleaps/problem.hpp"

#include <functional>
#include <utility>

#include "factor/reduction.hpp"
#include "factor/tall_factor.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Past this the factor costs more than the products with X that a search would make.
constexpr int kMostFactoredColumns = 2000;
// A factor this small is the quickest form even for fewer rows than columns.
constexpr int kAlwaysFactoredColumns = 64;
// A term with a share s of the columns costs s^2 of the whole factor each time that it is read from
// X. With half of the columns in so few terms, the factor is repaid within some thirty models.
constexpr int kFewTerms = 8;
constexpr const char* kNoRows = "there are no rows (with positive weight) to fit";

bool is_worth_factoring(const TermGraph& graph, std::int64_t rows) {
  const int columns = length(graph.term_of_column);
  const int optional = columns - length(graph.forced_columns);
  if (optional <= kAlwaysFactoredColumns) return true;
  if (optional >= rows) return false;
  if (optional <= kMostFactoredColumns) return true;
  Indices widths;
  for (const Indices& own : graph.columns) widths.push_back(length(own));
  const auto few = widths.begin() + std::min(kFewTerms, length(widths));
  std::partial_sort(widths.begin(), few, widths.end(), std::greater<>());
  return columns <= TallFactor::kMostColumns &&
         2 * std::accumulate(widths.begin(), few, 0) >= optional;
}

std::shared_ptr<const Reduction> reduce(const TallFactor& tall, TermGraph graph, Monitor& monitor,
                                        bool has_response = true) {
  require(tall.rows() > 0, kNoRows);
  Projection projection = project_tall(tall, graph.forced_columns, monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor,
                                     has_response);
}

std::shared_ptr<const Reduction> reduce(const Data& data, const Terms& terms, Monitor& monitor,
                                        bool has_response) {
  const Rows rows(data);
  require(rows.kept() > 0, kNoRows);
  const int columns = static_cast<int>(data.x.columns);
  TermGraph graph(terms, columns);
  require(length(graph.forced_columns) <= 20'000, "always takes at most 20,000 columns");
  if (is_worth_factoring(graph, rows.kept())) {
    TallFactor tall(columns, terms);
    tall.add(rows, monitor);
    return reduce(tall, std::move(graph), monitor, has_response);
  }
  Projection projection = project_wide(rows, graph.forced_columns, terms.fit_intercept, monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor,
                                     has_response);
}

}  // namespace

std::shared_ptr<const Reduction> reduce_columns(const MatrixView& x, const double* weights,
                                                const Terms& terms, Monitor& monitor) {
  const Vector nothing(x.rows);
  return reduce({x, nothing.data(), weights}, terms, monitor, false);
}

Problem::Problem(const Data& data, const Terms& terms, const RunOptions& options) {
  Monitor monitor(options);
  reduction_ = reduce(data, terms, monitor, true);
}

Problem::Problem(std::shared_ptr<const Reduction> reduction) : reduction_(std::move(reduction)) {}

bool Problem::borrows_data() const { return reduction_->borrows_data(); }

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
  require(factor_->rows() > 0, kNoRows);
  return Problem(
      reduce(*factor_, TermGraph(factor_->terms(), length(factor_->frame().shift) - 1), monitor));
}

}  // namespace bayesleaps
