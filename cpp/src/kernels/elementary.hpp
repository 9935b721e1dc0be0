#pragma once

// Exponentials and logarithms of vectors.

#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

using Unsigned = std::uint64_t __attribute__((vector_size(8 * kLanes)));

inline constexpr double kLog2High = 0x1.62e42fee00000p-1;
inline constexpr double kLog2Low = 0x1.a39ef35793c76p-33;

// Of `exponential`.
inline constexpr double kLargestExponent = 300;

BAYESLEAPS_INLINE Vec magnitude(Vec x) { return larger(x, -x); }

// 2^x to a relative 6e-11, for x below 1,000. Zero below -600, so that products with it stay clear
// of the slow subnormal range.
BAYESLEAPS_INLINE Vec exp2(Vec x) {
  // A Chebyshev fit on [-1/2, 1/2], highest power first.
  constexpr double kFit[] = {1.5303700711365693e-05, 0.00015469729214118296, 0.0013333478473685416,
                             0.009618025613318034,   0.055504109063258665,   0.24022651213498092,
                             0.6931471805568324,     0.9999999999595618};
  constexpr double kRounder = 0x1.8p52;
  const Vec rounded = x + kRounder;
  const Vec fraction = x - (rounded - kRounder);
  Vec power = splat(kFit[0]);
  BAYESLEAPS_UNROLL
  for (int i = 1; i < 8; ++i) power = (power * fraction) + kFit[i];
  const Unsigned scaled =
      __builtin_bit_cast(Unsigned, power) + (__builtin_bit_cast(Unsigned, rounded) << 52U);
  return x > -600.0 ? __builtin_bit_cast(Vec, scaled) : Vec{};
}

// To full precision. The argument is clamped, so that products stay finite and not subnormal.
BAYESLEAPS_INLINE Vec exponential(Vec x) {
  constexpr double kRounder = 0x1.8p52;
  x = larger(smaller(x, splat(kLargestExponent)), splat(-kLargestExponent));
  const Vec rounded = (x * 1.4426950408889634) + kRounder;
  const Vec whole = rounded - kRounder;
  const Vec rest = (x - (whole * kLog2High)) - (whole * kLog2Low);
  // The even and the odd powers apart, which halves the chain of products that wait on each other.
  const Vec squared = rest * rest;
  double coefficient = 1 / 479001600.0;
  Vec even = splat(coefficient);
  Vec odd{};
  BAYESLEAPS_UNROLL
  for (int power = 12; power > 2; power -= 2) {
    odd = power == 12 ? splat(coefficient *= power) : (odd * squared) + (coefficient *= power);
    even = (even * squared) + (coefficient *= power - 1);
  }
  const Vec series = 1 + (rest + (squared * (even + (odd * rest))));
  return __builtin_bit_cast(
      Vec, __builtin_bit_cast(Unsigned, series) + (__builtin_bit_cast(Unsigned, rounded) << 52U));
}

// Of a positive, normal number: 2 atanh((m - 1) / (m + 1)) for its mantissa m, taken near 1.
BAYESLEAPS_INLINE Vec logarithm(Vec x) {
  constexpr std::uint64_t kOne = 0x3ff0000000000000U;
  constexpr std::uint64_t kRootOfHalf = 0x3fe6a09e667f3bcdU;
  const auto bits = __builtin_bit_cast(Unsigned, x);
  const Unsigned biased = (bits + (kOne - kRootOfHalf)) >> 52U;
  const Vec mantissa = __builtin_bit_cast(Vec, bits + kOne - (biased << 52U));
  const Vec exponent = __builtin_bit_cast(Vec, biased | 0x4330000000000000U) - (0x1p52 + 1023);
  const Vec ratio = (mantissa - 1) / (mantissa + 1);
  const Vec squared = ratio * ratio;
  const Vec fourth = squared * squared;
  Vec low = splat(2.0 / 19);
  Vec high = splat(2.0 / 17);
  BAYESLEAPS_UNROLL
  for (int power = 15; power > 1; power -= 4) {
    low = (low * fourth) + (2.0 / power);
    if (power > 3) high = (high * fourth) + (2.0 / (power - 2));
  }
  const Vec series = 2 + ((low * squared) + (high * fourth));
  return (exponent * (kLog2High + kLog2Low)) + (series * ratio);
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
