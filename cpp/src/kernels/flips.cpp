// The work of one step between neighbouring models: the sweep, every flip's score, and the choice.

#include "kernels/entries.hpp"
#include "kernels/evidence_lookup.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A rival this far below the column that has the place is passed over.
constexpr double kNegligibleRival = -50;
// Below any finite log odds.
constexpr double kLowestOdds = -1e300;
// Half of the registers, which leaves the rest for operands.
constexpr int kChunkVectors = 8;

// Calls act(first, Constant<number of vectors>) on whole chunks, and then once on what is left.
template <int Vectors = kChunkVectors, class Act>
BAYESLEAPS_INLINE void for_chunks(int first, int width, Act act) {
  if constexpr (Vectors == kChunkVectors) {
    for (; width - first >= Vectors * kLanes; first += Vectors * kLanes)
      act(first, Constant<Vectors>{});
  } else if (width - first == Vectors * kLanes) {
    return act(first, Constant<Vectors>{});
  }
  if constexpr (Vectors > 1) for_chunks<Vectors - 1>(first, width, act);
}

// The column on whose weight `drawn` falls, or -1 if it is past them all. `running` holds each
// lane's sums so far. First the lane, then the vector, both without a branch that the draw would
// make unpredictable.
BAYESLEAPS_INLINE int find_drawn(const double* running, int width, double drawn) {
  const Vec totals = at(running + width - kLanes);
  double before = 0;
  double reached = 0;
  int lane = 0;
  BAYESLEAPS_UNROLL
  for (int l = 0; l < kLanes; ++l) {
    reached += totals[l];
    lane += reached <= drawn ? 1 : 0;
    before = larger(before, reached <= drawn ? reached : 0);
  }
  if (lane == kLanes) return -1;
  int column = lane;
  for (int i = lane; i < width; i += kLanes) column += running[i] <= drawn - before ? kLanes : 0;
  return column < width ? column : -1;
}

template <bool AfterExit>
BAYESLEAPS_INLINE int score_all(const Flips job) {
  const EvidenceCurves evidence = *job.evidence;
  int doubtful = 0;
  for (int i = 0; i < job.width; i += kLanes) {
    const Ints in = at(job.is_in + i) > 0;
    Vec pivot = at(job.diagonal + i);
    Vec cross = at(job.cross + i);
    Vec odds = at(job.log_odds + i);
    if constexpr (AfterExit) {
      const Vec row = at(job.left.row + i);
      pivot -= row * row * job.left.over_pivot;
      cross -= row * job.left.cross_over_pivot;
      odds = in ? splat(-__builtin_inf()) : odds;
    }
    const Ints free = odds > -__builtin_inf();
    const Vec rss = free ? job.rss - (cross * cross / pivot) : splat(job.rss);
    const Ints leaves = AfterExit ? Ints{} : in;
    const Vec log = log_bayes_factor(
        evidence, leaves ? Ints{} + job.exit.origin : Ints{} + job.entry.origin, rss);
    at(job.log_ratios + i) =
        free ? log + (leaves ? job.exit.log - odds : job.entry.log + odds) : odds;
    unsigned found =
        ~(at_least(pivot, splat(job.least_pivot)) & at_least(rss, splat(job.least_rss))) &
        at_least(leaves ? splat(-__builtin_inf()) : odds, splat(kLowestOdds));
    for (; found != 0; found &= found - 1) job.doubtful[doubtful++] = i + __builtin_ctz(found);
  }
  return doubtful;
}

BAYESLEAPS_INLINE Vec& sum_at(double* sums, int width, StepSum kind, int column) {
  return at(sums + (std::ptrdiff_t{kind} * width) + column);
}

}  // namespace

void swept_row(const double* gram_row, const double* const* rows, const int* columns, int count,
               int width, double* out) {
  for_chunks(0, width, [&](int first, auto vectors) __attribute__((always_inline)) {
    constexpr int kVectors = decltype(vectors)::kValue;
    Vec sums[kVectors];
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) sums[v] = at(gram_row + first + (v * kLanes));
    for (int l = 0; l < count; ++l) {
      BAYESLEAPS_UNROLL
      for (int v = 0; v < kVectors; ++v)
        sums[v] -= gram_row[columns[l]] * at(rows[l] + first + (v * kLanes));
    }
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) at(out + first + (v * kLanes)) = sums[v];
  });
}

