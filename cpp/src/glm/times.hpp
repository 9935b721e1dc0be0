#pragma once

#include "bayesleaps/posterior.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// How far above `time` another may be by rounding alone. Times far from 0, such as timestamps, are
// judged by their range instead.
inline double rounding_of(double time, double latest, double earliest) {
  // The root of float64's precision, as in R's survival package: a difference of two dates keeps
  // their rounding error.
  constexpr double kTiedShare = 1.5e-8;
  const double last_bits = 8 * kEpsilon * (time > 0 ? time : latest);
  return std::max(kTiedShare * std::min(time, latest - earliest), last_bits);
}

// As GlmRows::event_times.
inline Vector event_times_of(const GlmRows& rows) {
  Vector times;
  for (int i = length(rows.event) - 1; i >= 0; --i) {
    if (rows.event[i] == 1 && (times.empty() || times.back() < rows.y[i]))
      times.push_back(rows.y[i]);
  }
  return times;
}

}  // namespace bayesleaps
