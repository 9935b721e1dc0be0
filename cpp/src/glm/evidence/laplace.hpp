#pragma once

#include "glm/evidence/evidence.hpp"

namespace bayesleaps {

// Laplace's method at the posterior mode, over the slopes and the fixed coefficients together.
std::unique_ptr<const GlmEvidence> make_laplace(const NullFit& null, SlopePrior prior);

}  // namespace bayesleaps
