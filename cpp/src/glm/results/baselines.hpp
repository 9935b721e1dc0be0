#pragma once

#include <optional>

#include "glm/design.hpp"
#include "posterior/average.hpp"

namespace bayesleaps {

// The log cumulative baseline hazards of a Cox posterior's models. Threads share it.
class Baselines {
 public:
  Baselines(const Average& average, Monitor& monitor);

  // At each event time.
  [[nodiscard]] Vector of(int model) const;
  // For each of these times, the last event time that it reaches, or -1.
  [[nodiscard]] Indices places_of(const Vector& times) const;

 private:
  const Posterior& posterior_;
  const Fits& fits_;
  std::optional<GlmDesign> design_;
};

// The models' baselines and then the median model's, in the form that is stored.
GlmFits::Hazards compact_baselines(const Average& average, const Average& median, Monitor& monitor);
Vector stored_baseline(const GlmFits::Hazards& hazards, int model);
// A single model's, which is its own median.
GlmFits::Hazards sole_baseline(Vector values);

}  // namespace bayesleaps
