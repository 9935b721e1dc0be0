#pragma once

#include <cstdint>

#include "kernels/weights.hpp"
#include "linear/evidence/evidence.hpp"
#include "support/curve_table.hpp"

namespace bayesleaps {

// An evidence as the kernels read it, in logs to base 2. It is within about 2e-8 of the formula,
// and within 1e-4 at the kink of empirical Bayes, where the Bayes factor is 1. One thread uses one.
class EvidenceTable {
 public:
  // Only a table for summing has the shrinkage. One for walking may err by 2e-5, where that spares
  // many integrals.
  enum class Use : std::uint8_t { kSumming, kScoring, kWalking };
  EvidenceTable(const EvidenceFormula& formula, double least_rss, Use use = Use::kSumming);

  [[nodiscard]] const kernels::EvidenceCurves* curves() const { return &curves_; }
  std::int64_t origin(int columns) { return table_.origin(columns); }
  double log2_bayes_factor(int columns, double rss) {
    return table_.value(columns, rss / (1 - rss + offset_));
  }

 private:
  double offset_;
  kernels::CurveTable table_;
  kernels::EvidenceCurves curves_;
};

}  // namespace bayesleaps
