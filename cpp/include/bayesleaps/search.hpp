#pragma once

#include <string>
#include <vector>

#include "bayesleaps/options.hpp"
#include "bayesleaps/posterior.hpp"
#include "bayesleaps/problem.hpp"

namespace bayesleaps {

// Every model whose posterior probability exceeds 1 / ratio of the best one's.
Posterior occam_window(const Problem& problem, const WindowOptions& options = {});

// The posterior over all models.
Posterior average(const Problem& problem, const AverageOptions& options = {});

struct WindowShare {
  double share;
  bool is_upper_bound;
};
// The part of the whole posterior that a window holds. Both must have the same problem and priors.
WindowShare window_share(const Posterior& window, const Posterior& whole);

// The vector instruction sets that this machine can run, the widest first. That one is used
// unless the environment variable BAYESLEAPS_ISA names another when the library is first called.
std::vector<std::string> instruction_sets();

}  // namespace bayesleaps
