#pragma once

#include <cmath>
#include <cstdint>

namespace bayesleaps {

// SplitMix64. The standard distributions differ between libraries, and the state must be one
// word so that every unit of work can have its own stream.
class Random {
 public:
  Random() = default;
  Random(std::uint64_t seed, std::uint64_t stream) : state_(mix(mix(seed) + stream)) {}

  static std::uint64_t mix(std::uint64_t x) {
    x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31U);
  }

  std::uint64_t next() { return mix(state_ += 0x9e3779b97f4a7c15U); }
  // Strictly between 0 and 1.
  double uniform() { return (static_cast<double>(next() >> 12U) + 0.5) * 0x1p-52; }
  double exponential() { return -std::log(uniform()); }
  int below(int end) { return static_cast<int>(uniform() * end); }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace bayesleaps
