#pragma once

#include "search/runner.hpp"

namespace bayesleaps {

// The posterior over all models, by enumeration or by sampling.
Posterior search_all(const Engine& engine, const Runner& runner, const AverageOptions& options,
                     Monitor& monitor);

}  // namespace bayesleaps
