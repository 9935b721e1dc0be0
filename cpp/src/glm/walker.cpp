#include "glm/walker.hpp"

#include <utility>

namespace bayesleaps {

void GlmWalker::select(const Indices& terms, Stay /*stay*/) {
  lay_out(terms, index_range(0, length(terms)), padded(std::max(1, length(terms))));
  is_in_ = zeros(width());
  log_ratios_ = is_in_;
}

void GlmWalker::move_to(const Indices& terms) {
  model_ = sorted(terms);
  std::fill(is_in_.begin(), is_in_.end(), 0.0);
  for (const int term : model_) is_in_[place_of(term)] = 1;
  score_ = log2_score(model_, scorer_.remember(model_));
}

double GlmWalker::log2_score(const Indices& terms, double log_evidence) const {
  return ((log_evidence + space().log_odds(terms)) / kLog2) + log2_size(length(terms));
}

double* GlmWalker::log_ratios() {
  for (int place = 0; place < width(); ++place) log_ratios_[place] = log_ratio(place);
  return log_ratios_.data();
}

double GlmWalker::log_ratio(int place) {
  const int term = term_at(place);
  if (term < 0 || !may_flip(term, space().count_columns(model_))) return -kInfinity;
  const Indices terms = terms_after_flip(place);
  std::optional<double> log_evidence = scorer_.recall(terms);
  // One step can take seconds, so once the search must stop there are no new models to move to.
  if (!log_evidence) log_evidence = monitor_.should_stop() ? -kInfinity : scorer_.remember(terms);
  return log2_score(terms, *log_evidence) - score_;
}

std::optional<ScoredModel> GlmWalker::score_exactly(Indices terms) {
  const double log_evidence = scorer_.remember(terms);
  if (log_evidence == -kInfinity) return std::nullopt;
  const double log_prior = space().log_prior(terms);
  return ScoredModel{std::move(terms), log_evidence, log_prior};
}

}  // namespace bayesleaps
