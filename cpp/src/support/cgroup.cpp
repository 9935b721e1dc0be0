#include "support/cgroup.hpp"

#include <fstream>
#include <sstream>

#include "support/common.hpp"

namespace bayesleaps {
namespace {

// 0 for a file that is absent, or says "max".
double number_in(const std::string& path, int position = 0) {
  std::ifstream file(path);
  long long number = 0;
  for (int i = 0; i <= position; ++i) file >> number;
  return file ? static_cast<double>(number) : 0;
}

void tighten(double& limit, double amount, double unit = 1) {
  if (amount > 0 && unit > 0) limit = std::min(limit, amount / unit);
}

void read_group(const std::string& folder, CgroupLimits& limits) {
  tighten(limits.cores, number_in(folder + "/cpu.max"), number_in(folder + "/cpu.max", 1));
  tighten(limits.cores, number_in(folder + "/cpu.cfs_quota_us"),
          number_in(folder + "/cpu.cfs_period_us"));
  tighten(limits.bytes, number_in(folder + "/memory.max"));
  tighten(limits.bytes, number_in(folder + "/memory.limit_in_bytes"));
}

// A container may see its own group at the top of the mount, whatever the path says.
void read_hierarchy(const std::string& mount, std::string path, CgroupLimits& limits) {
  for (; path.find('/') != std::string::npos; path.erase(path.rfind('/')))
    read_group(mount + path, limits);
  read_group(mount, limits);
}

}  // namespace

CgroupLimits read_cgroup_limits(const std::string& root) {
  CgroupLimits limits{kInfinity, kInfinity};
  const std::string mounts = root + "/sys/fs/cgroup/";
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    // Version 2 names no controller. Version 1 has a mount for each.
    if (controllers.empty()) read_hierarchy(mounts, path, limits);
    std::istringstream names(controllers);
    for (std::string name; std::getline(names, name, ',');) {
      if (name == "cpu" || name == "memory") read_hierarchy(mounts + name, path, limits);
    }
  }
  return limits;
}

}  // namespace bayesleaps
