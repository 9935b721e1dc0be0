// From a basis of all the terms back to the reduction that gave it.

#include <utility>

#include "data/reduction.hpp"

namespace bayesleaps {
namespace {

// The columns that the basis lacks have nothing left, as constant ones do.
Projection projection_of(const Basis& basis, double response_magnitude, std::int64_t rows) {
  const int columns = basis.data_columns + 1;
  const Indices all = joined(basis.column, {basis.data_columns});
  const Indices rest(all.begin() + basis.forced, all.end());
  const auto factor = as_rows(basis.factor, length(all));
  Projection out;
  out.rows = rows;
  out.mean_weight = basis.mean_weight;
  out.forced = {all.begin(), all.begin() + basis.forced};
  out.fixed = basis.fixed;
  out.forced_factor = factor.topLeftCorner(basis.forced, basis.forced);
  out.forced_root = as_rows(basis.forced_root, basis.forced);
  out.scaling = {Vector(columns), Vector(columns, 1)};
  for (int j = 0; j < length(all); ++j) {
    if (all[j] < 0) continue;
    out.scaling.shift[all[j]] = basis.shift[j];
    out.scaling.scale[all[j]] = basis.scale[j];
  }
  out.forced_part.setZero(basis.forced, columns);
  out.forced_part(Eigen::all, rest) = factor.topRightCorner(basis.forced, length(rest));
  Block residuals(static_cast<int>(factor.rows()) - basis.forced, columns);
  residuals.matrix()(Eigen::all, rest) = factor.bottomRightCorner(residuals.rows(), length(rest));
  out.square = residuals.rows() == length(rest);
  out.residuals = std::make_shared<StoredColumns>(std::move(residuals));
  out.magnitudes.assign(columns, kInfinity);
  for (int j = 0; j < length(basis.magnitude); ++j) out.magnitudes[rest[j]] = basis.magnitude[j];
  out.magnitudes.back() = response_magnitude;
  return out;
}

}  // namespace

Reduction::Reduction(TermGraph terms, const Basis& basis, double response_magnitude,
                     std::int64_t rows, Monitor& monitor)
    : Reduction(std::move(terms), projection_of(basis, response_magnitude, rows), monitor) {
  require(
      length(graph.term_of_column) == basis.data_columns &&
          regressors.position == joined({basis.column.begin() + basis.forced, basis.column.end()},
                                        {basis.data_columns}),
      "the stored problem is damaged: its basis does not fit its terms");
  regressors.between = as_rows(basis.between, regressors.response() + 1);
}

void Reduction::restore(const Posterior& data) {
  dependencies = data.dependencies;
  if (data.absorbed.levels.empty()) return;
  const int columns = data.basis.data_columns + 1;
  Absorption::Effects effects{data.absorbed,
                              {Vector(columns), Vector(columns, 1)},
                              RowMatrix::Zero(length(data.absorbed.weight), columns)};
  effects.values(Eigen::all, joined(data.basis.column, {columns - 1})) =
      as_rows(std::exchange(effects.levels.effects, {}), length(data.basis.shift));
  effects_ = std::make_shared<Absorption::Effects>(std::move(effects));
}

}  // namespace bayesleaps
