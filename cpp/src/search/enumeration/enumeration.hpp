#pragma once

#include <cstdint>
#include <optional>

#include "search/engine.hpp"
#include "search/linear_target.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// Whether an enumeration could ever finish, and fits in memory.
bool is_enumerable(const LinearTarget& target);

// Sums over all models, skipping at most a share `tol` of the posterior. It gives up once it
// expects more than `budget` work, counted in models, and stops in time to leave some for sampling.
// It then returns the last pass that it finished, whose error is above `tol`, or nothing.
std::optional<Enumerated> enumerate(const LinearTarget& target, double tol, double budget,
                                    std::uint64_t seed, Monitor& monitor, Remote* remote);

}  // namespace bayesleaps
