#include "search/average.hpp"

#include <map>

#include "bayesleaps/search.hpp"
#include "search/local/sampler.hpp"

namespace bayesleaps {
namespace {

// Far below any digit that a table shows.
constexpr double kDefaultBound = 1e-6;
// However loose tol is, the sampler's warm-up costs this share of a default run.
constexpr double kLeastSamplingShare = 0.1;

// How much enumeration may cost before sampling is the faster way. Sampling costs 1 / tol^2.
double enumeration_budget(const Engine& engine, const AverageOptions& options) {
  if (options.method == Method::kSample) return 0;
  if (options.method == Method::kEnumerate || options.tol == 0.0) {
    require(engine.is_enumerable(),
            "there are too many models to enumerate; lower max_size, or use method=\"sample\" with "
            "a positive tol");
    return kInfinity;
  }
  const Engine::Costs costs = engine.costs();
  const double budget = std::clamp(
      costs.sampling * square(kDefaultStandardError / options.tol.value_or(kDefaultStandardError)),
      costs.sampling * kLeastSamplingShare, costs.minute);
  return engine.is_enumerable() && engine.space().count_models() < costs.saving * budget ? budget
                                                                                         : 0;
}

}  // namespace

Posterior search_all(const Engine& engine, const Runner& runner, const AverageOptions& options,
                     Monitor& monitor) {
  require(options.tol.value_or(0) >= 0 && options.tol.value_or(0) < 1,
          "tol must be from 0 up to 1");
  require(options.method != Method::kSample || options.tol != 0.0, "sampling needs a positive tol");
  const double bound = options.tol.value_or(kDefaultBound);
  const double budget = enumeration_budget(engine, options);
  std::optional<Enumerated> sums;
  try {
    if (budget > 0) sums = engine.enumerate(bound, budget, options.seed, runner, monitor);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): sampling takes over.
  }
  if (!sums && monitor.interrupted()) throw Cancelled();

  // A pass that fell short of the bound may still be as good as sampling would be.
  const double standard_error = options.tol.value_or(0) > 0 ? *options.tol : kDefaultStandardError;
  const bool timed_out = budget == kInfinity && !(sums && sums->error <= bound);
  Posterior posterior;
  if (sums && (sums->error <= bound || (timed_out && sums->error <= kDefaultStandardError))) {
    sums->findings.exact = sums->error <= bound;
    posterior =
        engine.conclude(std::move(sums->findings), index_range(0, engine.space().terms()), monitor);
    posterior.moments = std::move(sums->moments);
  } else {
    Findings findings = sample(engine, runner, standard_error, options.seed, monitor);
    const Indices used = findings.used_terms();
    posterior = engine.conclude(std::move(findings), used, monitor);
  }
  if (timed_out) posterior.search.stop_reason = monitor.stop_reason();
  return posterior;
}

WindowShare window_share(const Posterior& window, const Posterior& whole) {
  if (whole.search.method == "enumerate") {
    return {std::min(1.0, std::exp(window.search.log_total - whole.search.log_total)),
            !whole.exact};
  }
  // Every distinct model that either search met counts towards a lower bound on the total.
  std::map<Indices, double> scores;
  for (const Models* models : {&window.models, &whole.models}) {
    for (int i = 0; i < length(models->weight); ++i) {
      scores.emplace(Indices(models->terms.begin() + models->start[i],
                             models->terms.begin() + models->start[i + 1]),
                     models->log_evidence[i] + models->log_prior[i]);
    }
  }
  double log_total = -kInfinity;
  for (const auto& [terms, score] : scores) log_total = log_add(log_total, score);
  return {std::min(1.0, std::exp(window.search.log_total - log_total)), true};
}

}  // namespace bayesleaps
