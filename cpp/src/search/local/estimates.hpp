#pragma once

#include <vector>

#include "search/findings.hpp"
#include "search/local/chain.hpp"

namespace bayesleaps {

// Sets the inclusion probabilities, by chain and overall, and their standard errors: NaN while any
// chain is too short to tell.
void estimate_inclusion(const std::vector<Chain>& chains, const ChainPlan& plan,
                        const ModelSpace& space, Findings& out);

}  // namespace bayesleaps
