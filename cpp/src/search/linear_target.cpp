#include "search/linear_target.hpp"

#include <utility>

namespace bayesleaps {

LinearTarget::LinearTarget(const Reduction& reduction, const SearchOptions& options)
    : data(reduction),
      regressors(reduction.regressors),
      evidence(make_formula(options.evidence, reduction.sample)),
      ridge(regressors, evidence->ridge(), reduction.sample.rows),
      space(
          reduction.graph, options, reduction.sample.rows,
          static_cast<int>(std::min(reduction.sample.freedom() - 1,
                                    reduction.sample.columns + length(reduction.graph.optional)))),
      overfit(evidence->asymptotic() && !options.max_size, regressors.response(),
              data.sample.freedom(),
              "Set max_size, or use a g-prior such as evidence=ZellnerSiow() with "
              "model_prior=BetaBinomial()") {}

std::optional<int> Scorer::first_dependent(const Indices& terms, SubsetFactor& factor,
                                           Monitor* monitor) {
  if (target_.data.independent) return std::nullopt;
  if (target_.ridge.active()) plain_.compute(terms, monitor);
  SubsetFactor& plain = target_.ridge.active() ? plain_ : factor;
  const int column = plain.triangle().first_dependent(target_.data.magnitudes_of(plain.columns()),
                                                      plain.size(), monitor);
  return column < plain.size() ? std::optional(column) : std::nullopt;
}

void Scorer::refuse_exact_fit() {
  const std::vector<double> magnitudes = target_.data.magnitudes_of(factor_.columns());
  const int response = factor_.size();
  if (factor_.triangle().first_dependent(magnitudes, response + 1) > response) return;
  Indices columns = factor_.triangle().involved(magnitudes, response);
  if (columns.empty()) columns = index_range(0, response);
  for (int& column : columns) column = factor_.columns()[column];
  throw InputError(
      "y is an exact combination of the columns {}, so the evidence is unbounded. Remove the "
      "column "
      "that leaks y, or use a fixed GPrior",
      sorted(target_.data.data_columns_of(columns)));
}

std::optional<ScoredModel> Scorer::score(Indices terms) {
  factor_.compute(terms);
  if (first_dependent(terms, factor_)) return std::nullopt;
  if (target_.evidence->unbounded() && target_.data.least_rss == kLeastRss) refuse_exact_fit();
  const int columns = factor_.size();
  const double log_evidence =
      columns == 0 ? 0
                   : target_.evidence->log_bayes_factor(columns, std::min(factor_.rss(), 1.0)) -
                         (0.5 * factor_.log_determinant(columns));
  const double log_prior = target_.space.log_prior(terms);
  return ScoredModel{std::move(terms), log_evidence, log_prior};
}

}  // namespace bayesleaps
