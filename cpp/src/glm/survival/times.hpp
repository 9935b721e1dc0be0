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

// Sets GlmRows::event_times and first_event_time from the rows.
inline void find_event_times(GlmRows& rows) {
  Vector& times = rows.event_times = {};
  Indices& first = rows.first_event_time = {};
  if (rows.event.empty()) return;
  first.push_back(0);
  for (int i = 0, stratum = 0; i < length(rows.event); ++stratum) {
    for (; i < length(rows.event) && (rows.stratum.empty() || rows.stratum[i] <= stratum); ++i) {
      if (rows.event[i] == 1 && (length(times) == first.back() || times.back() > rows.y[i]))
        times.push_back(rows.y[i]);
    }
    std::reverse(times.begin() + first.back(), times.end());
    first.push_back(length(times));
  }
}

}  // namespace bayesleaps
