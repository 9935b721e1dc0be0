#pragma once

#include "glm/evidence/evidence.hpp"
#include "search/findings.hpp"

namespace bayesleaps {

// Of all the design's columns, over the models found. Throws if the monitor is cancelled.
Moments moments_of(const Findings& findings, const NullFit& null, const GlmEvidence& evidence,
                   Monitor& monitor);

}  // namespace bayesleaps
