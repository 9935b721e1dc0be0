#pragma once

#include "glm/target.hpp"

namespace bayesleaps {

// As Engine::leads.
std::vector<Indices> find_leads(const GlmTarget& target, const Indices& open, const Indices& best,
                                Monitor& monitor);

}  // namespace bayesleaps
