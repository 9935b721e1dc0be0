#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "check.hpp"
#include "search/branch_queue.hpp"
#include "support/cgroup.hpp"
#include "support/machine.hpp"
#include "support/monitor.hpp"

namespace bayesleaps::testing {
namespace {

void wait_for_cancellation(Monitor& monitor) {
  for (;; std::this_thread::yield()) monitor.throw_if_cancelled();
}

TEST(a_real_error_beats_the_cancellations_that_it_causes) {
  for (int failing = 0; failing < 3; ++failing) {
    Monitor monitor({3, std::nullopt, {}});
    std::atomic<int> begun{0};
    CHECK_REFUSED("real", parallel_for(monitor, 3, [&](int /*item*/, int worker) {
                    for (++begun; begun < 3;) std::this_thread::yield();
                    if (worker == failing) throw InputError("real");
                    wait_for_cancellation(monitor);
                  }));
  }
}

TEST(a_real_error_leaves_the_branch_queue) {
  Monitor monitor({2, std::nullopt, {}});
  BranchQueue queue(monitor, [&](int worker) {
    return [&, worker](const Branch& /*branch*/) {
      if (worker == 1) throw InputError("real");
      while (queue.poll(worker)) std::this_thread::yield();
      throw Cancelled();
    };
  });
  CHECK_REFUSED("real", queue.run({{}, {}}));
}

TEST(only_a_monitor_with_a_grace_is_cancelled_by_the_clock) {
  Monitor pass({1, 1e-9, {}});
  Monitor search({1, 1e-9, {}}, 0);
  std::this_thread::sleep_for(std::chrono::milliseconds(1));
  CHECK(pass.should_stop() && !pass.cancelled());
  CHECK(search.cancelled());
  CHECK_EQUAL(search.stop_reason(), "time_limit");
}

CgroupLimits limits_from(const std::map<std::string, std::string>& files) {
  namespace fs = std::filesystem;
  const fs::path root = fs::temp_directory_path() / std::to_string(std::random_device()());
  for (const auto& [name, text] : files) {
    fs::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  }
  const CgroupLimits limits = read_cgroup_limits(root.string());
  fs::remove_all(root);
  return limits;
}

TEST(the_tightest_cgroup_limits_are_read) {
  CHECK_EQUAL(limits_from({}).cores, kInfinity);
  CHECK_EQUAL(limits_from({}).bytes, kInfinity);
  const CgroupLimits second = limits_from({{"proc/self/cgroup", "0::/a/b\n"},
                                           {"sys/fs/cgroup/a/b/cpu.max", "max 100000\n"},
                                           {"sys/fs/cgroup/a/b/memory.max", "4096\n"},
                                           {"sys/fs/cgroup/a/cpu.max", "150000 100000\n"},
                                           {"sys/fs/cgroup/a/memory.max", "max\n"}});
  CHECK_EQUAL(second.cores, 1.5);
  CHECK_EQUAL(second.bytes, 4096);
  const CgroupLimits first =
      limits_from({{"proc/self/cgroup", "5:memory:/box\n4:cpu,cpuacct:/box\n0::/\n"},
                   {"sys/fs/cgroup/cpu/box/cpu.cfs_quota_us", "-1\n"},
                   {"sys/fs/cgroup/cpu/box/cpu.cfs_period_us", "100000\n"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n"},
                   {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                   {"sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n"}});
  CHECK_EQUAL(first.cores, 3);
  CHECK_EQUAL(first.bytes, 8192);
}

#ifndef _WIN32
TEST(omp_num_threads_caps_the_default) {
  unsetenv("OMP_NUM_THREADS");
  const int all = allowed_threads();
  for (const auto& [setting, threads] :
       std::map<std::string, int>{{"1", 1}, {"1,4", 1}, {"9999", all}, {"0", all}, {"x", all}}) {
    setenv("OMP_NUM_THREADS", setting.c_str(), 1);
    CHECK_EQUAL(allowed_threads(), threads);
    CHECK_EQUAL(Monitor({3, std::nullopt, {}}).threads(), 3);
  }
  unsetenv("OMP_NUM_THREADS");
}
#endif

}  // namespace
}  // namespace bayesleaps::testing
