#pragma once

#include "bayesleaps/distributions.hpp"
#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// `weights` has a column for each part, and a row for each of their rows or one for all. They need
// not sum to 1. A part that knows nothing of a row has no weight in it, unless no part knows.
Distributions mixed_by_row(std::vector<Distributions> parts, RowMatrix weights);

// The mean and SD of a mixture, from its parts'. NaN where none with weight is known.
std::pair<double, double> mean_and_sd(const Vector& weights, const Vector& means,
                                      const Vector& sds);

}  // namespace bayesleaps
