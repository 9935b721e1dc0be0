#pragma once

#include "posterior/average.hpp"

namespace bayesleaps {

// A Cox posterior's, at each time for one new row after another. It borrows all but x, and
// serves only quantiles.
Distributions cumulative_hazards(const Average& average, const AnyMatrix& x, const Vector& times,
                                 const PredictOptions& options);
Vector quantiles_of_survival(const Distributions& hazards, Vector probabilities,
                             const RunOptions& options);

}  // namespace bayesleaps
