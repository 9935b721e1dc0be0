// The models that add one or two of many columns. It gives what leaf.cpp gives for a few, with a
// vector's lanes along a row of the matrix.

#include "kernels/entries.hpp"
#include "kernels/evidence_lookup.hpp"
#include "kernels/model_sums.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

using Unaligned = double __attribute__((vector_size(8 * kLanes), may_alias, aligned(8)));

constexpr std::ptrdiff_t row_start(std::ptrdiff_t row) { return row * (row + 1) / 2; }

template <LeafKind Kind>
class Pairs {
 public:
  Pairs(Leaf& leaf, double* scratch) : leaf_(leaf), width_(padded(leaf.count)), lines_(scratch) {
    __builtin_memset(scratch, 0, sizeof(double) * kPairLines * width_);
    for (int j = 0; j < leaf.count; ++j) {
      line(kCross)[j] = leaf.gram[row_start(j + 1)];
      line(kDiagonal)[j] = leaf.gram[row_start(j + 2) - 1];
      line(kLogOdds)[j] = leaf.log_odds[j + 1];
      line(kRidge)[j] = leaf.ridge[j + 1];
    }
  }

  void run(int most) {
    leaf_.size[0] = leaf_.size[2] = 0;
    leaf_.size[1] = add_row<false>(0);
    leaf_.weight_count = width_;
    for (int column = 2; column <= leaf_.count && most == 2; ++column) {
      leaf_.size[2] += add_row<true>(column);
      leaf_.weight_count += padded(column - 1);
    }
    for (int j = 0; j < leaf_.count; ++j) {
      leaf_.second_moments[row_start(j + 1)] += line(kWithY)[j];
      leaf_.second_moments[row_start(j + 2) - 1] += line(kWithItself)[j];
      leaf_.first_moments[j + 1] += line(kFirst)[j];
      leaf_.inclusion[j + 1] = line(kInclusion)[j];
    }
    leaf_.totals = {leaf_.size[1] + leaf_.size[2], scale_, sum(mixture_.noise_scale),
                    sum(mixture_.discount), sum(mixture_.discount_squared)};
    leaf_.largest_weight = largest(largest_);
  }

 private:
  // For each column: its inputs, its sums, and what one pass along a row leaves for the next.
  enum Line : std::uint8_t {
    kCross,
    kDiagonal,
    kLogOdds,
    kRidge,
    kWithY,
    kWithItself,
    kFirst,
    kInclusion,
    kMultiplier,
    kReciprocal,
    kSlope,
    kRss,
    kLines
  };
  static_assert(kLines == kPairLines);
  static constexpr bool kMixture = Kind == LeafKind::kMixture;

  [[nodiscard]] BAYESLEAPS_INLINE double* line(Line which) const {
    return lines_ + (std::ptrdiff_t{which} * width_);
  }

