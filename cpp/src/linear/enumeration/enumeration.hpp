#pragma once

#include <cstdint>
#include <optional>

#include "linear/target.hpp"
#include "search/runner.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// Whether an enumeration could ever finish, and fits in memory.
bool is_enumerable(const LinearTarget& target);

// As Engine::enumerate, for the engine of this target. What falls short of `tol` is the last pass
// that it finished.
std::optional<Enumerated> enumerate(const Engine& engine, const LinearTarget& target, double tol,
                                    double budget, std::uint64_t seed, const Runner& runner,
                                    Monitor& monitor);

// A worker's side of that.
std::string serve_units(const LinearTarget& target, const std::string& task);

}  // namespace bayesleaps
