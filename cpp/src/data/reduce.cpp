#include "data/reduce.hpp"

#include <utility>

#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// A factor this small is the quickest form even for fewer rows than columns.
constexpr int kAlwaysFactoredColumns = 64;
// A term with a share s of the columns costs s^2 of the whole factor each time that it is read from
// X. With half of the columns in so few terms, the factor is repaid within some thirty models.
constexpr int kFewTerms = 8;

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

Projection project(const Rows& rows, const Terms& terms, const TermGraph& graph, Vector removed,
                   Monitor& monitor) {
  require(length(graph.forced_columns) <= TallFactor::kMostColumns,
          "always takes at most 20,000 columns");
  if (!is_worth_factoring(graph, rows.kept()))
    return project_wide(rows, graph.forced_columns, terms.fit_intercept, std::move(removed),
                        monitor);
  TallFactor tall(rows.columns(), terms);
  tall.add(rows, monitor);
  return project_tall(tall, graph.forced_columns, std::move(removed), monitor);
}

}  // namespace

std::shared_ptr<const Reduction> reduce(const Rows& rows, const Terms& terms, Monitor& monitor) {
  require(rows.kept() > 0, kNoRows);
  TermGraph graph(terms, rows.columns());
  Projection projection = project(rows, terms, graph, {}, monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor);
}

std::shared_ptr<const Reduction> reduce(const Absorption& absorption, Terms terms,
                                        Monitor& monitor) {
  terms.fit_intercept = false;
  TermGraph graph(terms, absorption.rows().columns());
  Projection projection = project(absorption.rows(), terms, graph, absorption.removed(), monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor, &absorption);
}

std::shared_ptr<const Reduction> reduce(const TallFactor& tall, Monitor& monitor) {
  require(tall.rows() > 0, kNoRows);
  TermGraph graph(tall.terms(), length(tall.scaling().shift) - 1);
  Projection projection = project_tall(tall, graph.forced_columns, {}, monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor);
}

}  // namespace bayesleaps
