#include "bayesleaps/search.hpp"

#include "api/job.hpp"
#include "search/average.hpp"
#include "search/window.hpp"

namespace bayesleaps {
namespace {

template <class Options>
Posterior run_search(Posterior (*search)(const Engine&, const Runner&, const Options&, Monitor&),
                     const Problem& problem, const Options& options) {
  Monitor monitor(options, kGraceSeconds);
  const auto engine = problem.regression().make_engine(options);
  Posterior posterior =
      search(*engine, make_runner(problem.regression(), options), options, monitor);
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
