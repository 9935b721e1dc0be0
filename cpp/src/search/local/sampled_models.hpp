#pragma once

#include "search/local/chain.hpp"
#include "search/local/copies.hpp"

namespace bayesleaps {

struct Reach {
  // The models agree with every inclusion probability above this, if their columns can be afforded.
  double least_inclusion;
  // The result needs a factor of those columns, in so many rows.
  int rows;
};

// Sets the models, their weights and the sizes. `out` has the inclusion probabilities, in the
// original space.
void report_models(const std::vector<Chain>& chains, const std::vector<ScoredModel>& modes,
                   Copies& copies, Reach reach, Walkers& walkers, Monitor& monitor, Findings& out);

}  // namespace bayesleaps
