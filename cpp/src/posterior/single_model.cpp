// One model of a posterior, taken out as a posterior of its own.

#include "bayesleaps/results.hpp"
#include "glm/fitter.hpp"
#include "posterior/linear.hpp"

namespace bayesleaps {
namespace {

// Twins share a probability of 1, and rounding must not put both below a half.
constexpr double kHalf = 0.5 - 1e-9;

Basis narrowed(const Basis& basis, const LinearBasis& linear, const Indices& places) {
  SubsetFactor factor(linear.regressors, linear.no_ridge);
  factor.compute(places);
  Indices columns = index_range(0, basis.forced);
  for (const int column : factor.columns()) columns.push_back(basis.forced + column);
  const int width = length(columns);

  Basis out = basis;
  out.shift = picked(basis.shift, columns);
  out.scale = picked(basis.scale, columns);
  out.factor = std::vector<double>(static_cast<std::size_t>(width) * width);
  Eigen::Map<RowMatrix> to(out.factor.data(), width, width);
  to.topRows(basis.forced) = Eigen::Map<const RowMatrix>(basis.factor.data(), basis.forced,
                                                         length(basis.shift))(Eigen::all, columns);
  to.bottomRightCorner(factor.size() + 1, factor.size() + 1) = factor.triangle().matrix();
  columns.pop_back();
  out.column = picked(basis.column, columns);
  out.term = picked(basis.term, columns);
  out.magnitude = picked(basis.magnitude, linear.regressors.columns_of(places));
  erase_where(out.needs, [&](const auto& pair) { return !contains(out.term, pair.first); });
  return out;
}

Posterior given_terms(const Posterior& posterior, const LinearBasis& linear, const Indices& terms,
                      Monitor& monitor) {
  const Indices places = sorted(picked(linear.place, terms));
  SubsetFactor factor(linear.regressors, linear.ridge);
  factor.compute(places, &monitor);
  const int k = factor.size();
  const double log_evidence = k == 0 ? 0
                                     : linear.formula->log_bayes_factor(k, factor.rss()) -
                                           (0.5 * factor.log_determinant(k));
  Posterior out;
  out.exact = posterior.exact;
  out.inclusion.resize(posterior.inclusion.size());
  out.inclusion_error = out.inclusion;
  for (const int term : joined(terms, posterior.always)) out.inclusion[term] = 1;
  out.prior_inclusion = out.inclusion;
  out.always = posterior.always;
  out.size_probability.resize(terms.size());
  out.size_probability.push_back(1);
  out.prior_size_probability = out.size_probability;
  out.models = {{0, length(terms)}, sorted(terms), {log_evidence}, {0}, {1}, 1};
  out.basis = narrowed(posterior.basis, linear, places);
  out.evidence = posterior.evidence;
  out.dependencies = posterior.dependencies;
  out.search = posterior.search;
  out.search.log_total = log_evidence;
  if (posterior.glm.active()) refit_alone(posterior, out, monitor);
  return out;
}

}  // namespace

Posterior single_model(const Posterior& posterior, std::int64_t model, const RunOptions& options) {
  Monitor monitor(options);
  const Models& models = posterior.models;
  require(model >= 0 && model < models.listed, "there is no such model");
  return given_terms(
      posterior, LinearBasis(posterior),
      {models.terms.begin() + models.start[model], models.terms.begin() + models.start[model + 1]},
      monitor);
}

MedianModel median_model(const Posterior& posterior, std::optional<int> max_size,
                         const RunOptions& options) {
  Monitor monitor(options);
  const LinearBasis linear(posterior);
  const Basis& basis = posterior.basis;
  const std::vector<double>& inclusion = posterior.inclusion;
  Indices waiting = index_range(0, length(inclusion));
  erase_where(waiting, [&](int term) {
    return !(inclusion[term] >= kHalf) || contains(posterior.always, term);
  });
  std::stable_sort(waiting.begin(), waiting.end(),
                   [&](int a, int b) { return inclusion[a] > inclusion[b]; });

  const double most =
      std::min<double>(max_size.value_or(length(basis.column)),
                       linear.formula->sample().freedom() - (posterior.glm.active() ? 0 : 1));
  SubsetFactor factor(linear.regressors, linear.no_ridge);
  Indices taken;
  const auto fits = [&](int term) {
    if (linear.place[term] < 0) return false;
    for (const auto& [child, parent] : basis.needs) {
      if (child == term && !contains(taken, parent)) return false;
    }
    const Indices places = sorted(picked(linear.place, joined(taken, {term})));
    const Indices columns = linear.regressors.columns_of(places);
    const int k = length(columns);
    if (k > most) return false;
    factor.compute(places, &monitor);
    return factor.triangle().first_dependent(picked(basis.magnitude, columns), k) == k;
  };
  // A tie or a sampling error can put a term ahead of one that it needs, so it gets further turns.
  for (auto next = waiting.begin(); next != waiting.end();) {
    if (fits(*next)) {
      taken.push_back(*next);
      waiting.erase(next);
      next = waiting.begin();
    } else {
      ++next;
    }
  }
  return {given_terms(posterior, linear, taken, monitor), sorted(waiting)};
}

}  // namespace bayesleaps
