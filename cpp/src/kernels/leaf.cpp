// All subsets of a few columns. The patterns of the last columns are the vector's lanes. Going
// down, each column is left out or pivoted in. Coming back, its coefficient is linear in those of
// the columns below it, so their weighted moments give its own.

#include "kernels/entries.hpp"
#include "kernels/evidence_lookup.hpp"
#include "kernels/model_sums.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

constexpr int kLaneBits = kLanes == 8 ? 3 : kLanes / 2;
static_assert(1 << kLaneBits == kLanes);
// So many columns go down, get their weights and come back in three separate passes, which keeps
// the long chain of each weight's operations off the critical path.
constexpr int kBlockColumns = 5;
constexpr int kBlock = 1 << kBlockColumns;

constexpr int packed(int row, int column = 0) { return (row * (row + 1) / 2) + column; }
constexpr int bit_count(int x) { return x == 0 ? 0 : (x & 1) + bit_count(x >> 1); }
// The multipliers that the way down leaves for the way back, under a node of m columns.
constexpr int trail_length(int m) { return m == 0 ? 0 : (2 * trail_length(m - 1)) + m + 1; }

struct Sums {
  Vec* second;
  Vec* first;
  Vec* weight;
  Vec* scale;
};

// Adding to -0.0 changes nothing, so the compiler drops that addition.
template <int M>
struct LocalSums {
  Vec second[packed(M + 1)];
  Vec first[M + 1];
  Vec weight = -Vec{};
  Vec scale = -Vec{};

  BAYESLEAPS_INLINE LocalSums() {
    BAYESLEAPS_UNROLL
    for (Vec& value : second) value = -Vec{};
    BAYESLEAPS_UNROLL
    for (Vec& value : first) value = -Vec{};
  }
  BAYESLEAPS_INLINE Sums view() { return {second, first, &weight, &scale}; }
};

// multipliers[M] is the pivot's reciprocal, which is zero in lanes that leave the column out.
template <int M>
BAYESLEAPS_INLINE void pivot(const Vec* __restrict gram, Vec reciprocal,
                             Vec* __restrict multipliers, Vec* __restrict out) {
  multipliers[M] = reciprocal;
  BAYESLEAPS_UNROLL
  for (int i = 0; i < M; ++i) {
    const Vec multiplier = multipliers[i] = gram[packed(M, i)] * reciprocal;
    BAYESLEAPS_UNROLL
    for (int j = 0; j <= i; ++j)
      out[packed(i, j)] = gram[packed(i, j)] - (multiplier * gram[packed(M, j)]);
  }
}

// Adds the sums over the models that hold column M to those of its node.
template <int M, bool Mixture>
BAYESLEAPS_INLINE void lift(const LocalSums<M - 1>& below, const Vec* multipliers, Sums out) {
  Vec own = below.scale * multipliers[M];
  Vec first = -Vec{};
  BAYESLEAPS_UNROLL
  for (int i = 0; i < M; ++i) {
    Vec across = -Vec{};
    BAYESLEAPS_UNROLL
    for (int j = 0; j < M; ++j)
      across += multipliers[j] * below.second[j < i ? packed(i, j) : packed(j, i)];
    out.second[packed(M, i)] -= across;
    own += multipliers[i] * across;
    if constexpr (Mixture) {
      first += multipliers[i] * below.first[i];
      out.first[i] += below.first[i];
    }
    BAYESLEAPS_UNROLL
    for (int j = 0; j <= i; ++j) out.second[packed(i, j)] += below.second[packed(i, j)];
  }
  out.second[packed(M, M)] += own;
  if constexpr (Mixture) out.first[M] -= first;
  *out.weight += below.weight;
  *out.scale += below.scale;
}

// Outside a block, a call costs little beside the models below it, and each size is compiled once.
template <int M>
BAYESLEAPS_APART void pivot_apart(const Vec* gram, Vec reciprocal, Vec* multipliers, Vec* out) {
  pivot<M>(gram, reciprocal, multipliers, out);
}
template <int M, bool Mixture>
BAYESLEAPS_APART void lift_apart(const LocalSums<M - 1>& __restrict below,
                                 const Vec* __restrict multipliers, const Sums& out) {
  lift<M, Mixture>(below, multipliers, out);
}

template <LeafKind Kind>
class Subsets {
  static constexpr bool kMixture = Kind == LeafKind::kMixture;
  static constexpr bool kRidge = Kind == LeafKind::kRidge;

  // What the columns decided so far contribute.
  struct Path {
    Vec log;
    Vec factor;
    int added;
    int index;
  };

 public:
  explicit Subsets(Leaf& leaf) : leaf_(leaf), evidence_(*leaf.evidence) {}

