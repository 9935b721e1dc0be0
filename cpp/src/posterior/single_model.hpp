#pragma once

// One model of a posterior, taken out as a posterior of its own.

#include <optional>

#include "posterior/fitter.hpp"

namespace bayesleaps {

// The terms are in the user's numbering.
Posterior given_terms(const Posterior& posterior, const Indices& terms, const Refitter& refitter,
                      Monitor& monitor);

// As median_model says, by this inclusion. With no factor to judge by, it takes all that it wants.
struct MedianTerms {
  Indices taken;  // Both ascend.
  Indices left_out;
};
MedianTerms median_terms(const Posterior& posterior, const Vector& inclusion,
                         std::optional<int> max_size, const Refitter& refitter, Monitor& monitor);

MedianModel given_median_terms(const Posterior& posterior, std::optional<int> max_size,
                               const Refitter& refitter, Monitor& monitor);

}  // namespace bayesleaps
