#pragma once

#include <functional>
#include <optional>

#include "search/linear_target.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The proven best model, found on this thread by a search that does not depend on the clock.
// Nothing if that takes over `most_nodes`, or once `keep_going` returns false.
std::optional<ScoredModel> find_best_model(const LinearTarget& target, Monitor& monitor,
                                           double most_nodes,
                                           const std::function<bool()>& keep_going);

}  // namespace bayesleaps
