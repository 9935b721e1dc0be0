#include "linear/evidence/evidence_table.hpp"

#include "support/common.hpp"

namespace bayesleaps {
namespace {

// The curves are like -(n / 2) log x, so by CurveTable's rule b bits leave an error of about
// n / (1024 * 2^(4 b)). So many times n for 2^(4 b) makes that 2e-8.
constexpr double kFinenessForRow = 5e4;
// With few rows, the parts of a curve that do not grow with n set the error.
constexpr int kLeastBits = 5;

// A walk meets most pieces only a few times, so it takes wider ones.
constexpr double kFinenessForRowOfWalk = 50;

int bits_for(const EvidenceFormula& formula, EvidenceTable::Use use) {
  const bool is_coarse = use == EvidenceTable::Use::kWalking && formula.is_integral();
  const double fineness =
      formula.sample().rows * (is_coarse ? kFinenessForRowOfWalk : kFinenessForRow);
  return std::max(kLeastBits - (is_coarse ? 1 : 0),
                  static_cast<int>(std::ceil(std::log2(fineness) / 4)));
}

}  // namespace

// Pieces are even in log r near 0 and in log(1 - r) near 1, down to the 1 / n at which mixtures of
// g-priors bend. A power of two as the offset makes r = 1 the end of a piece.
EvidenceTable::EvidenceTable(const EvidenceFormula& formula, double least_rss, Use use)
    : offset_(std::ldexp(1.0, -std::ilogb(formula.sample().rows) - 1)),
      table_(
          [&formula, offset = offset_](int columns, double x) -> kernels::CurveTable::Values {
            const auto [log, within] = formula.both(columns, x * (1 + offset) / (1 + x));
            return {log / kLog2, within.discount, within.discount_squared};
          },
          formula.adapts_shrinkage() && use == Use::kSumming ? 3 : 1, least_rss / 2,
          std::nextafter(1 / offset_, 0.0), bits_for(formula, use)),
      curves_{table_.curves(), offset_} {}

}  // namespace bayesleaps
