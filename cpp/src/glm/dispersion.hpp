#pragma once

#include "data/term_graph.hpp"
#include "glm/newton.hpp"

namespace bayesleaps {

struct Dispersion {
  double value = 1;
  // A coefficient for each column of the design, if the model of all columns was fitted.
  Vector largest_fit;
  // Whether the time limit came first, so that the value is only the null model's.
  bool is_provisional = false;
};

// The Pearson statistic over its degrees of freedom where two tests both find counts to vary more
// than the likelihood says, and otherwise 1. docs/glm.md has the rule. The design's own dispersion
// must be 1, `trials` is as in Cases, and `independent` says that its columns are known to be so.
Dispersion estimate_dispersion(const NullFit& null, const TermGraph& graph, const Vector& trials,
                               bool independent, Monitor& monitor);

}  // namespace bayesleaps
