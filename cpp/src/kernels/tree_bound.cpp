// Applies the diagonal bound to a node of the window's tree.

#include "kernels/tree_relaxation.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// Any u gives a valid bound, so these steer only the effort. Descent starts from the parent's u,
// which leaves few sweeps to make.
constexpr int kMostSweeps = 5;
// More sweeps are of no use once the duality gap is below this share of what the bound is missing,
// plus this share of a penalty.
constexpr double kGapOverMissing = 0.3;
constexpr double kGapOverPenalty = 0.1;
// Another size gets a descent of its own only if its penalty differs by this factor.
constexpr double kLeastChange = 1.05;
constexpr int kMostPasses = 8;
// Where the limits flatten, the penalty keeps this share of their first slope, and this share of
// the RSS, so that it stays positive.
constexpr double kLeastShareOfSlope = 0.25;
constexpr double kLeastShareOfRss = 1e-12;

// The limits' slope at a size.
double penalty_at(const Node& node, const double* limits, int size) {
  return larger(
      larger(limits[size - 1] - limits[size], kLeastShareOfSlope * (limits[1] - limits[2])),
      kLeastShareOfRss * node.forward.rss);
}

// One descent, at the node's penalty. It rules out sizes by setting their `over_limits`, the
// inverses of their limits, to infinity.
template <int Width>
int relax(Node& node, double* over_limits, Arena arena, int* useless, double& work) {
  if constexpr (Width > kWidestUnrolled) {
    return relax<0>(node, over_limits, arena, useless, work);
  } else if (Width > 0 && node.frame->width != Width) {
    return relax<Width == 0 ? 0 : Width + kPadding>(node, over_limits, arena, useless, work);
  } else {
    const int most = node.most;
    const double penalty = node.penalty;
    Relaxation<Width> relaxation(node, arena);
    Totals totals{};
    bool is_closed = false;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      relaxation.sweep();
      totals = relaxation.score();
      double missing = -__builtin_inf();
      for (int t = 1; t <= most; ++t)
        missing = larger(missing, totals.excess + (t * penalty) - totals.needed(over_limits[t]));
      is_closed = missing < 0;
      if (is_closed ||
          totals.slack < (kGapOverMissing * (missing - totals.slack)) + (kGapOverPenalty * penalty))
        break;
    }
    node.most = 0;
    node.gap = 0;
    const double* best = is_closed ? nullptr : relaxation.largest_scores(most);
    work += relaxation.work();
    if (is_closed) return 0;

    // A model of t columns that holds column j scores at most s_j plus the best t - 1.
    double needed_score = __builtin_inf();
    double before = 0;
    for (int t = 1; t <= most; before += best[t - 1], ++t) {
      const double needed = totals.needed(over_limits[t]) - before;
      const double gap = (best[t - 1] - needed) / penalty;
      if (gap < 0) {
        over_limits[t] = __builtin_inf();
        continue;
      }
      node.most = t;
      needed_score = smaller(needed_score, needed);
      if (gap < node.gap) continue;
      node.gap = gap;
      node.aim = node.depth + t;
    }
    int count = 0;
    for (int i = 0; i < relaxation.width() && node.most > 0; i += kLanes) {
      count = append_lanes(at_least(splat(needed_score), at(relaxation.scores() + i)) &
                               at_least(at(node.open + i), splat(1)),
                           i, useless, count);
    }
    return count;
  }
}

}  // namespace

int apply_bound(Node& node, const double* limits, Arena& arena, int* useless, double& work) {
  assert(node.most >= 2 && node.frame->diagonal != nullptr);
  const int width = node.frame->width;
  if (!arena.has(((kWorkVectors + 4.0) * width) + node.forward.pivots)) return 0;
  if (node.own_multipliers == nullptr) node.own_multipliers = arena.take(2 * width);
  Arena scratch = arena;
  double* over_limits = scratch.take(node.most + 1);
  for (int t = 1; t <= node.most; ++t)
    over_limits[t] = limits[t] > 0 ? 1 / limits[t] : __builtin_inf();
  int aim = node.aim == 0 ? node.most : smaller(node.most, larger(2, node.aim - node.depth));
  for (int pass = 1;; ++pass) {
    node.penalty = penalty_at(node, limits, aim);
    const int count = relax<kPadding>(node, over_limits, scratch, useless, work);
    if (node.most < 2) return count;
    // While the size that was aimed at stands, no other penalty would close the node.
    const bool stands = over_limits[aim] < __builtin_inf();
    const int next = node.most > aim && !stands ? node.most : larger(2, node.aim - node.depth);
    const double change = penalty_at(node, limits, next) / node.penalty;
    node.aim = node.depth + (stands ? (aim + next + 1) / 2 : next);
    if (stands || pass == kMostPasses || larger(change, 1 / change) < kLeastChange) return count;
    aim = next;
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
