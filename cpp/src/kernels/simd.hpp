#pragma once

// The widest vector of doubles that the instruction set has, and the few operations on it that the
// compilers' vector extension lacks.

#include <cassert>
#include <cstddef>
#include <cstdint>

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "kernels/table.hpp"

#ifdef NDEBUG
#define BAYESLEAPS_INLINED __attribute__((always_inline))
#define BAYESLEAPS_UNROLL _Pragma("GCC unroll 16")
#else
// With a sanitizer's checks in each copy, the kernels would take several times as long to compile.
#define BAYESLEAPS_INLINED
#define BAYESLEAPS_UNROLL
#endif
#define BAYESLEAPS_INLINE inline BAYESLEAPS_INLINED
#define BAYESLEAPS_APART __attribute__((noinline))

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

#if defined(__AVX512F__)
inline constexpr int kLanes = 8;
#elif defined(__AVX2__)
inline constexpr int kLanes = 4;
#else
inline constexpr int kLanes = 2;
#endif

static_assert(kPadding % kLanes == 0, "a padded row must be whole vectors");

// Hands a generic lambda a number that is known at compile time.
template <int Value>
struct Constant {
  static constexpr int kValue = Value;
};

// Added to a score whose low bits are to carry its column, so that a zero does not become a slow
// subnormal.
inline constexpr double kAboveSubnormals = 1e-200;

inline constexpr int padded(int count) { return (count + kPadding - 1) / kPadding * kPadding; }

using Vec = double __attribute__((vector_size(8 * kLanes), may_alias));
using Ints = std::int64_t __attribute__((vector_size(8 * kLanes), may_alias));

// Views of aligned memory.
BAYESLEAPS_INLINE Vec& at(double* pointer) { return *reinterpret_cast<Vec*>(pointer); }
BAYESLEAPS_INLINE Vec at(const double* pointer) { return *reinterpret_cast<const Vec*>(pointer); }

BAYESLEAPS_INLINE Vec splat(double x) { return x - Vec{}; }
BAYESLEAPS_INLINE Ints bits_of(Vec x) { return __builtin_bit_cast(Ints, x); }
BAYESLEAPS_INLINE Vec from_bits(Ints x) { return __builtin_bit_cast(Vec, x); }

BAYESLEAPS_INLINE Ints lane_numbers() {
  Ints numbers{};
  BAYESLEAPS_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) numbers[lane] = lane;
  return numbers;
}

template <class T>
BAYESLEAPS_INLINE T larger(T a, T b) {
  return a > b ? a : b;
}
template <class T>
BAYESLEAPS_INLINE T smaller(T a, T b) {
  return a < b ? a : b;
}

// Bit i is set where the sign bit of x[i] is.
BAYESLEAPS_INLINE unsigned negative_lanes(Ints x) {
#if defined(__AVX512F__)
  return _mm512_movepi64_mask(__builtin_bit_cast(__m512i, x));
#elif defined(__AVX2__)
  return _mm256_movemask_pd(from_bits(x));
#elif defined(__SSE2__)
  return _mm_movemask_pd(from_bits(x));
#else
  const Ints mask = x < 0;
  return (mask[0] & 1) | (mask[1] & 2);
#endif
}

// Bit i is set where a[i] >= b[i].
BAYESLEAPS_INLINE unsigned at_least(Vec a, Vec b) {
#if defined(__AVX512F__)
  return _mm512_cmp_pd_mask(a, b, _CMP_GE_OQ);
#else
  return negative_lanes(a >= b);
#endif
}

BAYESLEAPS_INLINE int count_lanes(unsigned mask) {
  if constexpr (kLanes == 2) return static_cast<int>((mask & 1U) + (mask >> 1U));
  return __builtin_popcount(mask);
}

// Appends first + i for each bit i of the mask, and returns the new count. It may write a whole
// vector's worth past the count.
BAYESLEAPS_INLINE int append_lanes(unsigned mask, int first, int* list, int count) {
#if defined(__AVX512F__)
  const __m256i numbers =
      _mm256_add_epi32(_mm256_set1_epi32(first), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(list + count),
                      _mm256_maskz_compress_epi32(mask, numbers));
  return count + count_lanes(mask);
#else
  BAYESLEAPS_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) {
    list[count] = first + lane;
    count += static_cast<int>((mask >> lane) & 1U);
  }
  return count;
#endif
}

template <class Combine>
BAYESLEAPS_INLINE double fold(Vec x, Combine combine) {
#if defined(__AVX512F__)
  x = combine(x, __builtin_shufflevector(x, x, 4, 5, 6, 7, 0, 1, 2, 3));
  x = combine(x, __builtin_shufflevector(x, x, 2, 3, 0, 1, 6, 7, 4, 5));
  return combine(x, __builtin_shufflevector(x, x, 1, 0, 3, 2, 5, 4, 7, 6))[0];
#elif defined(__AVX2__)
  x = combine(x, __builtin_shufflevector(x, x, 2, 3, 0, 1));
  return combine(x, __builtin_shufflevector(x, x, 1, 0, 3, 2))[0];
#else
  return combine(x, __builtin_shufflevector(x, x, 1, 0))[0];
#endif
}
BAYESLEAPS_INLINE double sum(Vec x) {
  return fold(x, [](Vec a, Vec b) { return a + b; });
}
BAYESLEAPS_INLINE double largest(Vec x) {
  return fold(x, [](Vec a, Vec b) { return larger(a, b); });
}

BAYESLEAPS_INLINE Vec square_root(Vec x) {
  BAYESLEAPS_UNROLL
  for (int lane = 0; lane < kLanes; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
