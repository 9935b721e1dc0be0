// X's matrix is factored first, and y placed within its span. With y among the pivots, rounding in
// a singular matrix would let a few dependent columns fit y exactly.

#include "data/gram.hpp"

#include "data/semidefinite.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

// All are in units of correlation. The first is far above rounding in float64 cross products.
constexpr double kLeastPivot = 1e-11;
// What rounding to three decimals does to a symmetric matrix,
constexpr double kMostAsymmetry = 1.1e-3;
// and to what is left of a singular one.
constexpr double kMostRemainder = 0.03;
// What the other columns imply of a dependent one's t statistic may miss by so much.
constexpr double kMostMissInT = 0.5;
// An error names the worst column, and those with this share of the largest part in it.
constexpr double kLeastNamedPart = 0.3;
constexpr int kMostNamed = 8;
// The working copy, the next one and the factor.
constexpr double kSquaresHeld = 4;

// A pair's difference is then so much stronger than either, and plain.
constexpr double kLeastCorrelationToDoubt = 0.7;
constexpr double kLeastDoubtedRatio = 2;
constexpr double kLeastDoubtedT = 6;
// Each has at least this t, so that its sign is no accident.
constexpr double kLeastOwnT = 2;

// The column, and those among so many pivots that explain most of it.
Indices with_partners(const SemidefiniteRoot& root, int column, int pivots) {
  const Indices first(root.pivots.begin(), root.pivots.begin() + pivots);
  const RowMatrix triangle = root.rows.topRows(pivots)(Eigen::all, first);
  const Eigen::VectorXd along = root.rows.col(column).head(pivots);
  const Eigen::ArrayXd parts = triangle.triangularView<Eigen::Upper>().solve(along).array().abs();
  Indices order = index_range(0, pivots);
  std::sort(order.begin(), order.end(), [&](int a, int b) { return parts[a] > parts[b]; });
  order.resize(std::min(pivots, kMostNamed));
  const double least = order.empty() ? 0 : kLeastNamedPart * parts[order[0]];
  erase_where(order, [&](int own) { return !(parts[own] > least); });
  return sorted(joined(picked(first, order), {column}));
}

// The lower triangle. `scales` take each column to norm 1, or are 0 for a constant one.
RowMatrix correlations(const MatrixView& xtx, const Eigen::VectorXd& scales) {
  const auto count = static_cast<int>(scales.size());
  RowMatrix out = RowMatrix::Zero(count, count);
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j <= i; ++j) {
      if (!std::isfinite(xtx(i, j) + xtx(j, i)))
        throw InputError("the matrix has a NaN or an infinity at the columns {}", {j, i});
      if (std::abs(xtx(i, j) - xtx(j, i)) * scales[i] * scales[j] > kMostAsymmetry)
        throw InputError("the matrix is not symmetric: its two entries for the columns {} differ",
                         {j, i});
      out(i, j) = (xtx(i, j) + xtx(j, i)) / 2 * scales[i] * scales[j];
      if (scales[i] * scales[j] == 0 ? xtx(i, j) != 0 : std::abs(out(i, j)) > 1 + kMostAsymmetry)
        throw InputError(
            "the matrix is not positive semidefinite: it correlates the columns {} by more than 1",
            {j, i});
    }
  }
  return out;
}

// y's coordinates along the root's rows and then its residual, from its correlations.
Eigen::VectorXd place_response(const SemidefiniteRoot& root, Eigen::RowVectorXd left, double rows) {
  const std::string advice =
      ". They must come from the same rows, with the same signs. Remove those columns, or shrink a "
      "reference panel's correlations towards the identity";
  Eigen::VectorXd out = Eigen::VectorXd::Zero(root.rank() + 1);
  double rss = 1;
  for (int k = 0; k < root.rank(); ++k) {
    out[k] = left[root.pivots[k]] / root.rows(k, root.pivots[k]);
    if (square(out[k]) > rss) {
      // With as many columns as rows there is no residual, and rounding may overshoot.
      if (square(out[k]) > rss + kLeastPivot && root.rank() < rows - 1) {
        out.cwiseAbs().maxCoeff(&k);
        throw InputError(
            "the statistics contradict the matrix: together they explain more than all of y, most "
            "of all through the columns {}" +
                advice,
            with_partners(root, root.pivots[k], k));
      }
      out[k] = std::copysign(std::sqrt(rss), out[k]);
    }
    rss = std::max(0.0, rss - square(out[k]));
    left -= out[k] * root.rows.row(k);
  }
  int worst = 0;
  if (left.size() > 0 &&
      left.cwiseAbs().maxCoeff(&worst) > std::min(kMostRemainder, kMostMissInT / std::sqrt(rows)))
    throw InputError(
        "the statistics contradict the matrix, by which the columns {} are dependent" + advice,
        with_partners(root, worst, root.rank()));
  out[root.rank()] = std::sqrt(rss);
  return out;
}

}  // namespace

