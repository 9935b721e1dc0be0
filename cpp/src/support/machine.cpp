#include "support/machine.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#ifdef _WIN32
#include <windows.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif
#else
#include <sched.h>
#include <unistd.h>
#endif

namespace bayesleaps {

double installed_bytes() {
#ifdef _WIN32
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof(status);
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
#else
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
#endif
}

namespace {

long allowed_cores() {
#ifdef __linux__
  cpu_set_t mask;
  // It fails on a machine with more cores than the mask has bits.
  if (sched_getaffinity(0, sizeof mask, &mask) == 0) return CPU_COUNT(&mask);
#endif
  return std::max(1U, std::thread::hardware_concurrency());
}

}  // namespace

int allowed_threads() {
  // Of a list such as "4,2", the first number is for the outermost level.
  const char* setting = std::getenv("OMP_NUM_THREADS");  // NOLINT(concurrency-mt-unsafe)
  const long wanted = setting == nullptr ? 0 : std::strtol(setting, nullptr, 10);
  return static_cast<int>(wanted > 0 ? std::min(wanted, allowed_cores()) : allowed_cores());
}

#if defined(_WIN32) && defined(__x86_64__)

// __builtin_cpu_supports needs a runtime library that clang-cl does not link. Windows tells whether
// it saves the wide registers, and the processor which further instructions it has.
bool has_avx2() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  return IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE) != 0 &&
         __get_cpuid(1, &a, &b, &c, &d) != 0 && (c & bit_FMA) != 0;
}

bool has_avx512() {
  unsigned a = 0, b = 0, c = 0, d = 0;
  return IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE) != 0 &&
         __get_cpuid_count(7, 0, &a, &b, &c, &d) != 0 && (b & bit_AVX512DQ) != 0 &&
         (b & bit_AVX512VL) != 0;
}

#elif defined(__x86_64__)

bool has_avx2() { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }

bool has_avx512() {
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512vl");
}

#endif

}  // namespace bayesleaps
