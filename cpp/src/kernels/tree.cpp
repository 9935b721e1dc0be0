// The two-sided branch-and-bound. docs/search.md gives the tests and why they hold.

#include "kernels/entries.hpp"
#include "kernels/tree_walk.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// These steer only the effort. They were tuned on two dozen problems of assorted structure.

// The branch is on the column with the highest drop cost plus this share of its gain.
constexpr double kWeightOfGain = 0.4;
// A wider node is pruned mostly by the diagonal bound, so it branches on what that relies on.
constexpr int kMostColumnsByCost = 48;
constexpr double kWeightOfGainForBound = 2;
// With three sizes left, a narrower node is quicker searched than bounded.
constexpr int kLeastColumnsAtThreeSizes = 37;
// A narrower frame is searched in less time than its diagonal takes.
constexpr int kLeastColumnsForDiagonal = 12;
// How many times its cost each step must be expected to save, or to have been wasted without it.
constexpr double kReturnOnBound = 1.6;
constexpr double kReturnOnDiagonal = 8;
constexpr double kWasteBeforeFrame = 16;
// A frame is made at once when its undecided columns fall below this share.
constexpr double kShrunk = 0.6;
// The share of a subtree that one size fewer is taken to save.
constexpr double kSavingOfSize = 0.3;

// With fewer sizes left, any node is quicker searched than bounded.
constexpr int kLeastSizesToBound = 3;
// A pass of the bound is followed by another if it cuts the sizes left to this share.
constexpr double kSizesLeftForRepeat = 0.95;

// The record's means forget over so many nodes, since the limits fall as the search goes on.
constexpr double kMemoryOfWork = 16;
constexpr unsigned kMemoryOfSuccess = 32;
// The bound gets so many tries at each level before its record counts. Where it does not pay, it is
// still tried once in a while, at a small share of its cost, in case that has changed.
constexpr unsigned kFirstTries = 16;
constexpr unsigned kTriesBetweenProbes = 64;

int least_sizes_to_bound(const Node& node) {
  return node.undecided < kLeastColumnsAtThreeSizes ? kLeastSizesToBound + 1 : kLeastSizesToBound;
}

int level_of(const Node& node) { return smaller(node.most, BoundRecord::kLevels - 1); }

class Search : Walk {
 public:
  explicit Search(const Tree& tree) : Walk(tree) {}
  void search() {
    run([&](Node& root) { visit_any_width(root); });
  }

 private:
  // Covers every model that adds some undecided columns to the node's. Returns true if it stopped
  // early because the node has a new frame.
  template <int Width>
  bool visit(Node& node) {
    const double start = work_;
    for (bool bounded = false;;) {
      const double* limits = this->limits(node);
      node.most = most_by_costs<Width>(node, limits);
      nodes_ += bounded ? 0 : 1;
      if (node.most <= 1) {
        if (node.most == 1) finish<Width>(node, limits[1]);
        break;
      }
      int j = most_telling_column<Width, false>(node);
      const bool forced = !may_leave_out(node, j, limits);
      if (!forced && node.most >= least_sizes_to_bound(node)) {
        // A node that the bound shrinks is looked at again, but not bounded twice running.
        if (!bounded && bound(node, limits, work_ - start)) {
          bounded = true;
          continue;
        }
        if (reframe(node, work_ - start)) return true;
        if (node.undecided > kMostColumnsByCost && node.cached_columns != nullptr)
          j = most_telling_column<Width, true>(node);
        if (node.first_level == 0) {
          node.first_level = level_of(node);
          node.work_at_first_level = work_;
        }
      }
      bounded = false;
      if (work_ > next_poll_) poll(node, j);
      if (stopped_) break;

      double* const top = arena_.top;
      Node child;
      start_child(node, child, width_of<Width>(*node.frame));
      if (nested_ == kMostNestedNodes) {
        tree_.host->hand_off(position(node), node.frame->columns[j], true);
      } else if (enter(node, child, j,
                       [&](const Node& from, int column) __attribute__((always_inline)) {
                         take_in<Width>(from, child, column);
                         return true;
                       })) {
        for_rivals(child, j, [&](int column) { leave_out<0>(child, column); });
        if (child.forward.rss <= limits[child.depth - node.depth]) {
          tree_.host->record(path_, child.depth, child.forward.rss);
        }
        node.child = &child;
        ++nested_;
        if (visit<Width>(child)) visit_any_width(child);
        --nested_;
        node.child = nullptr;
      }
      arena_.top = top;
      if (forced || stopped_ || node.given_away) break;
      for_companions(tree_.leaves_with, node, j, [&](int column) __attribute__((always_inline)) {
        leave_out<Width>(node, column);
      });
    }
    if (node.first_level > 0) {
      double& mean = tree_.bound_record->work_when_open[node.first_level];
      mean += (work_ - node.work_at_first_level - mean) / kMemoryOfWork;
    }
    return false;
  }

