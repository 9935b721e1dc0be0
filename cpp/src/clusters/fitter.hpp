#pragma once

#include "posterior/fitter.hpp"

namespace bayesleaps {

// Coefficients come from the clusters' problem, and what describes the rows from `plain`.
std::unique_ptr<const Refitter> make_clustered_refitter(const Posterior& posterior,
                                                        std::unique_ptr<const Refitter> plain);

// Takes any moments from the slopes of the clusters' problem to all of a GLM's coefficients.
void spread_moments(Posterior& posterior);

}  // namespace bayesleaps
