// The work of one step between neighbouring models: the sweep, every flip's score, and the choice.

#include "kernels/entries.hpp"
#include "kernels/evidence_lookup.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A column with high odds mostly leaves only to come straight back, so its flips are slowed both
// ways, halfway at these odds. They never stop, since they also let a twin take its place.
constexpr double kEvenOdds = 4;
constexpr double kLeastDamping = 0.15;

// Log ratios are shifted down to this, so that sums of rates stay far from overflow.
constexpr double kMostLog2Ratio = 200;
// Keeps 0 / 0 out of a column whose two weights both underflow.
constexpr double kLeastDivisor = 1e-300;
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
  const Flips job = flips;
  const EvidenceCurves evidence = *job.evidence;
  int doubtful = 0;
  for (int i = 0; i < job.width; i += kLanes) {
    const Ints in = at(job.is_in + i) > 0;
    const Vec pivot = at(job.diagonal + i);
    const Vec odds = at(job.log_odds + i);
    const Ints free = odds > -__builtin_inf();
    const Vec rss =
        free ? job.rss - (at(job.cross + i) * at(job.cross + i) / pivot) : splat(job.rss);
    const Vec log =
        log_bayes_factor(evidence, in ? Ints{} + job.exit.origin : Ints{} + job.entry.origin, rss);
    at(job.log_ratios + i) = free ? log + (in ? job.exit.log - odds : job.entry.log + odds) : odds;
    unsigned found =
        ~(at_least(pivot, splat(job.least_pivot)) & at_least(rss, splat(job.least_rss))) &
        at_least(in ? splat(-__builtin_inf()) : odds, splat(kLowestOdds));
    for (; found != 0; found &= found - 1) job.doubtful[doubtful++] = i + __builtin_ctz(found);
  }
  return doubtful;
}

int take_step(const Step& step) {
  const Step job = step;
  Vec most{};
  for (int i = 0; i < job.width; i += kLanes) most = larger(most, at(job.log_ratios + i));
  // Rates are scaled into range. The time in such a state is then as good as zero.
  const double shift =
      at_least(most, splat(kMostLog2Ratio)) != 0 ? largest(most) - kMostLog2Ratio : 0;
  const Vec one = shift > 0 ? exp2(splat(-shift)) : splat(1);
  double* const running = job.scratch;
  double* const conditional = job.scratch + job.width;
  double* const rates = conditional + job.width;
  Vec totals{};
  for (int i = 0; i < job.width; i += kLanes) {
    const Ints in = at(job.is_in + i) > 0;
    const Vec log = at(job.log_ratios + i);
    const Vec ratio = exp2(log - shift);
    const Vec with = in ? one : ratio;
    const Vec against = kEvenOdds * (in ? ratio : one);
    const Vec damping = ((kLeastDamping * with) + against) / (with + against + kLeastDivisor);
    const Vec rate = at(job.pace + i) * ((damping * with) + (job.exploration * (one + ratio)));
    at(running + i) = totals += at(rates + i) = log > -__builtin_inf() ? rate : Vec{};
    at(conditional + i) = with / (one + ratio + kLeastDivisor);
  }
  const double total = sum(totals) + (job.event_rate * one[0]);
  const double reciprocal = 1 / total;
  const double time = one[0] * reciprocal;
  *job.time += time;
  for (int i = 0; i < job.width; i += kLanes) {
    const auto sum_of = [&](std::ptrdiff_t kind) -> Vec& {
      return at(job.sums + (kind * job.width) + i);
    };
    const Vec inclusion = at(conditional + i);
    const Vec flips = reciprocal * at(rates + i);
    sum_of(kInclusion) += time * inclusion;
    sum_of(kInclusionSquared) += time * inclusion * inclusion;
    sum_of(kFlux) += flips;
    sum_of(kDrift) += at(job.is_in + i) > 0 ? -flips : flips;
  }

  // First the lane, then the vector, both without a branch that the draw would make unpredictable.
  const double drawn = job.uniform * total;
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
  for (int i = lane; i < job.width; i += kLanes)
    column += running[i] <= drawn - before ? kLanes : 0;
  return column < job.width ? column : -1;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