  void visit_any_width(Node& node) {
    for (bool reframed = true; reframed;) reframed = visit_at_width<kPadding>(node);
  }

  template <int Width>
  BAYESLEAPS_INLINE bool visit_at_width(Node& node) {
    if constexpr (Width > kWidestUnrolled) {
      return visit<0>(node);
    } else {
      return node.frame->width == Width ? visit<Width>(node)
                                        : visit_at_width<Width + kPadding>(node);
    }
  }

  template <int Width>
  BAYESLEAPS_INLINE void take_in(const Node& from, Node& to, int j) {
    const int width = width_of<Width>(*from.frame);
    note_entry(from, to, j);
    double* gains = to.forward.change;
    double* costs = to.backward.change;
    const double* old_costs = from.backward.change;
    pivot<Width>(from.frame->gram, width, width, j, from.forward, from.open, to.forward, to.open,
                 [&](int i, Vec /*row*/, Vec open, Vec cross, Vec diagonal) {
                   at(gains + i) = cross * cross * open / diagonal;
                   at(costs + i) = at(old_costs + i) * open;
                 });
    work_ += work_to_pivot(width, from.forward.pivots);
  }

  template <int Width>
  BAYESLEAPS_INLINE void leave_out(Node& node, int j) {
    const int width = width_of<Width>(*node.frame);
    const Side from = node.backward;
    double* gains = node.forward.change;
    node.backward = {node.spare, node.spare + width, from.change, from.rss + from.change[j], 0};
    pivot<Width>(node.frame->inverse, width, width, j, from, node.open, node.backward, node.open,
                 [&](int i, Vec /*row*/, Vec open, Vec cross, Vec diagonal) {
                   at(from.change + i) = cross * cross * open / diagonal;
                   at(gains + i) *= open;
                 });
    --node.undecided;
    work_ += work_to_pivot(width, from.pivots);
  }

