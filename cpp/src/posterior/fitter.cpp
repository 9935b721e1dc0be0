#include "posterior/fitter.hpp"

namespace bayesleaps {

Indices places_in_basis(const Indices& place, const Models& models, std::int64_t model) {
  Indices places = terms_of(models, model);
  for (int& term : places) {
    term = place[term];
    require(term >= 0, "the posterior has a model with a term that its basis lacks");
  }
  std::sort(places.begin(), places.end());
  return places;
}

Indices places_of_terms(const Posterior& posterior) {
  const Basis& basis = posterior.basis;
  Indices place(posterior.inclusion.size(), -1);
  for (int j = basis.forced, count = 0; j < length(basis.term); ++j) {
    if (place[basis.term[j]] < 0) place[basis.term[j]] = count++;
  }
  return place;
}

}  // namespace bayesleaps