  template <int M = 0>
  void run() {
    if constexpr (M < kMostLeafColumns) {
      if (leaf_.count > M) return run<M + 1>();
    }
    constexpr int kLaneColumns = M < kLaneBits ? M : kLaneBits;
    prepare(kLaneColumns);
    Vec gram[packed(M + 1)];
    for (int i = 0; i < packed(M + 1); ++i) gram[i] = splat(leaf_.gram[i]);
    LocalSums<M> sums;
    const Vec log =
        lane_numbers() < (1 << kLaneColumns) ? splat(leaf_.log_base) : splat(-__builtin_inf());
    split_lanes<M, kLaneColumns, 0>(gram, {log, splat(1), 0, 0}, sums.view());
    for (int i = 0; i < packed(M + 1); ++i) leaf_.second_moments[i] += sum(sums.second[i]);
    for (int i = 0; i <= M && kMixture; ++i) leaf_.first_moments[i] += sum(sums.first[i]);
    report(kLaneColumns, sums.weight, sums.scale);
  }

 private:
  BAYESLEAPS_APART void prepare(int lane_columns) {
    const int count = leaf_.count;
    for (int added = 0; added <= count - lane_columns; ++added) {
      size_[added] = Vec{};
      BAYESLEAPS_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        const int total = smaller(count, added + bit_count(lane));
        origins_[added][lane] = leaf_.origins[total];
        log_size_[added][lane] = leaf_.log_size[total];
        scale_at_0_[added][lane] = leaf_.scale_at_0[total];
        scale_slope_[added][lane] = leaf_.scale_slope[total];
      }
    }
    for (int column = 1; column <= count; ++column) inclusion_[column] = Vec{};
    block_odds_[0] = 0;
    block_added_[0] = 0;
    for (int column = 1; column <= smaller(count, kBlockColumns); ++column) {
      const int half = 1 << (column - 1);
      for (int i = 0; i < half; ++i) {
        block_odds_[half + i] = block_odds_[i] + leaf_.log_odds[column];
        block_added_[half + i] = block_added_[i] + 1;
      }
    }
  }

  BAYESLEAPS_APART void report(int lane_columns, Vec weight, Vec scale) {
    const int count = leaf_.count;
    leaf_.totals = {sum(weight), sum(scale), sum(mixture_.noise_scale), sum(mixture_.discount),
                    sum(mixture_.discount_squared)};
    for (int column = 1; column <= count; ++column)
      leaf_.inclusion[column] = sum(inclusion_[column]);
    for (int added = 0; added <= count; ++added) leaf_.size[added] = 0;
    for (int added = 0; added <= count - lane_columns; ++added) {
      BAYESLEAPS_UNROLL
      for (int lane = 0; lane < kLanes; ++lane)
        leaf_.size[smaller(count, added + bit_count(lane))] += size_[added][lane];
    }
    leaf_.lane_bits = kLaneBits;
    leaf_.weight_count = kLanes << (count - lane_columns);
    leaf_.largest_weight = largest(largest_);
  }

  template <int M>
  BAYESLEAPS_INLINE Vec determinant_factor(Vec reciprocal) const {
    return leaf_.ridge[M] * square_root(reciprocal);
  }

  template <int M, int Left, int Bit>
  BAYESLEAPS_INLINE void split_lanes(const Vec* gram, Path path, Sums out) {
    if constexpr (Left == 0) {
      visit<M>(gram, path, out);
    } else {
      const Ints in = (lane_numbers() & (1 << Bit)) != 0;
      Vec multipliers[M + 1];
      Vec reduced[packed(M)];
      pivot_apart<M>(gram, in ? 1 / gram[packed(M, M)] : Vec{}, multipliers, reduced);
      path.log += in ? splat(leaf_.log_odds[M]) : Vec{};
      if constexpr (kRidge) path.factor *= in ? determinant_factor<M>(multipliers[M]) : splat(1);
      LocalSums<M - 1> below;
      split_lanes<M - 1, Left - 1, Bit + 1>(reduced, path, below.view());
      lift_apart<M, kMixture>(below, multipliers, out);
      inclusion_[M] += in ? below.weight : Vec{};
    }
  }

  template <int M>
  BAYESLEAPS_APART void visit(const Vec* gram, const Path& path, Sums out) {
    if constexpr (M <= kBlockColumns) {
      descend<M, 0, 0>(gram, path.factor);
      weigh(1 << M, path);
      LocalSums<M> sums;
      ascend<M, 0, 0>(path, sums.view());
      for (int i = 0; i < packed(M + 1); ++i) out.second[i] += sums.second[i];
      for (int i = 0; i <= M && kMixture; ++i) out.first[i] += sums.first[i];
      *out.weight += sums.weight;
      *out.scale += sums.scale;
    } else {
      visit<M - 1>(gram, path, out);
      Vec multipliers[M + 1];
      Vec reduced[packed(M)];
      pivot_apart<M>(gram, 1 / gram[packed(M, M)], multipliers, reduced);
      Path with{path.log + leaf_.log_odds[M], path.factor, path.added + 1,
                path.index + (1 << (M - 1))};
      if constexpr (kRidge) with.factor *= determinant_factor<M>(multipliers[M]);
      LocalSums<M - 1> below;
      visit<M - 1>(reduced, with, below.view());
      lift_apart<M, kMixture>(below, multipliers, out);
      inclusion_[M] += below.weight;
    }
  }

  template <int M, int Index, int Trail>
  BAYESLEAPS_INLINE void descend(const Vec* gram, Vec factor) {
    if constexpr (M == 0) {
      rss_[Index] = gram[0];
      if constexpr (kRidge) factors_[Index] = factor;
    } else {
      Vec reduced[packed(M)];
      pivot<M>(gram, 1 / gram[packed(M, M)], trail_ + Trail, reduced);
      descend<M - 1, Index, Trail + M + 1>(gram, factor);
      if constexpr (kRidge) factor *= determinant_factor<M>(trail_[Trail + M]);
      descend<M - 1, Index + (1 << (M - 1)), Trail + M + 1 + trail_length(M - 1)>(reduced, factor);
    }
  }

  BAYESLEAPS_INLINE void weigh(int count, const Path& path) {
    const EvidenceCurves evidence = evidence_;
    Vec logs[kBlock];
    Lookup lookups[kBlock];
    for (int i = 0; i < count; ++i) {
      lookups[i] = Lookup(evidence.curves, origins_[path.added + block_added_[i]],
                          curve_argument(evidence, rss_[i]));
    }
    for (int i = 0; i < count; ++i) {
      const Lookup& lookup = lookups[i];
      logs[i] = lookup.first().value(lookup.offset());
      if constexpr (kMixture) {
        discounts_[i] = lookup.output(1).value(lookup.offset());
        squared_discounts_[i] = lookup.output(2).value(lookup.offset());
      }
    }
    Vec* weights = reinterpret_cast<Vec*>(leaf_.weights) + path.index;
    Vec most = largest_;
    const Vec base = path.log;
    for (int i = 0; i < count; ++i) {
      Vec weight =
          exp2((logs[i] + base) + (log_size_[path.added + block_added_[i]] + block_odds_[i]));
      if constexpr (kRidge) weight *= factors_[i];
      weights[i] = block_weights_[i] = weight;
      most = larger(most, weight);
    }
    largest_ = most;
  }

  template <int M, int Index, int Trail>
  BAYESLEAPS_INLINE void ascend(const Path& path, Sums out) {
    if constexpr (M == 0) {
      const int added = path.added + bit_count(Index);
      const Vec weight = block_weights_[Index];
      const Vec rss = rss_[Index];
      size_[added] += weight;
      *out.weight += weight;
      const Scale scale{scale_at_0_[added], scale_slope_[added]};
      ModelSums model;
      if constexpr (kMixture) {
        model =
            mixture_.add(weight, rss, discounts_[Index], squared_discounts_[Index], scale.slope);
        out.first[0] += model.first;
      } else {
        model = sums_at_fixed_shrinkage(weight, rss, scale);
      }
      out.second[0] += model.second;
      *out.scale += model.scale;
    } else {
      ascend<M - 1, Index, Trail + M + 1>(path, out);
      LocalSums<M - 1> below;
      ascend<M - 1, Index + (1 << (M - 1)), Trail + M + 1 + trail_length(M - 1)>(path,
                                                                                 below.view());
      lift<M, kMixture>(below, trail_ + Trail, out);
      inclusion_[M] += below.weight;
    }
  }

  Leaf& leaf_;
  EvidenceCurves evidence_;
  // By the number of columns added outside the lanes.
  Ints origins_[kMostLeafColumns + 1];
  Vec log_size_[kMostLeafColumns + 1];
  Vec scale_at_0_[kMostLeafColumns + 1];
  Vec scale_slope_[kMostLeafColumns + 1];
  Vec size_[kMostLeafColumns + 1];
  Vec inclusion_[kMostLeafColumns + 1];
  Vec largest_{};
  MixtureSums mixture_;
  // By the pattern of a block's columns.
  double block_odds_[kBlock];
  int block_added_[kBlock];
  Vec rss_[kBlock];
  Vec block_weights_[kBlock];
  Vec factors_[kRidge ? kBlock : 1];
  Vec discounts_[kMixture ? kBlock : 1];
  Vec squared_discounts_[kMixture ? kBlock : 1];
  Vec trail_[trail_length(kBlockColumns)];
};

}  // namespace

void enumerate_leaf(Leaf& leaf) {
  assert(leaf.count >= 0 && leaf.count <= kMostLeafColumns);
  switch (leaf.kind) {
    case LeafKind::kFixedShrinkage:
      return Subsets<LeafKind::kFixedShrinkage>(leaf).run();
    case LeafKind::kMixture:
      return Subsets<LeafKind::kMixture>(leaf).run();
    case LeafKind::kRidge:
      return Subsets<LeafKind::kRidge>(leaf).run();
  }
}

void weigh(const Weighing& job) {
  for (int i = 0; i < job.count; i += kLanes) {
    const Ints origins = *reinterpret_cast<const Ints*>(job.origins + i);
    const Vec log = log_bayes_factor(*job.evidence, origins, at(job.rss + i)) + at(job.logs + i);
    at(job.weights + i) =
        log > -__builtin_inf()
            ? exp2(smaller(larger(log, splat(-kMostLog2Weight)), splat(kMostLog2Weight)))
            : Vec{};
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
