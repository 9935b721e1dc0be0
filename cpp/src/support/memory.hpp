#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "bayesleaps/error.hpp"
#include "support/cgroup.hpp"
#include "support/machine.hpp"

namespace bayesleaps {

// The system grants more memory than it has, and ends the process once too much is touched.
inline void require_memory(double doubles, const char* cause,
                           const std::vector<int>& columns = {}) {
  const double needed = doubles * sizeof(double);
  // A smaller fit takes about as long as reading the limits, and no real limit is so low.
  constexpr double kLeastBytesChecked = 1e7;
  if (needed < kLeastBytesChecked) return;
  const double usable = std::min(installed_bytes(), read_cgroup_limits().bytes);
  if (needed <= usable) return;
  const auto gigabytes = [](double bytes) {
    const long tenths = std::lround(bytes / 1e8);
    return std::to_string(tenths / 10) + "." + std::to_string(tenths % 10);
  };
  const std::string message = std::string(cause) + ": the fit needs about " + gigabytes(needed) +
                              " GB of memory, and this process may have " + gigabytes(usable) +
                              ". Use fewer";
  if (columns.empty()) throw InputError(message);
  throw InputError(message, columns);
}

}  // namespace bayesleaps