  // The models of `column` and each earlier one, or with no pivot of each one alone. Returns their
  // weight.
  template <bool HasPivot>
  double add_row(int column) {
    constexpr int kAdded = HasPivot ? 2 : 1;
    const int count = HasPivot ? column - 1 : leaf_.count;
    const double* row = leaf_.gram + row_start(column);
    const double reciprocal = HasPivot ? 1 / row[column] : 0;
    const double step = row[0] * reciprocal;
    const double rss_before = leaf_.gram[0] - (step * row[0]);
    for (int j = 0; j < count; j += kLanes) {
      const Ints is_real = lane_numbers() < count - j;
      const Vec entry =
          HasPivot ? (is_real ? Vec{*reinterpret_cast<const Unaligned*>(row + 1 + j)} : Vec{})
                   : Vec{};
      const Vec multiplier = at(line(kMultiplier) + j) = entry * reciprocal;
      const Vec over_pivot = at(line(kReciprocal) + j) =
          is_real ? 1 / (at(line(kDiagonal) + j) - (multiplier * entry)) : Vec{};
      const Vec cross = at(line(kCross) + j) - (step * entry);
      const Vec slope = at(line(kSlope) + j) = cross * over_pivot;
      at(line(kRss) + j) = rss_before - (slope * cross);
    }

    const EvidenceCurves evidence = *leaf_.evidence;
    const Ints origins = Ints{} + leaf_.origins[kAdded];
    const double log =
        leaf_.log_base + leaf_.log_size[kAdded] + (HasPivot ? leaf_.log_odds[column] : 0);
    const double factor =
        HasPivot && Kind == LeafKind::kRidge ? leaf_.ridge[column] * __builtin_sqrt(reciprocal) : 1;
    const Scale scale{splat(leaf_.scale_at_0[kAdded]), splat(leaf_.scale_slope[kAdded])};
    double* weights = leaf_.weights + (HasPivot ? leaf_.weight_count : 0);
    double* own = leaf_.second_moments + row_start(column);
    for (int j = padded(count) - kPadding; j < padded(count); j += kLanes) at(weights + j) = Vec{};
    ModelSums total{};
    Vec total_weight{};
    Vec across_y{};
    Vec across_itself{};
    Vec across_first{};
    for (int j = 0; j < count; j += kLanes) {
      const Vec rss = at(line(kRss) + j);
      const Vec over_pivot = at(line(kReciprocal) + j);
      const Lookup lookup(evidence.curves, origins, curve_argument(evidence, rss));
      Vec weight = exp2(lookup.first().value(lookup.offset()) + (log + at(line(kLogOdds) + j)));
      if constexpr (Kind == LeafKind::kRidge)
        weight *= factor * at(line(kRidge) + j) * square_root(over_pivot);
      weight = at(weights + j) = lane_numbers() < count - j ? weight : Vec{};
      largest_ = larger(largest_, weight);
      const ModelSums model =
          kMixture ? mixture_.add(weight, rss, lookup.output(1).value(lookup.offset()),
                                  lookup.output(2).value(lookup.offset()), scale.slope)
                   : sums_at_fixed_shrinkage(weight, rss, scale);
      const Vec slope = at(line(kSlope) + j);
      const Vec multiplier = at(line(kMultiplier) + j);
      const Vec with_y = -model.second * slope;
      const Vec with_itself = (model.scale * over_pivot) - (with_y * slope);
      at(line(kWithY) + j) += with_y;
      at(line(kWithItself) + j) += with_itself;
      at(line(kInclusion) + j) += weight;
      if constexpr (kMixture) at(line(kFirst) + j) -= model.first * slope;
      total_weight += weight;
      total = {total.first + model.first, total.second + model.second, total.scale + model.scale};
      if constexpr (HasPivot) {
        const Vec across = (with_y * step) + (with_itself * multiplier);
        *reinterpret_cast<Unaligned*>(own + 1 + j) -= across;
        across_y += with_y * multiplier;
        across_itself += across * multiplier;
        across_first += model.first * slope * multiplier;
      }
    }

    const double weight = sum(total_weight);
    const double second = sum(total.second);
    const double first = kMixture ? sum(total.first) : 0;
    const double total_scale = sum(total.scale);
    scale_ += total_scale;
    leaf_.second_moments[0] += second;
    leaf_.first_moments[0] += first;
    if constexpr (HasPivot) {
      const double across = (second * step) + sum(across_y);
      line(kWithY)[column - 1] -= across;
      line(kWithItself)[column - 1] +=
          sum(across_itself) + (across * step) + (total_scale * reciprocal);
      line(kInclusion)[column - 1] += weight;
      if constexpr (kMixture) line(kFirst)[column - 1] += sum(across_first) - (first * step);
    }
    return weight;
  }

  Leaf& leaf_;
  int width_;
  double* lines_;
  double scale_ = 0;
  Vec largest_{};
  MixtureSums mixture_;
};

}  // namespace

void enumerate_pairs(Leaf& leaf, int most, double* scratch) {
  assert(leaf.count >= 1 && (most == 1 || most == 2));
  switch (leaf.kind) {
    case LeafKind::kFixedShrinkage:
      return Pairs<LeafKind::kFixedShrinkage>(leaf, scratch).run(most);
    case LeafKind::kMixture:
      return Pairs<LeafKind::kMixture>(leaf, scratch).run(most);
    case LeafKind::kRidge:
      return Pairs<LeafKind::kRidge>(leaf, scratch).run(most);
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
