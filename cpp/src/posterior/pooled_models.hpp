#pragma once

#include "bayesleaps/posterior.hpp"
#include "support/common.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The probabilities of a mixture of posteriors. A model is listed if any part lists it, and has the
// weight that those parts give it. The others' samples of their unlisted models follow.
struct PooledModels {
  // Throws unless the parts are of one question.
  PooledModels(const std::vector<const Posterior*>& parts, const Vector& weights, Monitor& monitor);

  Posterior posterior;
  // For each part, the place of each of its models.
  std::vector<Indices> places;
};

}  // namespace bayesleaps
