#pragma once

#include <memory>

#include "glm/newton.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// A GLM's prior on coefficients: each model's Bayes factor, and the ceiling that goes with it.
// Threads share it. Each is one class of evidence.cpp, and one line of make_glm_evidence.
class GlmEvidence {
 public:
  GlmEvidence() = default;
  GlmEvidence(const GlmEvidence&) = delete;
  GlmEvidence& operator=(const GlmEvidence&) = delete;
  virtual ~GlmEvidence() = default;

  // Of a model with some optional columns, which follow the fixed ones. Leaves its fit in `newton`.
  virtual double log_bayes_factor(const Indices& columns, Newton& newton) const = 0;
  // Its misfit is the least loss, and it never rises with the columns.
  [[nodiscard]] virtual std::unique_ptr<Ceiling> make_ceiling() const = 0;
};

std::unique_ptr<const GlmEvidence> make_glm_evidence(const Evidence& evidence, const NullFit& null);

}  // namespace bayesleaps
