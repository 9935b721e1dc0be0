#pragma once

#include <cstdint>

#include "search/assemble.hpp"
#include "search/local/mode_finder.hpp"

namespace bayesleaps {

inline constexpr double kDefaultStandardError = 0.005;

// Runs chains until every inclusion probability has a standard error of at most `tol`, or the
// monitor stops them. `check_best` sees the best mode before they start.
Findings sample(const Walkers::Factory& make_walker,
                const std::function<void(const Indices&)>& check_best, double tol,
                std::uint64_t seed, Monitor& monitor);

}  // namespace bayesleaps
