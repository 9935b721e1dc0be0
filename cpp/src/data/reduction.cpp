#include "data/reduction.hpp"

#include <utility>

#include "data/absorb/levels.hpp"
#include "data/subset_factor.hpp"
#include "support/memory.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Below this RSS ratio the fit of all the columns is all but exact, and no safe floor for the
// others.
constexpr double kLeastTrustedRss = 1e-6;
// A term with more is part of a long chain, whose checks would take the fourth power of its length.
// Where they explain it, it is then in no model, as any dependent term is.
constexpr int kMostAncestors = 32;
// Fingerprints only choose the pairs to test, so they may differ by this multiple of the tolerance.
constexpr double kFingerprintMargin = 10;

}  // namespace

Reduction::Reduction(TermGraph terms, Projection projection, Monitor& monitor,
                     const Absorption* absorption)
    : graph(std::move(terms)), projection_(std::move(projection)) {
  dependencies.redundant = projection_.redundant;
  set_aside_redundant_columns(monitor);
  graph.release_empty_terms();
  lay_out_regressors();
  if (absorption != nullptr) note_absorption(*absorption);
  sample = {static_cast<double>(projection_.rows), static_cast<double>(projection_.fixed),
            static_cast<double>(regressors.response()), projection_.scaling.scale.back()};
  most_independent = sample.freedom();
  if (projection_.square) find_dependent_sets(monitor);
  if (!independent) find_duplicates(monitor);
}

// An empty cell, or a full set of dummies in one group, leaves a term with more columns than rank.
void Reduction::set_aside_redundant_columns(Monitor& monitor) {
  const std::vector<double>& all_magnitudes = projection_.magnitudes;
  const std::vector<Indices> declared = graph.has_heredity ? graph.columns : std::vector<Indices>();
  Block rows;
  Triangle triangle;
  for (int term = 0; term < length(graph.columns); ++term) {
    Indices& own = graph.columns[term];
    const int ancestors =
        length(graph.ancestors[term]) > kMostAncestors ? 0 : length(graph.ancestors[term]);
    if (length(own) == 1 && ancestors == 0 && !vanishes(all_magnitudes[own[0]])) continue;
    monitor.throw_if_cancelled();
    const Indices original = own;
    Indices columns;
    for (int i = 0; i < ancestors; ++i)
      columns = joined(std::move(columns), declared[graph.ancestors[term][i]]);
    columns = joined(columns, own);
    const auto is_constant = [&](int column) { return vanishes(all_magnitudes[column]); };
    erase_where(columns, is_constant);
    erase_where(own, is_constant);
    if (own.empty()) {
      dependencies.constant = joined(std::move(dependencies.constant), original);
      continue;
    }
    require_memory(2.0 * projection_.residuals->rows() * length(columns),
                   "the term that starts with {} has too many columns", {own[0]});
    rows.reset(projection_.residuals->rows(), length(columns));
    projection_.residuals->gather(columns, rows);
    triangle.factor(rows, &monitor);
    std::vector<double> sizes;
    for (const int column : columns) sizes.push_back(all_magnitudes[column]);
    for (const auto& removed : triangle.remove_dependent(sizes, length(columns), &monitor)) {
      own = without(own, {columns[removed.column]});
    }
    dependencies.redundant = joined(std::move(dependencies.redundant), without(original, own));
  }
}

void Reduction::lay_out_regressors() {
  regressors.source = projection_.residuals;
  for (const Indices& columns : graph.columns) {
    regressors.position.insert(regressors.position.end(), columns.begin(), columns.end());
    regressors.first.push_back(length(regressors.position));
  }
  regressors.position.push_back(length(projection_.magnitudes) - 1);
  regressors.forced_part =
      std::exchange(projection_.forced_part, {})(Eigen::all, regressors.position);
  regressors.has_intercept = !projection_.forced.empty() && projection_.forced[0] < 0;
  regressors.is_forced_part_spread = projection_.forced_root.size() == 0;
  for (const int column : regressors.position) magnitudes.push_back(projection_.magnitudes[column]);
}

void Reduction::note_absorption(const Absorption& absorption) {
  effects_ = absorption.effects();
  projection_.fixed += absorption.levels().rank;
  const Indices first = joined(regressors.first, {regressors.response() + 1});
  RowMatrix& between = regressors.between = RowMatrix(0, first.back());
  for (int term = 0; term + 1 < length(first); ++term) {
    const Indices columns = data_columns_of(index_range(first[term], first[term + 1]));
    if (columns.empty()) continue;
    const RowMatrix own = absorption.between(columns, picked(scaling().scale, columns));
    if (own.rows() > between.rows())
      between.conservativeResizeLike(RowMatrix::Zero(own.rows(), first.back()));
    between.block(0, first[term], own.rows(), own.cols()) = own;
  }
}

