#pragma once

#include "glm/evidence/evidence.hpp"
#include "search/g_prior.hpp"

namespace bayesleaps {

// The g-prior's large-sample Bayes factor, integrated over g, or maximised if there is no prior on
// it (Johnson 2008; Held, Sabanes Bove and Gravestock 2015).
std::unique_ptr<const GlmEvidence> make_test_based(const NullFit& null, PriorsOnG priors);

}  // namespace bayesleaps
