#include "search/findings.hpp"

#include <utility>

#include "search/prior_summary.hpp"

namespace bayesleaps {
namespace {

std::vector<double> for_all_terms(const TermGraph& graph, const std::vector<double>& of_optional,
                                  double of_always) {
  std::vector<double> values(graph.all_terms, of_always);
  for (int term = 0; term < length(graph.optional); ++term) {
    values[graph.optional[term]] = std::min(of_optional[term], 1.0);
  }
  return values;
}

std::vector<double> without_trailing_zeros(std::vector<double> values) {
  while (values.size() > 1 && values.back() == 0) values.pop_back();
  return values;
}

// Once sorted, a million models' terms lie all over memory, so each is fetched well ahead.
template <class Models, class Visit>
void for_each_model(Models& models, Visit visit) {
  constexpr std::size_t kAhead = 16;
  for (std::size_t i = 0; i < models.size(); ++i) {
    const Indices& later = models[std::min(i + kAhead, models.size() - 1)].terms;
    __builtin_prefetch(later.data());
    __builtin_prefetch(later.data() + later.size());
    visit(models[i]);
  }
}

}  // namespace

Indices Findings::used_terms() const {
  std::vector<char> used(inclusion.size());
  std::size_t unused = used.size();
  for (auto model = models.begin(); model != models.end() && unused > 0; ++model) {
    for (const int term : model->terms) unused -= std::exchange(used[term], 1) == 0 ? 1 : 0;
  }
  Indices terms = index_range(0, length(used));
  erase_where(terms, [&](int term) { return used[term] == 0; });
  return terms;
}

Findings findings_of_window(std::vector<ScoredModel> window, const ModelSpace& space, bool exact) {
  Findings out;
  out.models = std::move(window);
  out.listed = length(out.models);
  out.exact = exact;
  out.inclusion.resize(space.terms());
  out.inclusion_error.resize(space.terms(), exact ? 0 : kNotANumber);
  out.size_probability.resize(space.terms() + 1);
  if (out.models.empty()) return out;
  double total = 0;
  out.weights.reserve(out.models.size());
  for_each_model(out.models, [&](const ScoredModel& model) {
    const double weight = out.weights.emplace_back(std::exp(model.score() - out.models[0].score()));
    total += weight;
    out.size_probability[model.terms.size()] += weight;
    for (const int term : model.terms) out.inclusion[term] += weight;
  });
  for (auto* sums : {&out.weights, &out.inclusion, &out.size_probability}) {
    for (double& sum : *sums) sum /= total;
  }
  out.search.log_total = out.models[0].score() + std::log(total);
  return out;
}

Posterior assemble(Findings findings, const ModelSpace& space) {
  if (findings.models.empty() && findings.search.stop_reason == "cancelled") throw Cancelled();
  require(!findings.models.empty() || findings.search.stop_reason != "time_limit",
          "time_limit passed before any model that model_prior allows was found");
  require(
      !findings.models.empty(),
      "no model is left: those that model_prior allows exceed max_size or have dependent columns");
  const TermGraph& graph = space.graph();
  Posterior out;
  out.exact = findings.exact;
  out.search = findings.search;
  out.search.prior_b = space.b();
  out.always = graph.always;
  out.inclusion = for_all_terms(graph, findings.inclusion, 1);
  out.inclusion_error = for_all_terms(graph, findings.inclusion_error, 0);
  out.size_probability = without_trailing_zeros(findings.size_probability);
  for (const auto& chain : findings.chain_inclusion) {
    const std::vector<double> values = for_all_terms(graph, chain, 1);
    out.chain_inclusion.insert(out.chain_inclusion.end(), values.begin(), values.end());
  }
  const PriorSummary prior = summarise_prior(space);
  out.prior_inclusion = for_all_terms(graph, prior.inclusion, 1);
  out.prior_size_probability = without_trailing_zeros(prior.size_probability);

  Models& models = out.models;
  models.listed = findings.listed;
  models.weight = std::move(findings.weights);
  std::size_t terms = 0;
  for (const ScoredModel& model : findings.models) terms += model.terms.size();
  models.terms.reserve(terms);
  models.start.reserve(findings.models.size() + 1);
  for (auto* values : {&models.log_evidence, &models.log_prior})
    values->reserve(findings.models.size());
  for_each_model(findings.models, [&](ScoredModel& model) {
    // Each is freed while it is in the cache.
    for (const int term : Indices(std::move(model.terms)))
      models.terms.push_back(graph.optional[term]);
    models.start.push_back(static_cast<std::int64_t>(models.terms.size()));
    models.log_evidence.push_back(model.log_evidence);
    models.log_prior.push_back(model.log_prior);
  });
  return out;
}

}  // namespace bayesleaps
