#include "linear/target.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// With more, making the Gram matrix would take longer than scoring a window without it.
constexpr int kMostGramColumns = 300;
// With a unit diagonal, no eigenvalue is below the determinant over e. This keeps the least one far
// above rounding, so that the computed coefficients tell the error.
constexpr double kLeastDeterminant = 1e-12;
// In log score: a hundredth of the margin that RssLimits leaves, so it cannot cost the window a
// model.
constexpr double kMostLogError = 1e-9;

}  // namespace

LinearTarget::LinearTarget(const Reduction& reduction, const SearchOptions& options)
    : data(reduction),
      regressors(reduction.regressors),
      evidence(make_formula(options.evidence, reduction.sample)),
      ridge(regressors, evidence->ridge(), reduction.sample.rows),
      space(reduction.graph, options, reduction.sample.rows,
            static_cast<int>(
                std::min({reduction.sample.freedom() - 1, evidence->most_columns(),
                          reduction.sample.columns + length(reduction.graph.optional)}))),
      overfit(evidence->asymptotic() && !options.max_size, regressors.response(),
              data.sample.freedom(),
              "Set max_size, or use a g-prior such as evidence=ZellnerSiow() with "
              "model_prior=BetaBinomial()") {
  const int count = regressors.response() + 1;
  if (!data.independent || (ridge.active() && space.has_groups()) || count > kMostGramColumns)
    return;
  double greatest = 1;
  Block rows;
  regressors.gather(index_range(0, count), rows);
  gram.reset(count, count);
  add_cross_product(gram, rows, rows);
  for (int j = 0; j + 1 < count && ridge.active(); ++j) {
    const double added = square(ridge.diagonal(j));
    gram[j][j] += added;
    least_eigenvalue = j == 0 ? added : std::min(least_eigenvalue, added);
    greatest = std::max(greatest, gram[j][j]);
  }
  least_eigenvalue /= greatest;
}

std::optional<int> LinearScorer::first_dependent(const Indices& terms, SubsetFactor& factor) {
  if (target_.data.independent) return std::nullopt;
  SubsetFactor& plain = factor.without_ridge(terms, plain_, &monitor_);
  const int column = plain.triangle().first_dependent(target_.data.magnitudes_of(plain.columns()),
                                                      plain.size(), &monitor_);
  return column < plain.size() ? std::optional(column) : std::nullopt;
}

void LinearScorer::refuse_exact_fit() {
  const std::vector<double> magnitudes = target_.data.magnitudes_of(factor_.columns());
  const int response = factor_.size();
  if (factor_.triangle().first_dependent(magnitudes, response + 1, &monitor_) > response) return;
  Indices columns = factor_.triangle().involved(magnitudes, response);
  if (columns.empty()) columns = index_range(0, response);
  for (int& column : columns) column = factor_.columns()[column];
  throw InputError(
      "y is an exact combination of the columns {}, so the evidence is unbounded. Remove the "
      "column that leaks y, or use a fixed GPrior",
      sorted(target_.data.data_columns_of(columns)));
}

std::optional<LinearScorer::Fit> LinearScorer::fit_by_gram(const Indices& terms) {
  if (target_.gram.rows() == 0) return std::nullopt;
  target_.regressors.list_columns(terms, columns_);
  columns_.push_back(target_.regressors.response());
  const int count = length(columns_);
  scratch_.resize(static_cast<std::size_t>(count + 1) * padded(count));
  const kernels::GramFit fit = kernels::table().fit_by_gram(
      target_.gram[0], target_.gram.stride(), columns_.data(), count, scratch_.data());
  const double log_error = target_.data.sample.rows * kEpsilon * square(1 + fit.coefficient_sum);
  if (!(log_error < kMostLogError * fit.rss)) return std::nullopt;
  if (!target_.ridge.active())
    return fit.determinant > kLeastDeterminant ? std::optional(Fit{fit.rss, 0}) : std::nullopt;
  double of_prior = 1;
  for (int j = 0; j + 1 < count; ++j) of_prior *= square(target_.ridge.diagonal(columns_[j]));
  if (!(std::isnormal(of_prior) && std::isnormal(fit.determinant) &&
        count * kEpsilon < kMostLogError * target_.least_eigenvalue))
    return std::nullopt;
  return Fit{fit.rss, std::log(fit.determinant) - std::log(of_prior)};
}

std::optional<ScoredModel> LinearScorer::score(Indices terms) {
  std::optional<Fit> fit = fit_by_gram(terms);
  if (!fit) {
    factor_.compute(terms, &monitor_);
    if (first_dependent(terms, factor_)) return std::nullopt;
    if (target_.evidence->unbounded() && target_.data.least_rss == kLeastRss) refuse_exact_fit();
    fit = {factor_.rss(), factor_.log_determinant(factor_.size())};
  }
  const int columns = target_.space.count_columns(terms);
  const double log_evidence =
      target_.evidence->log_evidence(columns, fit->rss, fit->log_determinant);
  const double log_prior = target_.space.log_prior(terms);
  return ScoredModel{std::move(terms), log_evidence, log_prior};
}

}  // namespace bayesleaps
