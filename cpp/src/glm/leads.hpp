#pragma once

#include "glm/target.hpp"

namespace bayesleaps {

// As Engine::leads: the terms that the model with every column cannot do without.
std::vector<Indices> find_leads(const GlmTarget& target, const Indices& open, Monitor& monitor);

}  // namespace bayesleaps
