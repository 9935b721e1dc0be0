#pragma once

#include <memory>

#include "glm/newton.hpp"
#include "posterior/fitter.hpp"

namespace bayesleaps {

// What it takes to fit any set of a GLM posterior's terms again. Its columns are the basis's.
struct GlmBasis {
  explicit GlmBasis(const Posterior& posterior);
  GlmBasis(const GlmBasis&) = delete;
  GlmBasis& operator=(const GlmBasis&) = delete;
  ~GlmBasis() = default;

  [[nodiscard]] Indices columns_of(const Models& models, std::int64_t model) const;

  GlmDesign design;
  NullFit null;
  Indices place;  // As places_of_terms gives.
};

// Each model's coefficients are normal, about its fit.
std::unique_ptr<const Refitter> make_glm_refitter(const Posterior& posterior);

}  // namespace bayesleaps
