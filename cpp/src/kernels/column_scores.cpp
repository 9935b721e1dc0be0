// The diagonal bound for a caller that has no tree.

#include "kernels/entries.hpp"
#include "kernels/tree_relaxation.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// Any multipliers are valid, so these steer only the effort. The relaxation should take this share
// of the size aimed at, and the penalty follows the excess to this power, until it changes by less.
constexpr double kShareOfSize = 0.6;
constexpr double kPower = 0.4;
constexpr double kLeastChange = 1.15;
constexpr int kMostPasses = 8;
constexpr int kRefinements = 2;

void descend(Node& node, ColumnScores& job, Arena scratch) {
  for (int pass = 1;; ++pass) {
    Relaxation<0> relaxation(node, scratch);
    relaxation.sweep();
    Vec taken{};
    for (int i = 0; i < relaxation.width(); i += kLanes) taken += relaxed_share(node, i);
    const double change = __builtin_pow((sum(taken) + 1) / (kShareOfSize * job.size + 1), kPower);
    job.penalty = node.penalty * change;
    if (pass == kMostPasses || larger(change, 1 / change) < kLeastChange) {
      const Totals totals = relaxation.score();
      job.constant = (2 * totals.along) - totals.constant;
      __builtin_memcpy(job.scores, relaxation.scores(), sizeof(double) * relaxation.width());
      return;
    }
    node.penalty = job.penalty;
  }
}

}  // namespace

bool score_columns(ColumnScores& job) {
  assert(job.count <= kMostColumnsUnwatched);
  const int width = padded(job.count);
  Arena arena{job.arena, job.arena + job.arena_size, job.arena + job.arena_size};
  Frame frame{};
  frame.count = job.count;
  frame.width = width;
  frame.gram.base = job.gram;
  frame.inverse.base = job.inverse;
  frame.room_for_diagonal = job.diagonal;
  frame.diagonal = job.inverse == nullptr ? job.diagonal : nullptr;
  frame.directions = arena.take(std::ptrdiff_t{kDirections} * width);
  Node node{};
  node.frame = &frame;
  node.forward = {job.cross, arena.take(width), nullptr, job.rss_in, 0};
  node.backward = {job.coefficients, arena.take(width), nullptr, job.rss_all, 0};
  node.open = arena.take(width);
  node.multipliers = job.multipliers;
  node.own_multipliers = arena.take(std::ptrdiff_t{2} * width);
  node.penalty = job.penalty;
  for (std::ptrdiff_t j = 0; j < width; ++j) {
    const bool is_real = j < job.count;
    node.open[j] = is_real ? 1 : 0;
    node.forward.diagonal[j] = is_real ? job.gram[j * (width + 1)] : 2;
    node.backward.diagonal[j] =
        is_real && job.inverse != nullptr ? job.inverse[j * (width + 1)] : 1;
  }
  for (int round = 0; round <= kRefinements && job.inverse != nullptr; ++round) {
    if (round > 0) descend(node, job, arena);
    choose_diagonal(node, arena, nullptr);
    if (frame.diagonal == nullptr) return false;
  }
  descend(node, job, arena);
  __builtin_memcpy(job.multipliers, node.multipliers, sizeof(double) * width);
  return true;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
