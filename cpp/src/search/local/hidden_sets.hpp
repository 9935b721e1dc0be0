#pragma once

#include <vector>

#include "data/reduction.hpp"

namespace bayesleaps {

// The sets of two or more of these terms, neighbours by their correlations, that best explain two
// responses: what the best model leaves, and what the null model does. The best model may be a poor
// imitation of a set, which hides it. `products` has a row for each: the terms' columns' products
// with it, in units of its noise. `whole` is as in for_each_neighbourhood.
std::vector<Indices> hidden_sets(const Reduction& data, const Block* whole, const Indices& terms,
                                 const Block& products, Monitor& monitor);

}  // namespace bayesleaps
