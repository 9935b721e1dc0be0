#include "clusters/wald.hpp"

#include <utility>

#include "bayesleaps/results.hpp"

namespace bayesleaps {
namespace {

// A lost direction is known to about the root of the least share of information, and a column with
// a smaller part in it has none.
constexpr double kLeastPart = 1e-3;
// Of the noise. A direction with less spread has none but rounding.
constexpr double kLeastSpread = 1e-7;
// Products with the inverse of the spread round a few times more than the columns did.
constexpr double kMoreRounding = 8;

Indices in_blocks(const Indices& columns, int blocks) {
  Indices out;
  for (const int column : columns)
    out = joined(std::move(out), index_range(column * blocks, (column + 1) * blocks));
  return out;
}

class Builder {
 public:
  Builder(const Reduction& plain, const Span& span, Jackknife& fit, bool is_glm)
      : plain_(plain),
        span_(span),
        fit_(fit),
        is_glm_(is_glm),
        blocks_(fit.blocks),
        optional_(length(span.independent) * blocks_),
        forced_(static_cast<int>(fit.factor.rows()) - optional_),
        always_(without(plain.forced_columns(), {kIntercept})),
        width_((plain.regressors.response() * blocks_) + 1) {}

  // The always columns that some cluster alone determines. An optional one is an error.
  [[nodiscard]] Indices lone_columns() const {
    Indices lone;
    for (const Eigen::RowVectorXd& direction : fit_.moves.lost) {
      const double optional = direction.tail(optional_).norm();
      if (optional > kLeastPart)
        throw InputError(
            "the columns {} have no estimate once one of the clusters is left out, so their errors "
            "cannot be judged. Remove them, merge their rare levels, or put them in always",
            without(columns_along(direction), always_));
      if (direction.norm() > kLeastPart) lone = sorted(joined(lone, columns_along(direction)));
    }
    return without(lone, plain_.data_columns_of(span_.independent));
  }

  Projection project(Monitor& monitor) {
    const double clusters = fit_.moves.clusters;
    const RowMatrix spread = std::sqrt((clusters - 1) / clusters) * fit_.moves.spread().matrix();
    // Every optional coefficient's column and then the estimates, in the coordinates of the moves.
    RowMatrix all = RowMatrix::Zero(forced_ + optional_, width_);
    all(Eigen::all, coefficients_of(span_.independent)) = fit_.factor.rightCols(optional_);
    all.col(width_ - 1) = fit_.estimates;
    Block rows(optional_ + 1, width_);
    if (optional_ > 0) {
      add_product(rows, whitening(spread), Block::from(all.bottomRows(optional_)));
      Block forced = Block::from(all.topRows(forced_));
      add_cross_product(forced, Block::from(spread.topRightCorner(optional_, forced_)), rows, -1);
      all.topRows(forced_) = forced.matrix();
    }
    rows[optional_][width_ - 1] = std::sqrt(clusters - 1);
    RowMatrix forced_part = all.topRows(forced_);
    add_dependent_columns(rows, forced_part);
    Triangle triangle;
    triangle.factor(rows, &monitor);
    Projection out = laid_out(triangle.matrix(), forced_part);
    out.forced_root = forced_root(spread.bottomRightCorner(forced_, forced_));
    return out;
  }

 private:
  [[nodiscard]] Indices coefficients_of(const Indices& columns) const {
    return in_blocks(columns, blocks_);
  }

  // The data's columns whose coefficients move along these coordinates.
  [[nodiscard]] Indices columns_along(const Eigen::VectorXd& direction) const {
    const Eigen::ArrayXd parts =
        fit_.factor.triangularView<Eigen::Upper>().solve(direction).array().abs() *
        fit_.factor.colwise().norm().transpose().array();
    const Indices fitted = joined(always_, plain_.data_columns_of(span_.independent));
    Indices columns;
    for (int j = fit_.intercepts; j < parts.size(); ++j) {
      if (parts[j] > kLeastPart * parts.maxCoeff())
        columns.push_back(fitted[(j - fit_.intercepts) / blocks_]);
    }
    return sorted(columns);
  }

  // The transposed inverse of the optional coordinates' spread.
  [[nodiscard]] Block whitening(const RowMatrix& spread) const {
    Triangle own(optional_);
    own.matrix() = spread.topLeftCorner(optional_, optional_);
    const Block inverse =
        Block::from(own.inverse(optional_).matrix().topLeftCorner(optional_, optional_));
    for (int j = 0; j < optional_; ++j) {
      if (std::abs(own[j][j]) > kLeastSpread * fit_.noise) continue;
      Eigen::VectorXd direction = Eigen::VectorXd::Zero(forced_ + optional_);
      direction.tail(optional_) = inverse.matrix().row(j);
      throw InputError(
          "the columns {} vary in too few clusters for their errors to be judged. "
          "Remove some, or use smaller clusters",
          without(columns_along(direction), always_));
    }
    return inverse;
  }

