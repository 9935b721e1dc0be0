#pragma once

#include "kernels/lookup.hpp"
#include "kernels/weights.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

BAYESLEAPS_INLINE Vec curve_argument(const EvidenceCurves& evidence, Vec rss) {
  return rss / ((1 - rss) + evidence.offset);
}

BAYESLEAPS_INLINE Vec log_bayes_factor(const EvidenceCurves& evidence, Ints origins, Vec rss) {
  const Lookup lookup(evidence.curves, origins, curve_argument(evidence, rss));
  return lookup.first().value(lookup.offset());
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
