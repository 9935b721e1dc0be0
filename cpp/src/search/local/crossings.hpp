#pragma once

// Where a chain needs more than flips and swaps to get across.

#include <utility>
#include <vector>

#include "search/local/mode_finder.hpp"

namespace bayesleaps {

// A move between the models that hold all of one list and none of the other.
struct Jump {
  Indices one;
  Indices other;
  double chance = 1;  // Of being tried at a tick.
};

// One for each valley between a mode and the best, and those that bring in a term with its parents.
// The first kind come first, and `between_modes` is set to their number.
std::vector<Jump> find_jumps(ModeFinder& finder, Monitor& monitor, int& between_modes);

// Pairs of sizes with no prior mass between them, or next to none.
std::vector<std::pair<int, int>> find_gaps(const ModelSpace& space);

template <class A>
void fields(A& archive, Jump& jump) {
  archive(jump.one, jump.other, jump.chance);
}

}  // namespace bayesleaps
