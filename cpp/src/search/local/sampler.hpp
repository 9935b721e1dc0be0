#pragma once

#include <cstdint>

#include "search/runner.hpp"

namespace bayesleaps {

inline constexpr double kDefaultStandardError = 0.005;

// Runs chains until every inclusion probability has a standard error of at most `tol`, or the
// monitor stops them.
Findings sample(const Engine& engine, const Runner& runner, double tol, std::uint64_t seed,
                Monitor& monitor);

// A worker's side of that.
std::string serve_chains(const Engine& engine, const std::string& task);

}  // namespace bayesleaps
