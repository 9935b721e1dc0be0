#pragma once

#include <vector>

#include "linear/target.hpp"

namespace bayesleaps {

// Lists of terms, the most telling first, that may pay only together. No single flip or swap leads
// to such terms, so climbs and chains would never meet them. `best` is the best model known.
std::vector<Indices> find_leads(const LinearTarget& target, const Indices& best, Monitor& monitor);

}  // namespace bayesleaps
