#pragma once

// What models of given weights and RSS ratios add to the moments of an enumeration.

#include "kernels/simd.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

// The weight times the shrinkage, times its square, and times the coefficient scale.
struct ModelSums {
  Vec first;
  Vec second;
  Vec scale;
};

// As in Leaf.
struct Scale {
  Vec at_0;
  Vec slope;
};

// The shrinkage that all models share is left to the caller.
BAYESLEAPS_INLINE ModelSums sums_at_fixed_shrinkage(Vec weight, Vec rss, const Scale& scale) {
  return {weight, weight, weight * (scale.at_0 + (rss * scale.slope))};
}

// As in LeafTotals.
struct MixtureSums {
  // As in within_g_prior, less its division by the degrees of freedom.
  BAYESLEAPS_INLINE ModelSums add(Vec weight, Vec rss, Vec mean_discount, Vec mean_square,
                                  Vec slope) {
    const Vec lost = weight * mean_discount;
    const Vec lost_squared = weight * mean_square;
    const Vec kept = weight - lost;
    noise_scale += (rss * kept) + lost;
    discount += lost;
    discount_squared += lost_squared;
    return {kept, kept - (lost - lost_squared),
            slope * ((rss * kept) + ((1 - rss) * (lost - lost_squared)))};
  }

  Vec noise_scale{};
  Vec discount{};
  Vec discount_squared{};
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