Block rows_of(const CrossProducts& products, Monitor& monitor) {
  const MatrixView& xtx = products.xtx;
  require(xtx.rows == xtx.columns && xtx.rows >= 0, "the matrix must be square");
  require(xtx.rows == 0 || (xtx.data != nullptr && products.xty != nullptr),
          "the cross products are a null pointer");
  require(products.yty > 0 && products.yty < kInfinity, "yty must be a positive, finite number");
  require_memory(kSquaresHeld * square(static_cast<double>(xtx.rows)),
                 "the matrix has too many columns");
  const auto count = static_cast<int>(xtx.rows);
  const double norm = std::sqrt(products.yty);
  Eigen::VectorXd scales(count);
  Eigen::RowVectorXd with_y(count);
  for (int j = 0; j < count; ++j) {
    if (!std::isfinite(xtx(j, j) + products.xty[j]))
      throw InputError("the column {} has a NaN or an infinity", {j});
    if (xtx(j, j) < 0)
      throw InputError(
          "the matrix is not positive semidefinite: the column {} has a negative sum of squares",
          {j});
    if (xtx(j, j) == 0 && products.xty[j] != 0)
      throw InputError("the statistics contradict the matrix, by which the column {} is constant",
                       {j});
    scales[j] = xtx(j, j) > 0 ? 1 / std::sqrt(xtx(j, j)) : 0;
    with_y[j] = products.xty[j] * scales[j] / norm;
  }
  const SemidefiniteRoot root(correlations(xtx, scales), kLeastPivot, &monitor);
  if (root.remainder.size > kMostRemainder)
    throw InputError(
        "the matrix is not positive semidefinite, nor nearly so: no data has such entries for the "
        "columns {}. Compute them all from the same rows",
        sorted(
            joined(with_partners(root, root.remainder.row, root.rank()), {root.remainder.column})));
  Block out(root.rank() + 1, count + 1);
  for (int j = 0; j < count; ++j) scales[j] = std::sqrt(xtx(j, j));
  out.matrix().topLeftCorner(root.rank(), count) = root.rows * scales.asDiagonal();
  out.matrix().col(count) = norm * place_response(root, with_y, static_cast<double>(products.rows));
  return out;
}

Indices doubtful_statistics(const MatrixView& correlation, const double* t) {
  Indices columns;
  for (int i = 0; i < correlation.rows; ++i) {
    if (std::abs(t[i]) < kLeastOwnT) continue;
    // Only its nearest neighbour counts. Two true signals of opposite signs set more distant ones
    // apart.
    int j = i;
    double r = 0;
    for (int other = 0; other < correlation.rows; ++other) {
      if (other != i && std::abs(correlation(i, other)) > std::abs(r))
        r = correlation(i, j = other);
    }
    if (std::abs(r) < kLeastCorrelationToDoubt || r * t[i] * t[j] >= 0) continue;
    const double apart =
        (std::abs(t[i]) + std::abs(t[j])) / std::sqrt(2 * std::max(kEpsilon, 1 - std::abs(r)));
    if (std::abs(t[j]) > kLeastOwnT && apart > kLeastDoubtedT &&
        apart > kLeastDoubtedRatio * std::max(std::abs(t[i]), std::abs(t[j])))
      columns.insert(columns.end(), {i, i, j});
  }
  // A column whose own neighbour disagrees comes before one that is only such a neighbour.
  Indices pairs(correlation.rows);
  for (const int column : columns) ++pairs[column];
  columns = sorted(columns);
  std::stable_sort(columns.begin(), columns.end(),
                   [&](int a, int b) { return pairs[a] > pairs[b]; });
  return columns;
}

}  // namespace bayesleaps
