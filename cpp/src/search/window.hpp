#pragma once

#include <optional>

#include "search/runner.hpp"

namespace bayesleaps {

Posterior search_window(const Engine& engine, const Runner& runner, const WindowOptions& options,
                        Monitor& monitor);

// The proven best model, found on this thread by a search that does not depend on the clock.
// Nothing if that takes over `most_work`, as TreeWorker counts it, or once the monitor stops.
std::optional<ScoredModel> find_best_model(const Engine& engine, Monitor& monitor,
                                           double most_work);

// Among the models above that score, and as far as so much work can tell.
std::vector<ScoredModel> best_of_each_size(const Engine& engine, double least_score,
                                           Monitor& monitor, double most_work);

}  // namespace bayesleaps
