#pragma once

#include <vector>

#include "search/model_space.hpp"

namespace bayesleaps {

struct PriorSummary {
  std::vector<double> inclusion;
  std::vector<double> size_probability;
};

// The model prior once heredity and the size cap restrict it. Dependent columns are ignored. It is
// counted exactly, or estimated by Gibbs sampling where counting would take over some 20 ms.
PriorSummary summarise_prior(const ModelSpace& space);

}  // namespace bayesleaps