void sweep(const Sweep& job) {
  const int j = job.column;
  const double reciprocal = 1 / job.diagonal[j];
  const double size = __builtin_fabs(reciprocal);
  double* const* const rows = job.rows;
  const int count = job.row_count;
  double* const pivot_row = job.pivot_row;
  double* const factors = job.scratch;
  for (int l = 0; l < count; ++l) factors[l] = rows[l][j];
  for_chunks(0, job.width, [&](int first, auto vectors) __attribute__((always_inline)) {
    constexpr int kVectors = decltype(vectors)::kValue;
    Vec scaled[kVectors];
    BAYESLEAPS_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const int i = first + (v * kLanes);
      const Ints own = lane_numbers() == j - i;
      const Vec values = at(pivot_row + i);
      // Column j becomes its old entries over the pivot's size.
      scaled[v] = own ? splat(1 - size) : values * reciprocal;
      at(job.diagonal + i) = own ? splat(-reciprocal) : at(job.diagonal + i) - (values * scaled[v]);
      at(pivot_row + i) = own ? splat(-reciprocal) : values * size;
    }
    for (int l = 0; l < count; ++l) {
      double* const row = rows[l] + first;
      const double factor = factors[l];
      BAYESLEAPS_UNROLL
      for (int v = 0; v < kVectors; ++v) at(row + (v * kLanes)) -= factor * scaled[v];
    }
  });
}

int score_flips(const Flips& flips) {
  return flips.left.row == nullptr ? score_all<false>(flips) : score_all<true>(flips);
}

int take_step(Step& step) {
  const Step job = step;
  double* const running = job.scratch;
  double* const conditional = job.scratch + job.width;
  double* const rates = conditional + job.width;
  Vec totals{};
  for (int i = 0; i < job.width; i += kLanes) {
    const Ints in = at(job.is_in + i) > 0;
    const Vec log = at(job.log_ratios + i) + (in ? -at(job.boost + i) : at(job.boost + i));
    const Vec ratio = exp2(smaller(log, splat(kMostLog2Ratio)));
    const Vec rate =
        smaller(flip_rate(log, ratio, job.exploration, job.depth), splat(job.most_rate));
    at(running + i) = totals += at(rates + i) = rate;
    at(conditional + i) = (in ? splat(1) : ratio) / (1 + ratio);
  }
  const double total = sum(totals);
  const bool moves = job.exponential < total * job.time_left;
  const double time = step.time = moves ? job.exponential / total : job.time_left;
  Vec exits{};
  for (int i = 0; i < job.width; i += kLanes) {
    const Ints in = at(job.is_in + i) > 0;
    const Vec weight = time * at(conditional + i);
    const Vec flips = time * at(rates + i);
    sum_at(job.sums, job.width, kConditional, i) += weight;
    sum_at(job.sums, job.width, kHeld, i) += in ? weight : Vec{};
    sum_at(job.sums, job.width, kFlux, i) += flips;
    sum_at(job.sums, job.width, kDrift, i) += in ? -flips : flips;
    exits += in ? flips : Vec{};
  }
  step.exits = sum(exits);
  step.entries = (time * total) - step.exits;
  return moves ? find_drawn(running, job.width, job.uniform * total) : -1;
}

int choose_swap(const Swap& swap) {
  const Swap job = swap;
  const double own = job.boost[job.place];
  Vec most = splat(own);
  for (int i = 0; i < job.width; i += kLanes)
    most = larger(most, at(job.log_ratios + i) + at(job.boost + i));
  const double top = largest(most);
  double* const running = job.scratch;
  double* const weights = job.scratch + job.width;
  Vec totals{};
  for (int i = 0; i < job.width; i += kLanes) {
    const Vec log = at(job.log_ratios + i) + at(job.boost + i) - top;
    at(weights + i) = at_least(log, splat(kNegligibleRival)) != 0 ? exp2(log) : Vec{};
    at(running + i) = totals += at(weights + i);
  }
  const double total = sum(totals);
  const double over_total = 1 / total;
  // The clamp keeps 0 / 0 out of the conditionals.
  const Vec none =
      exp2(splat(smaller(larger(job.log_ratio_of_none - top, -kMostLog2Ratio), kMostLog2Ratio)));
  for (int i = 0; i < job.width; i += kLanes) {
    const Vec weight = at(weights + i);
    const Vec share = weight * over_total;
    sum_at(job.sums, job.width, kDrift, i) += job.chance * share;
    sum_at(job.sums, job.width, kTaken, i) += share * weight / (weight + none);
  }
  job.sums[(std::ptrdiff_t{kDrift} * job.width) + job.place] -= job.chance;
  const int drawn = find_drawn(running, job.width, job.uniform * total);
  return drawn < 0 ? job.place : drawn;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
