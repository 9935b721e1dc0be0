#pragma once

#include <string>

#include "bayesleaps/error.hpp"
#include "support/machine.hpp"

namespace bayesleaps {

// The system grants more memory than it has, and ends the process once too much is touched.
inline void require_memory(double doubles, const char* cause) {
  const double needed = doubles * sizeof(double);
  const double installed = installed_bytes();
  if (needed <= installed) return;
  const auto gigabytes = [](double bytes) {
    return std::to_string(static_cast<long>(bytes / 1e9));
  };
  throw InputError(std::string(cause) + ": the fit needs about " + gigabytes(needed) +
                   " GB of memory, and this machine has " + gigabytes(installed) + ". Use fewer");
}

}  // namespace bayesleaps
