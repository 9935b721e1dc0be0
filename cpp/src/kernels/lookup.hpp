#pragma once

#include "kernels/curves.hpp"
#include "kernels/elementary.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

struct Cubics {
  Vec c0, c1, c2, c3;

  [[nodiscard]] BAYESLEAPS_INLINE Vec value(Vec t) const {
    return ((c1 * t) + c0) + ((t * t) * ((c3 * t) + c2));
  }
  [[nodiscard]] BAYESLEAPS_INLINE Vec slope(Vec t) const {
    return (((3 * c3 * t) + (2 * c2)) * t) + c1;
  }
};

// Where one argument for each lane falls in a table of curves.
class Lookup {
 public:
  Lookup() = default;
  // `origins` come from CurveTable::origin, so that each lane may follow its own curve.
  BAYESLEAPS_INLINE Lookup(const Curves& curves, Ints origins, Vec x) : table_(curves.table) {
    x = smaller(larger(x, splat(curves.lowest)), splat(curves.highest));
    const Ints left_end = bits_of(x) & -(std::int64_t{1} << curves.dropped_bits);
    offset_ = x - from_bits(left_end);
    *reinterpret_cast<Ints*>(addresses_) =
        origins + (left_end >> (curves.dropped_bits - curves.piece_bytes_log2));
  }

  [[nodiscard]] BAYESLEAPS_INLINE Vec offset() const { return offset_; }

  // The first output. Call it before any other: it fills the pieces.
  [[nodiscard]] BAYESLEAPS_INLINE Cubics first() const {
    const Cubics cubics = output(0);
    if (__builtin_expect(at_least(Vec{}, cubics.c0 * cubics.c0) == 0, 1)) return cubics;
    for (const std::int64_t address : addresses_) fill_piece(table_, address);
    return output(0);
  }

  // Loads and shuffles, which beat four gather instructions.
  [[nodiscard]] BAYESLEAPS_INLINE Cubics output(int index) const {
    const auto piece = [&](int lane) {
      // Volatile keeps the addresses in memory, which is cheaper than extracting lanes.
      const volatile std::int64_t& address = addresses_[lane];
      return reinterpret_cast<const double*>(address) + (4 * index);  // NOLINT(*-no-int-to-ptr)
    };
#if defined(__AVX512F__)
    const auto pair = [&](int low, int high) -> Vec {
      return _mm512_mask_broadcast_f64x4(_mm512_castpd256_pd512(_mm256_loadu_pd(piece(low))), 0xf0,
                                         _mm256_loadu_pd(piece(high)));
    };
    const Vec a = pair(0, 2);
    const Vec b = pair(1, 3);
    const Vec c = pair(4, 6);
    const Vec d = pair(5, 7);
    const Vec even_low = __builtin_shufflevector(a, b, 0, 8, 2, 10, 4, 12, 6, 14);
    const Vec odd_low = __builtin_shufflevector(a, b, 1, 9, 3, 11, 5, 13, 7, 15);
    const Vec even_high = __builtin_shufflevector(c, d, 0, 8, 2, 10, 4, 12, 6, 14);
    const Vec odd_high = __builtin_shufflevector(c, d, 1, 9, 3, 11, 5, 13, 7, 15);
    return {__builtin_shufflevector(even_low, even_high, 0, 1, 4, 5, 8, 9, 12, 13),
            __builtin_shufflevector(odd_low, odd_high, 0, 1, 4, 5, 8, 9, 12, 13),
            __builtin_shufflevector(even_low, even_high, 2, 3, 6, 7, 10, 11, 14, 15),
            __builtin_shufflevector(odd_low, odd_high, 2, 3, 6, 7, 10, 11, 14, 15)};
#elif defined(__AVX2__)
    const double* pieces[] = {piece(0), piece(1), piece(2), piece(3)};
    const auto pair = [&](int lane, int at) -> Vec {
      return _mm256_loadu2_m128d(pieces[lane + 2] + at, pieces[lane] + at);
    };
    const Vec a = pair(0, 0);
    const Vec b = pair(1, 0);
    const Vec c = pair(0, 2);
    const Vec d = pair(1, 2);
    return {__builtin_shufflevector(a, b, 0, 4, 2, 6), __builtin_shufflevector(a, b, 1, 5, 3, 7),
            __builtin_shufflevector(c, d, 0, 4, 2, 6), __builtin_shufflevector(c, d, 1, 5, 3, 7)};
#else
    const double* a = piece(0);
    const double* b = piece(1);
    return {Vec{a[0], b[0]}, Vec{a[1], b[1]}, Vec{a[2], b[2]}, Vec{a[3], b[3]}};
#endif
  }

 private:
  CurveTable* table_;
  Vec offset_;
  alignas(Vec) std::int64_t addresses_[kLanes];
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
