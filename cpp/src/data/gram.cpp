// X's matrix is factored first, and y placed within its span. With y among the pivots, rounding in
// a singular matrix would let a few dependent columns fit y exactly.

#include "data/gram.hpp"

#include "data/semidefinite.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

// All are in units of correlation. The first is far above rounding in float64 cross products.
constexpr double kLeastGramPivot = 1e-11;
// What rounding to three decimals does to a symmetric matrix,
constexpr double kMostAsymmetry = 1.1e-3;
// and to what is left of a singular one.
constexpr double kMostRemainder = 0.03;
// What the other columns imply of a dependent one's t statistic may miss by so much.
constexpr double kMostMissInT = 0.5;
constexpr double kPivotsOfRounding[] = {1e-9, 1e-7, 1e-5, 1e-4, 1e-3};
// An error names the worst column, and those with this share of the largest part in it.
constexpr double kLeastNamedPart = 0.3;
constexpr int kMostNamed = 8;
// The working copy, the next one and the factor.
constexpr double kGramsHeld = 4;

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
      if (xtx(i, i) == 0 || xtx(j, j) == 0 ? xtx(i, j) != 0
                                           : std::abs(out(i, j)) > 1 + kMostAsymmetry)
        throw InputError(
            "the matrix is not positive semidefinite: it correlates the columns {} by more than 1",
            {j, i});
    }
  }
  return out;
}

// y's coordinates along the root's rows and then its residual, from its correlations. It has none
// along pivots up to `least_pivot`.
struct Placement {
  Placement(const SemidefiniteRoot& root, Eigen::RowVectorXd left, double rows, double least_pivot)
      : coordinates(Eigen::VectorXd::Zero(root.rank() + 1)) {
    double rss = 1;
    for (int k = 0; k < root.rank() && square(root.rows(k, root.pivots[k])) > least_pivot; ++k) {
      double& own = coordinates[k];
      own = left[root.pivots[k]] / root.rows(k, root.pivots[k]);
      if (square(own) > rss + kLeastGramPivot && excess < 0)
        coordinates.cwiseAbs().maxCoeff(&excess);
      own = std::clamp(own, -std::sqrt(rss), std::sqrt(rss));
      rss = std::max(0.0, rss - square(own));
      left -= own * root.rows.row(k);
    }
    coordinates[root.rank()] = std::sqrt(rss);
    const double most = std::min(kMostRemainder, kMostMissInT / std::sqrt(rows));
    // With as many columns as rows there is no residual, and rounding may overshoot.
    fits = (excess < 0 || root.rank() >= rows - 1) &&
           (left.size() == 0 || left.cwiseAbs().maxCoeff(&worst) <= most);
  }

  Eigen::VectorXd coordinates;
  bool fits = false;
  int excess = -1;  // If they explain more than all of y, the pivot that explains most.
  int worst = 0;    // The column whose correlation they miss most.
};

// A small pivot magnifies the statistics' rounding, so such pivots are given up before the input
// is.
Eigen::VectorXd place_response(const SemidefiniteRoot& root, const Eigen::RowVectorXd& with_y,
                               double rows) {
  const Placement whole(root, with_y, rows, 0);
  if (whole.fits) return whole.coordinates;
  for (const double least_pivot : kPivotsOfRounding) {
    if (const Placement coarser(root, with_y, rows, least_pivot); coarser.fits)
      return coarser.coordinates;
  }
  const std::string advice =
      ". They must come from the same rows, with the same signs. Remove those columns, or shrink a "
      "reference panel's correlations, and the statistics with them";
  if (whole.excess >= 0)
    throw InputError(
        "the statistics contradict the matrix: together they explain more than all of y, most of "
        "all through the columns {}" +
            advice,
        with_partners(root, root.pivots[whole.excess], whole.excess));
  throw InputError(
      "the statistics contradict the matrix, by which the columns {} are dependent" + advice,
      with_partners(root, whole.worst, root.rank()));
}

// Centring a constant leaves its rounding error in every row: a tiny column that is correlated with
// nothing.
bool is_constant(const CrossProducts& products, int j, double largest_square) {
  const MatrixView& xtx = products.xtx;
  const auto is_nil = [&](double product, double other) {
    return square(product) <= kEpsilon * xtx(j, j) * other;
  };
  if (xtx(j, j) > kEpsilon * largest_square || !is_nil(products.xty[j], products.yty)) return false;
  for (int i = 0; i < xtx.rows; ++i) {
    if (!is_nil(xtx(i, j), xtx(i, i)) && xtx(i, i) > kEpsilon * largest_square) return false;
  }
  return true;
}

}  // namespace

Block rows_of(const CrossProducts& products, double& adjustment, Monitor& monitor) {
  const MatrixView& xtx = products.xtx;
  require(xtx.rows == xtx.columns && xtx.rows >= 0, "the matrix must be square");
  require(xtx.rows == 0 || (xtx.data != nullptr && products.xty != nullptr),
          "the cross products are a null pointer");
  require(products.yty > 0 && products.yty < kInfinity, "yty must be a positive, finite number");
  require_memory(kGramsHeld * square(static_cast<double>(xtx.rows)),
                 "the matrix has too many columns");
  const auto count = static_cast<int>(xtx.rows);
  const double norm = std::sqrt(products.yty);
  Eigen::VectorXd scales(count);
  Eigen::RowVectorXd with_y(count);
  double largest_square = products.yty;
  for (int j = 0; j < count; ++j) largest_square = std::max(largest_square, xtx(j, j));
  for (int j = 0; j < count; ++j) {
    if (!std::isfinite(xtx(j, j) + products.xty[j]))
      throw InputError("the column {} has a NaN or an infinity", {j});
    if (xtx(j, j) < 0)
      throw InputError(
          "the matrix is not positive semidefinite: the column {} has a negative sum of squares. "
          "If it is constant, set its products to 0",
          {j});
    if (xtx(j, j) == 0 && products.xty[j] != 0)
      throw InputError("the statistics contradict the matrix, by which the column {} is constant",
                       {j});
    scales[j] =
        xtx(j, j) > 0 && !is_constant(products, j, largest_square) ? 1 / std::sqrt(xtx(j, j)) : 0;
    with_y[j] = products.xty[j] * scales[j] / norm;
  }
  const SemidefiniteRoot root(correlations(xtx, scales), kLeastGramPivot, &monitor);
  if (root.remainder.size > kMostRemainder)
    throw InputError(
        "the matrix is not positive semidefinite, nor nearly so: no data has such entries for the "
        "columns {}. Compute them all from the same rows",
        sorted(
            joined(with_partners(root, root.remainder.row, root.rank()), {root.remainder.column})));
  adjustment = root.remainder.size;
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
