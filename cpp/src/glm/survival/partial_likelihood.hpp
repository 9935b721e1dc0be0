#pragma once

#include "glm/survival/risk_sets.hpp"

namespace bayesleaps {

// Cox's. Both arguments must outlive it.
std::unique_ptr<Likelihood> make_partial_likelihood(const Response& response, const RiskSets& sets);

// As Response::baseline.
Hazard find_baseline(const Response& response, const RiskSets& sets, const double* eta,
                     const kernels::ColumnList* columns);

}  // namespace bayesleaps
