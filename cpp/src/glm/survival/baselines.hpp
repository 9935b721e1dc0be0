#pragma once

#include <optional>

#include "glm/design.hpp"
#include "posterior/average.hpp"

namespace bayesleaps {

// The baseline hazards of a Cox posterior's models. Threads share it.
class Baselines {
 public:
  Baselines(const Average& average, Monitor& monitor);

  // At each event time.
  [[nodiscard]] Hazard of(int model) const;
  // The means are multiplied by the root of the model's covariance.
  [[nodiscard]] Hazard with_errors(int model, Fits::Reader& reader) const;
  // For each of these times, the last event time of the stratum that it reaches, or -1.
  [[nodiscard]] Indices places_of(int stratum, const Vector& times) const;

 private:
  [[nodiscard]] Hazard from_rows(int model, bool with_errors) const;

  const Posterior& posterior_;
  const Fits& fits_;
  std::optional<GlmDesign> design_;
  double earliest_ = 0;  // Of the event times.
  double latest_ = 0;
};

// The models' baselines and then the median model's, in the form that is stored.
GlmFits::Hazards compact_baselines(const Average& average, const Average& median, Monitor& monitor);
// From those: of one fit alone, which is its own median. `sizes` has each fit's number of columns.
GlmFits::Hazards sole_baseline(const Posterior& posterior, int model, const Indices& sizes);

}  // namespace bayesleaps
