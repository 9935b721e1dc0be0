#pragma once

#include <vector>

#include "linear/target.hpp"

namespace bayesleaps {

// As Engine::leads. `whole` is the Gram matrix of all the regressors, or null.
std::vector<Indices> find_leads(const LinearTarget& target, const Block* whole, const Indices& open,
                                const Indices& best, Monitor& monitor);

}  // namespace bayesleaps
