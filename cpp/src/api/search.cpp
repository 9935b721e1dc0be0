#include "bayesleaps/search.hpp"

#include "api/job.hpp"
#include "search/average.hpp"
#include "search/g_prior.hpp"
#include "search/window.hpp"

namespace bayesleaps {
namespace {

template <class Options>
Posterior run_search(Posterior (*search)(const Engine&, const Runner&, const Options&, Monitor&),
                     const Problem& problem, Options options) {
  if (is_named(options.evidence, "usual")) options.evidence = problem.regression().usual_evidence();
  problem.regression().adapt(options);
  Monitor monitor(options, kGraceSeconds);
  const auto engine = problem.regression().make_engine(options);
  Posterior posterior =
      search(*engine, make_runner(problem.regression(), options), options, monitor);
  problem.regression().finish(posterior);
  posterior.search.seconds = monitor.seconds();
  return posterior;
}

}  // namespace

Posterior occam_window(const Problem& problem, const WindowOptions& options) {
  return run_search(search_window, problem, options);
}

Posterior average(const Problem& problem, const AverageOptions& options) {
  return run_search(search_all, problem, options);
}

}  // namespace bayesleaps
