#pragma once

// Vectors in single precision, with the operations of simd.hpp. A padded row is whole vectors of
// them too, so they are never wider than kPadding.

#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

inline constexpr int kSingleLanes = kLanes == 2 ? 4 : 8;
static_assert(kPadding % kSingleLanes == 0);

using Singles = float __attribute__((vector_size(4 * kSingleLanes), may_alias));
using SingleInts = std::int32_t __attribute__((vector_size(4 * kSingleLanes), may_alias));

template <class Real>
inline constexpr int kLanesOf = sizeof(Real) == sizeof(double) ? kLanes : kSingleLanes;

BAYESLEAPS_INLINE Singles& at(float* pointer) { return *reinterpret_cast<Singles*>(pointer); }
BAYESLEAPS_INLINE Singles at(const float* pointer) {
  return *reinterpret_cast<const Singles*>(pointer);
}
BAYESLEAPS_INLINE SingleInts bits_of(Singles x) { return __builtin_bit_cast(SingleInts, x); }
BAYESLEAPS_INLINE Singles from_bits(SingleInts x) { return __builtin_bit_cast(Singles, x); }

// Rounds kLanes values, or copies them.
template <class Real>
BAYESLEAPS_INLINE void store(Real* to, Vec values) {
  using Part [[gnu::vector_size(sizeof(Real) * kLanes), gnu::may_alias]] = Real;
  *reinterpret_cast<Part*>(to) = __builtin_convertvector(values, Part);
}

BAYESLEAPS_INLINE unsigned negative_lanes(SingleInts x) {
#if defined(__AVX2__)
  return _mm256_movemask_ps(from_bits(x));
#elif defined(__SSE2__)
  return _mm_movemask_ps(from_bits(x));
#else
  const SingleInts mask = x < 0;
  return (mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8);
#endif
}

// Of a comparison in either precision, whose type differs between compilers.
template <class Mask>
BAYESLEAPS_INLINE unsigned true_lanes(Mask mask) {
  if constexpr (sizeof(mask[0]) == sizeof(double)) {
    return negative_lanes(__builtin_bit_cast(Ints, mask));
  } else {
    return negative_lanes(__builtin_bit_cast(SingleInts, mask));
  }
}

BAYESLEAPS_INLINE float largest(Singles x) {
#if defined(__AVX2__)
  auto half =
      larger(__builtin_shufflevector(x, x, 0, 1, 2, 3), __builtin_shufflevector(x, x, 4, 5, 6, 7));
#else
  auto half = x;
#endif
  half = larger(half, __builtin_shufflevector(half, half, 2, 3, 0, 1));
  return larger(half, __builtin_shufflevector(half, half, 1, 0, 3, 2))[0];
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
