#pragma once

#include <memory>

#include "glm/evidence/evidence.hpp"
#include "posterior/fitter.hpp"

namespace bayesleaps {

// Of a posterior that holds its rows. Its columns are the basis's.
// Its terms are those of the basis, unless `starts` says where each begins among its optional
// columns.
GlmDesign design_of(const Posterior& posterior, const Indices& starts = {});

// Each model's coefficients are normal. The fits are the stored ones, or else made from the rows.
std::unique_ptr<const Refitter> make_glm_refitter(const Posterior& posterior);

}  // namespace bayesleaps
