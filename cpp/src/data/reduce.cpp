#include "data/reduce.hpp"

#include <utility>

#include "data/gram.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// A factor this small is the quickest form even for fewer rows than columns.
constexpr int kAlwaysFactoredColumns = 64;
// A term with a share s of the columns costs s^2 of the whole factor each time that it is read from
// X. With half of the columns in so few terms, the factor is repaid within some thirty models.
constexpr int kFewTerms = 8;

// Cross products fix a column to the root of their rounding, as if its norm were so much larger.
constexpr double kMagnitudeInGram = 1e8;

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

// `count` is the number of rows that these stand for.
Projection project(const Rows& rows, std::int64_t count, const Terms& terms, const TermGraph& graph,
                   Vector removed, Monitor& monitor) {
  require(length(graph.forced_columns) <= TallFactor::kMostColumns,
          "always takes at most 20,000 columns");
  if (!is_worth_factoring(graph, count))
    return project_wide(rows, graph.forced_columns, terms.fit_intercept, std::move(removed),
                        monitor);
  TallFactor tall(rows.columns(), terms);
  tall.add(rows, monitor);
  return project_tall(tall, graph.forced_columns, std::move(removed), monitor);
}

// Columns that are centred have no part along the ones.
void add_intercept(Projection& projection) {
  const int forced = length(projection.forced);
  projection.forced.insert(projection.forced.begin(), -1);
  ++projection.fixed;
  RowMatrix factor = RowMatrix::Zero(forced + 1, forced + 1);
  factor(0, 0) = std::sqrt(static_cast<double>(projection.rows));
  factor.bottomRightCorner(forced, forced) = projection.forced_factor;
  projection.forced_factor = factor;
  RowMatrix part = RowMatrix::Zero(forced + 1, projection.forced_part.cols());
  part.bottomRows(forced) = projection.forced_part;
  projection.forced_part = part;
}

}  // namespace

std::shared_ptr<const Reduction> reduce(const Rows& rows, const Terms& terms, Monitor& monitor) {
  require(rows.kept() > 0, kNoRows);
  TermGraph graph(terms, rows.columns());
  Projection projection = project(rows, rows.kept(), terms, graph, {}, monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor);
}

std::shared_ptr<const Reduction> reduce(const Absorption& absorption, Terms terms,
                                        Monitor& monitor) {
  terms.fit_intercept = false;
  TermGraph graph(terms, absorption.rows().columns());
  Projection projection = project(absorption.rows(), absorption.rows().kept(), terms, graph,
                                  absorption.removed(), monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor, &absorption);
}

std::shared_ptr<const Reduction> reduce(const CrossProducts& products, Terms terms, double unit,
                                        double& adjustment, Monitor& monitor) {
  require(products.rows > 0, kNoRows);
  require(terms.fit_intercept, "centred cross products imply an intercept");
  terms.fit_intercept = false;
  Block values = rows_of(products, adjustment, monitor);
  values.matrix() *= unit;
  const int columns = values.columns() - 1;
  const Eigen::VectorXd y = values.matrix().col(columns);
  Vector removed;
  for (int j = 0; j <= columns; ++j)
    removed.push_back(kMagnitudeInGram * unit *
                      std::sqrt(j < columns ? products.xtx(j, j) : products.yty));
  TermGraph graph(terms, columns);
  const Rows rows(Data{{values[0], values.rows(), columns, values.stride(), 1}, y.data()});
  Projection projection = project(rows, products.rows, terms, graph, std::move(removed), monitor);
  if (!projection.square) {
    Block residuals(values.rows(), values.columns());
    projection.residuals->gather(index_range(0, columns + 1), residuals);
    projection.residuals = std::make_shared<StoredColumns>(std::move(residuals));
    projection.fingerprints.clear();
  }
  projection.rows = products.rows;
  add_intercept(projection);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor);
}

std::shared_ptr<const Reduction> reduce(const TallFactor& tall, Monitor& monitor) {
  require(tall.rows() > 0, kNoRows);
  TermGraph graph(tall.terms(), length(tall.scaling().shift) - 1);
  Projection projection = project_tall(tall, graph.forced_columns, {}, monitor);
  return std::make_shared<Reduction>(std::move(graph), std::move(projection), monitor);
}

}  // namespace bayesleaps
