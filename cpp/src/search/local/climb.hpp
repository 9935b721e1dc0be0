#pragma once

#include "search/local/scan.hpp"

namespace bayesleaps {

// In a walker's score. Less is rounding, as between twins.
inline constexpr double kLeastRise = 1e-4;

// Flips and swaps for as long as the score rises. No banned term enters.
void climb(Walker& walker, const Indices& banned, Monitor& monitor);

// The same by exact scores, where a walker's own are estimates.
void climb_exactly(Walker& walker, const Indices& banned, Monitor& monitor);

// Whether or not the score rises. Returns false if no term can enter.
bool add_best_term(Walker& walker, const Indices& banned);

// Terms may pay only together, so this adds them for a while even as the score falls. It ends at
// the best model on the way.
void step_forward(Walker& walker, const Indices& banned, Monitor& monitor);

}  // namespace bayesleaps
