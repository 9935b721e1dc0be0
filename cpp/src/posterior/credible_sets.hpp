#pragma once

#include <functional>

#include "bayesleaps/results.hpp"
#include "support/block.hpp"
#include "support/common.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The optional terms that may be in a set, most probable first.
Indices candidates_for_sets(const Posterior& posterior);

// The largest correlation in size between any combinations of two terms' columns, once the forced
// ones are projected out. NaN for a term that the posterior has no data of.
using Correlations = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
Correlations correlations_of(const Posterior& posterior, const Indices& terms, Monitor& monitor);

// For each of some sets of terms, none of which holds a term twice.
Vector any_inclusion_of(const Posterior& posterior, const std::vector<Indices>& sets,
                        Monitor& monitor);
std::vector<CredibleSet> grow_sets(const Posterior& posterior, double level, double min_correlation,
                                   const std::function<Correlations(const Indices&)>& correlate,
                                   Monitor& monitor);

}  // namespace bayesleaps