void Reduction::find_dependent_sets(Monitor& monitor) {
  const int count = regressors.response();
  Block rows;
  regressors.gather(index_range(0, count + 1), rows);
  Triangle triangle(count + 1);
  if (rows.rows() == count + 1 &&
      std::is_sorted(regressors.position.begin(), regressors.position.end())) {
    triangle.matrix() = rows.matrix();
  } else {
    triangle.factor(rows, &monitor);
  }
  // Half of it leaves room for rounding.
  const double rss = square(triangle[count][count]);
  if (rss > kLeastTrustedRss) least_rss = rss / 2;
  for (const auto& removed : triangle.remove_dependent(magnitudes, count, &monitor)) {
    dependencies.sets.push_back(
        sorted(data_columns_of(joined(removed.involved, {removed.column}))));
  }
  independent = dependencies.sets.empty();
  if (count > sample.freedom())
    most_independent = std::min<double>(most_independent, count - length(dependencies.sets));
  // Past the rank of the data every column is dependent, which tells nothing.
  erase_where(dependencies.sets,
              [&](const Indices& set) { return length(set) > sample.freedom(); });
}

void Reduction::find_duplicates(Monitor& monitor) {
  Vector marks;
  Block rows;
  if (projection_.fingerprints.empty()) {
    regressors.gather(index_range(0, regressors.response()), rows);
    Block signed_marks(1, rows.columns());
    add_cross_product(signed_marks, fingerprint_probe(rows.rows()), rows);
    const Eigen::RowVectorXd sizes = signed_marks.matrix().cwiseAbs();
    marks.assign(sizes.begin(), sizes.end());
  } else {
    marks = picked(projection_.fingerprints, regressors.position);
  }
  const auto mark = [&](int column) { return marks[column]; };
  Indices order = index_range(0, sample.freedom() > 1 ? regressors.response() : 0);
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) { return mark(a) < mark(b); });
  Triangle triangle;
  std::vector<Indices> runs;
  for (int i = 1; i < length(order); ++i) {
    const Indices pair{order[i - 1], order[i]};
    const double rounding =
        kFingerprintMargin * kDependenceTolerance * (magnitudes[pair[0]] + magnitudes[pair[1]]);
    if (mark(pair[1]) - mark(pair[0]) > rounding) continue;
    monitor.throw_if_cancelled();
    regressors.gather(pair, rows);
    triangle.factor(rows);
    if (triangle.first_dependent(magnitudes_of(pair), 2) == 2) continue;
    if (runs.empty() || runs.back().back() != pair[0]) runs.push_back({pair[0]});
    runs.back().push_back(pair[1]);
    if (!projection_.square) dependencies.sets.push_back(sorted(data_columns_of(pair)));
  }
  for (Indices& run : runs) {
    for (int& column : run) column = regressors.term_of(column);
    erase_where(run, [&](int term) { return regressors.width(term) > 1; });
    if (length(run) > 1) copies.push_back(sorted(run));
  }
  if (projection_.square) return;
  std::sort(dependencies.sets.begin(), dependencies.sets.end());
  if (!order.empty() && dependencies.sets.empty()) independent_columns = 2;
}

std::vector<Indices> Reduction::dependent_terms(const Indices& terms, Monitor& monitor) const {
  std::vector<Indices> sets;
  if (independent) return sets;
  const Indices columns = regressors.columns_of(terms);
  Block rows;
  regressors.gather(columns, rows);
  Triangle triangle;
  triangle.factor(rows, &monitor);
  for (const auto& removed :
       triangle.remove_dependent(magnitudes_of(columns), length(columns), &monitor)) {
    sets.push_back(
        sorted(picked(regressors.owners(terms), joined(removed.involved, {removed.column}))));
  }
  return sets;
}

std::vector<double> Reduction::means() const {
  const int forced = length(projection_.forced);
  Vector means(forced + regressors.response());
  const RowMatrix& factor = projection_.forced_factor;
  for (int j = 1; j < length(means) && regressors.has_intercept; ++j) {
    const int column = j < forced ? projection_.forced[j] : regressors.position[j - forced];
    const double along = j < forced ? factor(0, j) : regressors.forced_part(0, j - forced);
    means[j] = scaling().shift[column] + (scaling().scale[column] * (along / factor(0, 0)));
  }
  return means;
}

