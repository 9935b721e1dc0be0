#include "posterior/single_model.hpp"

#include "data/reduction.hpp"
#include "data/subset_factor.hpp"

namespace bayesleaps {
namespace {

// Twins share a probability of 1, and rounding must not put both below a half.
constexpr double kHalf = 0.5 - 1e-9;

// Of the forced columns, these terms' and the response.
std::vector<double> narrowed_factor(const Basis& basis, const Indices& places,
                                    const Indices& columns, Monitor& monitor) {
  const Regressors regressors = regressors_of(basis);
  SubsetFactor factor(regressors);
  factor.compute(places, &monitor);
  const int width = length(columns);
  std::vector<double> out(static_cast<std::size_t>(width) * width);
  Eigen::Map<RowMatrix> to(out.data(), width, width);
  to.topRows(basis.forced) = Eigen::Map<const RowMatrix>(basis.factor.data(), basis.forced,
                                                         length(basis.shift))(Eigen::all, columns);
  to.bottomRightCorner(factor.size() + 1, factor.size() + 1) = factor.triangle().matrix();
  return out;
}

// The optional columns of these terms, counted from `first`, and then the response.
Indices columns_and_response(const Basis& basis, const Indices& places, int first) {
  Regressors layout;
  layout.first = term_starts(basis);
  Indices columns = joined(layout.columns_of(places), {layout.response()});
  for (int& column : columns) column += first;
  return joined(index_range(0, first), columns);
}

Basis narrowed(const Basis& basis, const Indices& places, Monitor& monitor) {
  Indices optional = columns_and_response(basis, places, 0);
  Indices columns = columns_and_response(basis, places, basis.forced);
  Basis out = basis;
  out.between = flat(as_rows(basis.between, optional.back() + 1)(Eigen::all, optional));
  optional.pop_back();
  out.shift = picked(basis.shift, columns);
  out.scale = picked(basis.scale, columns);
  if (!basis.factor.empty()) out.factor = narrowed_factor(basis, places, columns, monitor);
  columns.pop_back();
  out.column = picked(basis.column, columns);
  out.term = picked(basis.term, columns);
  out.magnitude = picked(basis.magnitude, optional);
  erase_where(out.needs, [&](const auto& pair) { return !contains(out.term, pair.first); });
  out.rivals.clear();
  return out;
}

}  // namespace

Posterior given_terms(const Posterior& posterior, const Indices& terms, const Refitter& refitter,
                      Monitor& monitor) {
  const Indices places = sorted(picked(places_of_terms(posterior), terms));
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
  out.models = {{0, length(terms)}, sorted(terms), {0}, {0}, {1}, 1};
  out.basis = narrowed(posterior.basis, places, monitor);
  out.absorbed = posterior.absorbed;
  out.absorbed.effects = flat(as_rows(posterior.absorbed.effects, length(posterior.basis.shift))(
      Eigen::all, columns_and_response(posterior.basis, places, posterior.basis.forced)));
  out.clusters = posterior.clusters;
  if (out.clusters.active()) out.clusters.basis = narrowed(out.clusters.basis, places, monitor);
  out.evidence = posterior.evidence;
  out.dependencies = posterior.dependencies;
  out.search = posterior.search;
  out.search.log_total = out.models.log_evidence[0] = refitter.complete(out, monitor);
  return out;
}

MedianTerms median_terms(const Posterior& posterior, const Vector& inclusion,
                         std::optional<int> max_size, const Refitter& refitter, Monitor& monitor) {
  const Basis& basis = posterior.basis;
  Indices waiting = index_range(0, length(inclusion));
  erase_where(waiting, [&](int term) {
    return !(inclusion[term] >= kHalf) || contains(posterior.always, term);
  });
  if (basis.factor.empty()) return {waiting, {}};
  const Regressors regressors = regressors_of(basis);
  const Indices place = places_of_terms(posterior);
  std::stable_sort(waiting.begin(), waiting.end(),
                   [&](int a, int b) { return inclusion[a] > inclusion[b]; });

  const double most = std::min<double>(max_size.value_or(length(basis.column)),
                                       sample_of(basis).freedom() - refitter.least_freedom());
  SubsetFactor factor(regressors);
  Indices taken;
  const auto fits = [&](int term) {
    if (place[term] < 0) return false;
    for (const auto& [child, parent] : basis.needs) {
      if (child == term && !contains(taken, parent)) return false;
    }
    for (const auto& [one, other] : basis.rivals) {
      if (one == term && contains(taken, other)) return false;
    }
    const Indices places = sorted(picked(place, joined(taken, {term})));
    const Indices columns = regressors.columns_of(places);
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
  return {sorted(taken), sorted(waiting)};
}

MedianModel given_median_terms(const Posterior& posterior, std::optional<int> max_size,
                               const Refitter& refitter, Monitor& monitor) {
  const MedianTerms terms =
      posterior.basis.factor.empty()
          ? MedianTerms{posterior.fits.median_terms, posterior.fits.median_left_out}
          : median_terms(posterior, posterior.inclusion, max_size, refitter, monitor);
  return {given_terms(posterior, terms.taken, refitter, monitor), terms.left_out};
}

}  // namespace bayesleaps