  // Each is the same combination of the others as in the data.
  void add_dependent_columns(Block& rows, RowMatrix& forced_part) const {
    const RowMatrix& along = plain_.regressors.forced_part;
    const int always = length(always_);
    for (const auto& [column, involved, factors] : span_.dependent) {
      const Indices others = picked(span_.independent, involved);
      const Eigen::VectorXd rest =
          along.col(column) - along(Eigen::all, others).lazyProduct(factors);
      const Eigen::VectorXd of_forced =
          plain_.forced_factor().triangularView<Eigen::Upper>().solve(rest);
      for (int block = 0; block < blocks_; ++block) {
        const int own = (column * blocks_) + block;
        for (int j = 0; j < length(others); ++j) {
          rows.matrix().col(own) += factors[j] * rows.matrix().col((others[j] * blocks_) + block);
          forced_part.col(own) += factors[j] * forced_part.col((others[j] * blocks_) + block);
        }
        for (int j = is_glm_ ? 0 : -fit_.intercepts; j < always; ++j)
          forced_part.col(own) +=
              of_forced[of_forced.size() - always + j] *
              fit_.factor.col(fit_.intercepts + (j * blocks_) + block).head(forced_);
      }
    }
  }

  // What one cluster alone determines gets the variance of independent rows.
  [[nodiscard]] RowMatrix forced_root(const RowMatrix& spread) const {
    Block rows(forced_ + length(fit_.moves.lost), forced_);
    rows.matrix().topRows(forced_) = spread;
    for (int i = 0; i < length(fit_.moves.lost); ++i)
      rows.matrix().row(forced_ + i) = fit_.noise * fit_.moves.lost[i].head(forced_);
    Triangle root;
    root.factor(rows);
    return root.matrix();
  }

  [[nodiscard]] Projection laid_out(const RowMatrix& residuals,
                                    const RowMatrix& forced_part) const {
    const Regressors& regressors = plain_.regressors;
    const int columns = (length(plain_.graph.term_of_column) * blocks_) + 1;
    const Indices positions =
        joined(coefficients_of(plain_.data_columns_of(index_range(0, regressors.response()))),
               {columns - 1});
    Projection out;
    out.rows = fit_.moves.clusters;
    out.fixed = 1;
    for (int j = 0; j < fit_.intercepts; ++j) out.forced.push_back(kIntercept - j);
    out.forced = joined(out.forced, coefficients_of(always_));
    out.forced_factor = fit_.factor.topLeftCorner(forced_, forced_);
    out.scaling = is_glm_ ? Scaling{Vector(columns), Vector(columns, 1)} : plain_.scaling();
    out.forced_part.setZero(forced_, columns);
    out.magnitudes.assign(columns, 1);
    Block values(width_, columns);
    for (int j = 0; j < width_; ++j) {
      const double norm = residuals.col(j).norm();
      values.matrix().col(positions[j]) = residuals.col(j) / norm;
      out.forced_part.col(positions[j]) = forced_part.col(j) / norm;
      out.scaling.scale[positions[j]] *= norm;
    }
    for (const auto& [column, involved, factors] : span_.dependent) {
      for (const int own : joined(picked(span_.independent, involved), {column}))
        std::fill_n(&out.magnitudes[positions[std::size_t{1} * own * blocks_]], blocks_,
                    kMoreRounding * plain_.magnitudes[own]);
    }
    out.residuals = std::make_shared<StoredColumns>(std::move(values));
    return out;
  }

  const Reduction& plain_;
  const Span& span_;
  Jackknife& fit_;
  bool is_glm_;
  int blocks_;
  int optional_;
  int forced_;
  Indices always_;
  int width_;
};

}  // namespace

TermGraph coefficient_graph(TermGraph graph, int blocks) {
  for (Indices& own : graph.columns) own = in_blocks(own, blocks);
  for (const int term : std::exchange(graph.term_of_column, {}))
    graph.term_of_column.insert(graph.term_of_column.end(), blocks, term);
  return graph;
}

WaldProblem make_wald_problem(const Reduction& plain, const Span& span, Jackknife fit, bool is_glm,
                              Monitor& monitor) {
  const int coefficients = plain.regressors.response() * fit.blocks;
  require_enough_clusters(fit.moves.clusters, coefficients);
  Builder builder(plain, span, fit, is_glm);
  Indices lone = builder.lone_columns();
  auto reduction = std::make_shared<Reduction>(coefficient_graph(plain.graph, fit.blocks),
                                               builder.project(monitor), monitor);
  require(reduction->regressors.response() == coefficients,
          "some columns of one term are too near dependence to judge by clusters");
  return {std::move(reduction), std::move(lone)};
}

}  // namespace bayesleaps