std::vector<double> Reduction::magnitudes_of(const Indices& columns) const {
  std::vector<double> sizes;
  sizes.reserve(columns.size());
  for (const int column : columns) sizes.push_back(magnitudes[column]);
  return sizes;
}

Indices Reduction::data_columns_of(const Indices& columns) const {
  Indices positions;
  for (const int column : columns) positions.push_back(regressors.position[column]);
  return positions;
}

void Reduction::add_data(const Indices& terms, Posterior& posterior) const {
  posterior.basis = basis(terms);
  posterior.dependencies = dependencies;
  if (absorbs()) posterior.absorbed = effects_->stored(posterior.basis.column);
}

Basis Reduction::basis(const Indices& terms) const {
  const Indices columns = joined(regressors.columns_of(terms), {regressors.response()});
  Basis out;
  out.rows = projection_.rows;
  out.mean_weight = projection_.mean_weight;
  out.data_columns = length(graph.term_of_column);
  out.term_of_column = graph.term_of_column;
  out.optional_columns = static_cast<int>(sample.columns);
  out.has_intercept = regressors.has_intercept;
  out.forced = length(projection_.forced);
  out.fixed = projection_.fixed;
  out.forced_root = flat(projection_.forced_root);
  if (regressors.between.rows() > 0) out.between = flat(regressors.between(Eigen::all, columns));
  out.column = joined(projection_.forced, data_columns_of(columns));
  for (const int column : out.column) {
    out.shift.push_back(column < 0 ? 0 : projection_.scaling.shift[column]);
    out.scale.push_back(column < 0 ? 1 : projection_.scaling.scale[column]);
  }
  out.column.pop_back();
  for (const int column : out.column)
    out.term.push_back(column < 0 ? -1 : graph.term_of_column[column]);
  out.magnitude = magnitudes_of(regressors.columns_of(terms));
  for (const int term : terms) {
    for (const int ancestor : graph.ancestors[term]) {
      out.needs.emplace_back(graph.optional[term], graph.optional[ancestor]);
    }
    for (const int rival : graph.rivals[term]) {
      if (std::binary_search(terms.begin(), terms.end(), rival))
        out.rivals.emplace_back(graph.optional[term], graph.optional[rival]);
    }
  }

  Block rows;
  regressors.gather(columns, rows);
  const int height = std::min(rows.rows(), rows.columns());
  out.factor.resize(static_cast<std::size_t>(out.forced + height) * out.shift.size());
  Eigen::Map<RowMatrix> factor(out.factor.data(), out.forced + height, length(out.shift));
  factor.topLeftCorner(out.forced, out.forced) = projection_.forced_factor;
  factor.topRightCorner(out.forced, length(columns)) = regressors.forced_part(Eigen::all, columns);
  auto residuals = factor.bottomRightCorner(height, length(columns));
  if (height == rows.columns()) {
    Triangle triangle;
    triangle.factor(rows);
    residuals = triangle.matrix();
  } else {
    make_trapezoid(rows);
    residuals = rows.matrix();
  }
  return out;
}

Sample sample_of(const Basis& basis) {
  return {static_cast<double>(basis.rows), static_cast<double>(basis.fixed),
          static_cast<double>(basis.optional_columns), basis.scale.back()};
}

Indices term_starts(const Basis& basis) {
  Indices starts{0};
  for (int j = basis.forced + 1, end = length(basis.term); j <= end; ++j) {
    if (j == end || basis.term[j] != basis.term[j - 1]) starts.push_back(j - basis.forced);
  }
  return starts;
}

Regressors regressors_of(const Basis& basis) {
  const int width = length(basis.shift);
  const int count = width - basis.forced;
  const auto factor = as_rows(basis.factor, width);
  Regressors out;
  out.source = std::make_shared<StoredColumns>(
      Block::from(factor.bottomRightCorner(factor.rows() - basis.forced, count)));
  out.position = index_range(0, count);
  out.first = term_starts(basis);
  out.forced_part = factor.topRightCorner(basis.forced, count);
  out.has_intercept = basis.has_intercept;
  out.is_forced_part_spread = basis.forced_root.empty();
  out.between = as_rows(basis.between, count);
  return out;
}

}  // namespace bayesleaps
