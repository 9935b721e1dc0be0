#pragma once

#include <cstdint>

#include "search/engine.hpp"

namespace bayesleaps {

inline constexpr double kDefaultStandardError = 0.005;

// Runs chains until every inclusion probability has a standard error of at most `tol`, or the
// monitor stops them.
Findings sample(const Engine& engine, double tol, std::uint64_t seed, Monitor& monitor);

}  // namespace bayesleaps
