#pragma once

// Decides what each node of the tree search is worth: a bound, a frame, a new diagonal, or the
// tips. It steers only the effort, never the answer. Its numbers were tuned on the first half of
// the pool in bench/suites/proofs.py.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

class Effort {
 public:
  // The tips share no work and look at no clock. They get subtrees of about the first number, and
  // give up after the second, some milliseconds.
  static constexpr double kUsualWorkOfTips = 1e6;
  static constexpr std::int64_t kMostWorkOfTips = 10'000'000;

  explicit Effort(const Tree& tree)
      : record_(*tree.bound_record),
        most_sizes_in_tips_(tree.limits != nullptr ? kMostSizesInTips : kMostSizesAtBestCase),
        may_bound_(!tree.is_frail) {}

  static int level_of(const Node& node) { return smaller(node.most, BoundRecord::kLevels - 1); }

  // Each column taken in costs a size and closes about half a penalty of the gap. So where the gap
  // is large beside the sizes left, they run out before the bound can close anything.
  static double promise(const Node& node, double most_gap_for_size = kMostGapForSize) {
    return larger(0.0, 1 - (node.gap / (most_gap_for_size * larger(node.most, 1))));
  }

  // `spent` is the node's work so far. The bound is applied where it has paid, and now and then
  // elsewhere to find out.
  BAYESLEAPS_INLINE bool wants_bound(const Node& node, double spent) {
    if (node.most < least_sizes_to_bound(node) || node.frame->diagonal == nullptr) return false;
    const unsigned tries = ++record_.tries[level_of(node)];
    return tries <= kFirstTries || tries % kTriesBetweenProbes == 0 ||
           bound_pays(level_of(node), spent);
  }

  void note_bound(int level, const Node& node, double work) {
    const double memory = larger(1U, smaller(kMemoryOfBounds, record_.tries[level]));
    record_.work_to_bound[level] += (work - record_.work_to_bound[level]) / memory;
    record_.success[level] += (promise(node, kMostGapToPay) - record_.success[level]) / memory;
  }

  void note_subtree(int level, double work) {
    record_.work_when_open[level] += (work - record_.work_when_open[level]) / kMemoryOfWork;
  }

  // For a node that wants no bound itself. The tips apply none below it either.
  [[nodiscard]] BAYESLEAPS_INLINE bool suits_tips(const Node& node, double spent) const {
    if (node.most > most_sizes_in_tips_ || expected(level_of(node), spent) > kUsualWorkOfTips)
      return false;
    for (int level = least_sizes_to_bound(node); level < node.most; ++level) {
      if (bound_pays(level, 0)) return false;
    }
    return true;
  }

  // Where single precision mostly fails, it is tried only now and then.
  bool wants_singles() { return failures_ < kMostFailures || ++refusals_ % kFirstTries == 0; }
  void note_singles(bool finished) {
    failures_ += ((finished ? 0 : 1) - failures_) / kMemoryOfWork;
  }

  static double work_to_reframe(const Node& node) {
    if (node.is_compact()) return 0;
    return work_to_compact(node.undecided, mean_pending(node)) +
           (node.backward_is_stale ? work_to_invert(node.undecided) : 0);
  }

  // A narrower frame with no pivots pending makes every step below it shorter.
  [[nodiscard]] BAYESLEAPS_INLINE bool wants_frame(const Node& node, double spent) const {
    const double saving = 1 - (1.0 * work_of_tip(padded(node.undecided), 0) /
                               work_of_tip(node.frame->width, mean_pending(node)));
    return !node.is_compact() &&
           saving * expected(level_of(node), spent) > kReturnOnFrame * work_to_reframe(node);
  }

  // `work` is that of the whole tree so far.
  [[nodiscard]] BAYESLEAPS_INLINE bool wants_diagonal(const Node& node, double spent,
                                                      double work) const {
    const Frame& frame = *node.frame;
    const int count = node.undecided;
    if (frame.count_at_diagonal == 0)
      return may_bound_ && count >= kLeastColumnsForDiagonal && node.most > kLeastSizesToBound;
    if (node.penalty == 0) return false;
    const double staleness =
        node.is_compact() ? __builtin_pow(kGainOfRepeat, node.refinements)
                          : smaller(1.0, (frame.count_at_diagonal - count) / kDecisionsToStale);
    const double by_gap =
        count * work_to_bound_column(frame.width) * __builtin_exp(kGrowthForGap * node.gap);
    const double at_stake =
        smaller(expected(level_of(node), spent), smaller(record_.work + work, by_gap));
    return staleness * promise(node) * at_stake >
           kReturnOnDiagonal * (work_to_reframe(node) + work_to_choose_diagonal(count));
  }

 private:
  // With fewer sizes left, any node is quicker searched than bounded. With so many, a narrow one
  // is.
  static constexpr int kLeastSizesToBound = 3;
  static constexpr int kLeastColumnsAtThreeSizes = 25;
  // A narrower frame is searched in less time than its diagonal takes.
  static constexpr int kLeastColumnsForDiagonal = 12;
  // Where limits depend on the path, the tips keep those of its best case, which soon grow loose.
  static constexpr int kMostSizesAtBestCase = 4;
  // In penalties for each size left: where the bound guides the search, and where it saves work.
  static constexpr double kMostGapForSize = 0.4;
  static constexpr double kMostGapToPay = 0.22;
  // The log of a subtree's work rises by about this with each penalty of its gap.
  static constexpr double kGrowthForGap = 2.3;
  // How many times its cost each step must be expected to save.
  static constexpr double kReturnOnBound = 2;
  static constexpr double kReturnOnFrame = 2;
  static constexpr double kReturnOnDiagonal = 0.5;
  // A diagonal is outdated after so many decisions, and each repeat gains this share of the last.
  static constexpr double kDecisionsToStale = 8;
  static constexpr double kGainOfRepeat = 0.25;
  // The record's means forget over so many nodes, since the limits fall as the search goes on.
  static constexpr double kMemoryOfWork = 16;
  static constexpr unsigned kMemoryOfBounds = 32;
  // The bound gets so many tries at each level before its record counts.
  static constexpr unsigned kFirstTries = 16;
  static constexpr unsigned kTriesBetweenProbes = 64;
  static constexpr double kMostFailures = 0.3;

  static int least_sizes_to_bound(const Node& node) {
    return kLeastSizesToBound + (node.undecided < kLeastColumnsAtThreeSizes ? 1 : 0);
  }
  static int mean_pending(const Node& node) {
    return (node.forward.pivots + node.backward.pivots) / 2;
  }
  [[nodiscard]] BAYESLEAPS_INLINE double expected(int level, double spent) const {
    return larger(spent, record_.work_when_open[level]);
  }
  [[nodiscard]] BAYESLEAPS_INLINE bool bound_pays(int level, double spent) const {
    return expected(level, spent) * record_.success[level] >
           kReturnOnBound * record_.work_to_bound[level];
  }

  BoundRecord& record_;
  int most_sizes_in_tips_;
  bool may_bound_;
  double failures_ = 0;
  unsigned refusals_ = 0;
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
