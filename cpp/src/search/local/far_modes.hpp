#pragma once

// Starts for the modes that no single flip leads to. Each needs a mode to have been found.

#include "data/reduction.hpp"
#include "search/local/mode_finder.hpp"

namespace bayesleaps {

// Tries each set of terms beside the best mode's, and alone.
void follow_leads(const std::vector<Indices>& leads, ModeFinder& finder);

// Tries the two terms that add the most to the model, and for each of its terms the two that best
// replace it. The first of a pair is among the `most_terms` that do best alone.
void try_pairs(const Indices& model, int most_terms, ModeFinder& finder, Monitor& monitor);

// A dependency that a good mode has much of gives other models with the same fit, and some of
// those may do with fewer terms.
void follow_dependencies(const Reduction& reduction, ModeFinder& finder, Monitor& monitor);

// Starts afresh with none of the best mode's terms, in case others can do their work.
void do_without_best(ModeFinder& finder, Monitor& monitor);

// The best mode and many more terms, added greedily from all of them, or nothing if the prior rules
// that out. Large models can hold most of the posterior though each is improbable, so some chains
// start here.
std::optional<Indices> overfit(ModeFinder& finder, Monitor& monitor);

}  // namespace bayesleaps
