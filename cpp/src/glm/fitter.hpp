#pragma once

#include <memory>

#include "glm/newton.hpp"
#include "posterior/fits.hpp"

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
  // For each of the user's terms, -1 if it is always in or the basis lacks it.
  Indices place;
};

// Each model's coefficients are normal, about its fit.
std::unique_ptr<Fitter> make_glm_fitter(const Posterior& posterior);

// Weights differ from model to model, so nothing can be projected out for all of them. In this
// basis every column is a slope, and the response is the linear predictor.
Basis with_nothing_forced(Basis basis);

// Completes the posterior given one model, whose basis is some of the whole's.
void refit_alone(const Posterior& whole, Posterior& single, Monitor& monitor);

}  // namespace bayesleaps