  // A model that keeps only t columns lacks one of the t + 1 dearest.
  template <int Width>
  BAYESLEAPS_INLINE static int most_by_costs(const Node& node, const double* limits) {
    int most = smaller(node.most, node.undecided);
    for (; most > 0; --most) {
      const double room = limits[most] - node.backward.rss;
      int dear = 0;
      for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
        dear += count_lanes(at_least(at(node.backward.change + i), splat(room)));
      }
      if (room > 0 && dear <= most) break;
    }
    return most;
  }

  template <int Width, bool ForBound>
  BAYESLEAPS_INLINE static int most_telling_column(const Node& node) {
    // The low bits of each priority carry its column.
    constexpr std::int64_t kColumnBits = 0xffff;
    static_assert(padded(kMostBoundedColumns) <= kColumnBits + 1);
    Vec best{};
    for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
      Vec priority =
          at(node.backward.change + i) +
          ((ForBound ? kWeightOfGainForBound : kWeightOfGain) * at(node.forward.change + i)) +
          (kAboveSubnormals * at(node.open + i));
      if constexpr (ForBound) {
        const Vec u = at(node.multipliers + i) * at(node.open + i);
        priority += u * u * at(node.forward.diagonal + i);
      }
      best = larger(best, from_bits((bits_of(priority) & ~kColumnBits) |
                                    ((lane_numbers() + i) & (at(node.open + i) > 0))));
    }
    return static_cast<int>(__builtin_bit_cast(std::int64_t, largest(best)) & kColumnBits);
  }

  template <int Width>
  BAYESLEAPS_INLINE void finish(const Node& node, double limit) {
    for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
      const Vec rss = node.forward.rss - at(node.forward.change + i);
      const unsigned found = at_least(splat(limit), rss);
      if (found != 0) record_additions(node, i, found, rss);
    }
  }

  // The backward side keeps these columns as if they were in, which is free and still a bound.
  void drop_useless(Node& node, int count) {
    for (int i = 0; i < count; ++i) {
      for_companions(tree_.leaves_with, node, useless_[i], [&](int j) {
        node.undecided -= node.open[j] != 0 ? 1 : 0;
        node.open[j] = node.forward.change[j] = node.backward.change[j] = 0;
      });
    }
    node.backward_is_stale = true;
  }

  // Makes a fresh frame, and maybe a fresh diagonal, where the work done or expected repays it.
  BAYESLEAPS_INLINE bool reframe(Node& node, double spent) {
    const Frame& frame = *node.frame;
    const BoundRecord& record = *tree_.bound_record;
    const double expected = larger(spent, record.work_when_open[level_of(node)]);
    const double diagonal_work = (kDiagonalSweeps + 1) * work_to_invert(node.undecided);
    const bool wants_diagonal =
        frame.count_at_diagonal == 0
            ? node.undecided >= kLeastColumnsForDiagonal
            : node.undecided < frame.count_at_diagonal &&
                  expected * record.success[level_of(node)] > kReturnOnDiagonal * diagonal_work;
    const double cost =
        work_to_compact(node.undecided, node.forward.pivots + node.backward.pivots) +
        (node.backward_is_stale ? work_to_invert(node.undecided) : 0);
    const bool shrunk = node.undecided < kShrunk * frame.count && expected > cost;
    const bool wasteful = node.undecided < frame.count && spent > kWasteBeforeFrame * cost;
    if (!(wants_diagonal || shrunk || wasteful) || !compact(node, arena_, *tree_.host))
      return false;
    if (wants_diagonal) choose_diagonal(node, arena_, *tree_.host);
    // Investments stay out of work_, or they would make a case for more of themselves.
    next_poll_ -= cost + (wants_diagonal ? diagonal_work : 0);
    return true;
  }

  // Applies the diagonal bound where it has paid so far, and now and then elsewhere to find out.
  // Returns whether the node shrank.
  BAYESLEAPS_INLINE bool bound(Node& node, const double* limits, double spent) {
    BoundRecord& record = *tree_.bound_record;
    const int level = level_of(node);
    const double saving = larger(spent, record.work_when_open[level]) * record.success[level];
    const bool pays =
        saving > kReturnOnBound * node.undecided * work_to_bound_column(node.frame->width);
    const unsigned tries = ++record.tries[level];
    const bool probes = tries <= kFirstTries || tries % kTriesBetweenProbes == 0;
    if (node.frame->diagonal == nullptr || !(pays || probes)) return false;
    const int most = node.most;
    // Each pass aims at the largest size, so one that removes some sizes is worth another.
    int useless = 0;
    for (double aim = 2 * most;
         node.most >= kLeastSizesToBound && node.most < kSizesLeftForRepeat * aim;) {
      aim = node.most;
      useless = apply_bound(node, limits, arena_, useless_, work_);
    }
    const double saved =
        (kSavingOfSize * (most - node.most)) + (static_cast<double>(useless) / node.undecided);
    record.success[level] += ((node.most == 0 ? 1 : smaller(1.0, saved)) - record.success[level]) /
                             larger(1U, smaller(kMemoryOfSuccess, tries));
    if (useless > 0) drop_useless(node, useless);
    return useless > 0 || node.most <= 1;
  }

  int nested_ = 0;
};

}  // namespace

void search_tree(const Tree& tree) {
  if (tree.inverse == nullptr) {
    search_forward(tree);
  } else {
    Search(tree).search();
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
