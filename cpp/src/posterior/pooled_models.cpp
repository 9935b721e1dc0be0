#include "posterior/pooled_models.hpp"

#include <map>
#include <utility>

#include "posterior/fitter.hpp"
#include "posterior/source.hpp"

namespace bayesleaps {
namespace {

constexpr double kSamePrior = 1e-9;

using Parts = std::vector<const Posterior*>;

void require_alike(const Posterior& one, const Posterior& other) {
  const auto require_same = [](bool is_same, const char* what) {
    if (!is_same) throw InputError(std::string("the posteriors to pool differ in ") + what);
  };
  require_same(one.basis.term_of_column == other.basis.term_of_column, "their terms");
  require_same(one.always == other.always, "the terms that are always in");
  require_same(one.basis.has_intercept == other.basis.has_intercept, "their intercepts");
  require_same(one.glm.family == other.glm.family && one.glm.classes == other.glm.classes &&
                   one.glm.breslow == other.glm.breslow,
               "their families");
  require_same(one.glm.has_offset == other.glm.has_offset, "their offsets");
  require_same(one.clusters.active() == other.clusters.active(), "their clusters");
  require_same(one.absorbed.levels.size() == other.absorbed.levels.size(), "what they absorb");
  require_same(one.evidence.name == other.evidence.name &&
                   one.evidence.parameters == other.evidence.parameters,
               "their evidence");
  require_same((one.search.method == "window") == (other.search.method == "window"),
               "their searches: one is a window");
  // A column that one table happens to leave constant has no part in its prior.
  if (one.dependencies.constant != other.dependencies.constant) return;
  require_same(std::equal(one.prior_inclusion.begin(), one.prior_inclusion.end(),
                          other.prior_inclusion.begin(),
                          [](double a, double b) { return std::abs(a - b) < kSamePrior; }),
               "their model priors, or in rules such as requires and exclusive");
}

Vector mean_of(const Parts& parts, const Vector& weights, Vector Posterior::* field) {
  Vector out;
  for (int j = 0; j < length(parts); ++j) {
    const Vector& own = parts[j]->*field;
    out.resize(std::max(out.size(), own.size()));
    for (int i = 0; i < length(own); ++i) out[i] += weights[j] * own[i];
  }
  return out;
}

// Chains of one seed err alike, so the mean of the parts' errors is the safe one.
void pool_terms(const Parts& parts, const Vector& weights, Posterior& out) {
  for (const auto field : {&Posterior::inclusion, &Posterior::inclusion_error,
                           &Posterior::prior_inclusion, &Posterior::size_probability,
                           &Posterior::prior_size_probability, &Posterior::chain_inclusion})
    out.*field = mean_of(parts, weights, field);
  for (const Posterior* part : parts) {
    if (part->chain_inclusion.size() != out.chain_inclusion.size()) out.chain_inclusion.clear();
  }
  // Weights sum to 1 only to rounding.
  for (const auto field : {&Posterior::inclusion, &Posterior::prior_inclusion}) {
    for (int term = 0; term < length(out.inclusion); ++term) {
      const auto is_certain = [&](const Posterior* part) { return (part->*field)[term] == 1; };
      double& own = (out.*field)[term];
      own = std::all_of(parts.begin(), parts.end(), is_certain) ? 1 : std::min(own, 1.0);
    }
  }
}

void pool_reports(const Parts& parts, const Vector& weights, Posterior& out) {
  const Posterior& first = *parts[0];
  out.exact = true;
  out.always = first.always;
  out.evidence = first.evidence;
  out.basis = first.basis;
  out.basis.factor = {};
  out.absorbed.levels = first.absorbed.levels;
  out.absorbed.singletons = first.absorbed.singletons;
  out.clusters.are_rows = first.clusters.are_rows;
  out.clusters.basis.rows = first.clusters.basis.rows;
  GlmRows& glm = out.glm;
  glm.family = first.glm.family;
  glm.breslow = first.glm.breslow;
  glm.has_offset = first.glm.has_offset;
  glm.classes = first.glm.classes;
  glm.dispersion = 0;
  SearchReport& search = out.search = {first.search.method, first.search.stop_reason};
  double log_null = -kInfinity;
  for (int j = 0; j < length(parts); ++j) {
    const Posterior& part = *parts[j];
    out.exact = out.exact && part.exact;
    glm.dispersion += weights[j] * (part.glm.dispersion - first.glm.dispersion);
    glm.cases += weights[j] * part.glm.cases;
    glm.events += weights[j] * part.glm.events;
    glm.separating = sorted(joined(glm.separating, part.glm.separating));
    out.clusters.lone = sorted(joined(out.clusters.lone, part.clusters.lone));
    Dependencies& found = out.dependencies;
    found.constant = sorted(joined(found.constant, part.dependencies.constant));
    found.redundant = sorted(joined(found.redundant, part.dependencies.redundant));
    for (const Indices& set : part.dependencies.sets) found.sets.push_back(set);
    if (part.search.method == "sample") search.method = part.search.method;
    if (search.stop_reason == "complete" ||
        (search.stop_reason == "converged" && part.search.stop_reason != "complete"))
      search.stop_reason = part.search.stop_reason;
    search.nodes += part.search.nodes;
    search.models_scored += part.search.models_scored;
    search.seconds += part.search.seconds;
    log_null = log_add(log_null, std::log(weights[j]) - part.search.log_total);
  }
  glm.dispersion += first.glm.dispersion;
  std::vector<Indices>& sets = out.dependencies.sets;
  std::sort(sets.begin(), sets.end());
  sets.erase(std::unique(sets.begin(), sets.end()), sets.end());
  // The null model's evidence is then 1 in the mixture too.
  search.log_total = -log_null;
}

void append(Models& models, const Indices& terms, double log_evidence, double log_prior,
            double weight) {
  models.terms.insert(models.terms.end(), terms.begin(), terms.end());
  models.start.push_back(static_cast<std::int64_t>(models.terms.size()));
  models.log_evidence.push_back(log_evidence);
  models.log_prior.push_back(log_prior);
  models.weight.push_back(weight);
}

}  // namespace

PooledModels::PooledModels(const Parts& parts, const Vector& weights, Monitor& monitor)
    : places(parts.size()) {
  for (const Posterior* part : parts) require_alike(*parts[0], *part);
  pool_terms(parts, weights, posterior);
  pool_reports(parts, weights, posterior);

  struct Entry {
    double weight = 0;
    double log_weight = -kInfinity;  // Which does not underflow.
    double log_prior = 0;
    std::vector<std::pair<int, int>> sources{};
  };
  std::map<Indices, Entry> listed;
  for (int j = 0; j < length(parts); ++j) {
    const Models& own = parts[j]->models;
    places[j].resize(own.weight.size());
    for (int model = 0; model < own.listed; ++model) {
      if (model % kModelsBetweenPolls == 0) monitor.throw_if_cancelled();
      Entry& entry = listed[terms_of(own, model)];
      entry.weight += weights[j] * own.weight[model];
      entry.log_prior = own.log_prior[model];
      entry.log_weight =
          log_add(entry.log_weight, std::log(weights[j]) + own.log_evidence[model] +
                                        own.log_prior[model] - parts[j]->search.log_total);
      entry.sources.emplace_back(j, model);
    }
  }
  std::vector<const std::pair<const Indices, Entry>*> ranked;
  ranked.reserve(listed.size());
  for (const auto& each : listed) ranked.push_back(&each);
  std::stable_sort(ranked.begin(), ranked.end(), [](const auto* a, const auto* b) {
    return std::tie(a->second.weight, a->second.log_weight) >
           std::tie(b->second.weight, b->second.log_weight);
  });
  Models& models = posterior.models;
  for (const auto* each : ranked) {
    const auto& [terms, entry] = *each;
    for (const auto& [part, model] : entry.sources) places[part][model] = length(models.weight);
    append(models, terms, entry.log_weight - entry.log_prior + posterior.search.log_total,
           entry.log_prior, entry.weight);
  }
  models.listed = length(ranked);
  for (int j = 0; j < length(parts); ++j) {
    const Models& own = parts[j]->models;
    for (auto model = static_cast<int>(own.listed); model < length(own.weight); ++model) {
      places[j][model] = length(models.weight);
      append(models, terms_of(own, model), -kInfinity, own.log_prior[model],
             weights[j] * own.weight[model]);
    }
  }
}

}  // namespace bayesleaps
