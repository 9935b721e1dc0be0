#pragma once

// A GLM posterior whose models' fits stand in for its training rows.

#include <optional>

#include "posterior/average.hpp"

namespace bayesleaps {

// All that says nothing of a single row, but for the times of events. No column separates.
GlmRows without_rows(const GlmRows& rows);

// The average's posterior must hold its rows. The rest is as in Results::without_rows.
Posterior with_stored_fits(const Average& average, const Results::Criteria& criteria,
                           std::optional<int> max_size, Monitor& monitor);

// Whether the stored fits are those of the posterior's models.
bool has_whole_fits(const Posterior& posterior);

std::unique_ptr<Fitter> make_stored_fitter(const Posterior& posterior);
// As Refitter::complete, for a listed model or the median one.
double take_stored_fit(const Posterior& posterior, Posterior& single);

}  // namespace bayesleaps
