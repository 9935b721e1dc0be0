#pragma once

#include <vector>

#include "search/kept_models.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// Drops each model that has a more probable submodel. If the monitor cancels that, it drops all
// that it has not reached too, and returns false.
bool drop_beaten_by_submodels(std::vector<ScoredModel>& ranked, Monitor& monitor);

}  // namespace bayesleaps
