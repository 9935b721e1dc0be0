#pragma once

#include <string>

namespace bayesleaps {

// Infinite where nothing sets a limit.
struct CgroupLimits {
  double cores;
  double bytes;
};

// The tightest limits on this process's control groups and those above them, in version 1 or 2.
// `root` is the folder that holds proc/ and sys/.
CgroupLimits read_cgroup_limits(const std::string& root = "");

}  // namespace bayesleaps
