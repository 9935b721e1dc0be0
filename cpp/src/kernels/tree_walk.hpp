#pragma once

// What the search does with or without a backward side: the path, pivots, terms, and sharing work.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

class Walk {
 protected:
  // Some tens of microseconds: an idle thread waits little, and a poll costs nothing beside it.
  static constexpr double kWorkBetweenPolls = 1e5;
  // So many pivots of the widest frame take some 50 ms.
  static constexpr int kCompanionsBetweenPolls = 8;
  // A subtree with fewer sizes left is over too soon to repay sharing.
  static constexpr int kLeastSizesToShare = 3;

  // Nodes take their vectors unchecked, so those of the deepest path are set aside, with a margin:
  // for the root, each level, and a child that turns out not to fit.
  static constexpr int kNodeVectors = 7;
  static constexpr int kReservedVectors = 12;
  static constexpr int kSpareLevels = 2;
  static_assert(kNodeVectors <= kReservedVectors && kTipVectors <= kNodeVectors);
  // Each level also has a pivot row, and the spare levels hold the root's lists.
  static_assert(kReservedVectors + 1 <= kArenaVectorsForLevel && kSpareLevels < kSpareArenaLevels);

  explicit Walk(const Tree& tree)
      : tree_(tree),
        arena_{tree.arena, tree.arena + tree.arena_size, tree.arena + tree.arena_size} {
    assert(tree.most >= 1 && tree.most <= tree.count);
    assert(tree.inverse == nullptr || tree.count <= kMostBoundedColumns);
  }

  // Calls `visit` on the root.
  template <class Visit>
  void run(Visit visit) {
    const int width = padded(tree_.count);
    path_ = arena_.take<int>(tree_.most + 1);
    pivots_ = arena_.take(tree_.most + 1);
    useless_ = arena_.take<int>(width);
    arena_.end -= std::ptrdiff_t{kReservedVectors} * (tree_.most + kSpareLevels) * width;
    int* columns = arena_.take<int>(width);
    const int most_left_out = tree_.inverse == nullptr ? 0 : tree_.count;
    Frame frame{};
    frame.count = tree_.count;
    frame.width = width;
    frame.columns = columns;
    frame.gram = {tree_.gram, arena_.take(std::ptrdiff_t{tree_.most} * width),
                  arena_.take(tree_.most)};
    frame.inverse = {tree_.inverse, arena_.take(std::ptrdiff_t{most_left_out} * width),
                     arena_.take(most_left_out)};
    Node root{};
    allocate(root, width);
    root.frame = &frame;
    root.backward = {root.spare, root.spare + width, root.backward.change, tree_.rss_all, 0};
    root.forward.rss = tree_.rss_in;
    root.response_growth = __builtin_sqrt(tree_.rss_in);
    root.undecided = tree_.count;
    root.most = tree_.most;
    for (int j = 0; j < width; ++j) {
      const bool real = j < tree_.count;
      const bool inverted = real && tree_.inverse != nullptr;
      columns[j] = j;
      root.open[j] = real ? 1 : 0;
      set_column(root.forward, j, real ? tree_.cross[j] : 0, real ? tree_.gram_diagonal[j] : 1);
      set_column(root.backward, j, inverted ? tree_.coefficients[j] : 0,
                 inverted ? tree_.inverse[std::ptrdiff_t{j} * (width + 1)] : 1);
      if (tree_.inverse == nullptr) root.growth[j] = __builtin_sqrt(root.forward.diagonal[j]);
    }
    root_ = &root;
    visit(root);
    *tree_.nodes += nodes_;
  }

  static void set_column(Side& side, int j, double cross, double diagonal) {
    side.cross[j] = cross;
    side.diagonal[j] = diagonal;
    side.change[j] = cross * cross / diagonal;
  }

  BAYESLEAPS_INLINE void allocate(Node& node, std::ptrdiff_t width) {
    double* memory = arena_.top;
    arena_.top += kNodeVectors * width;
    assert(arena_.top <= arena_.limit);
    node.forward.cross = memory;
    node.forward.diagonal = memory + width;
    node.growth = node.forward.change = memory + (2 * width);
    node.backward.change = memory + (3 * width);
    node.open = memory + (4 * width);
    node.spare = memory + (5 * width);  // Two vectors.
  }

  [[nodiscard]] Position position(const Node& node) const {
    return {path_,     pivots_,           node.depth, node.frame->columns,
            node.open, node.frame->count, node.most};
  }

  BAYESLEAPS_INLINE const double* limits(const Node& node) {
    return tree_.limits != nullptr ? tree_.limits + node.depth : tree_.host->limits(position(node));
  }

  // Calls `act` on each undecided column that goes with column j.
  template <class Act>
  BAYESLEAPS_INLINE void for_companions(const ColumnLists& lists, const Node& node, int j,
                                        Act act) {
    if (lists.start == nullptr) {
      act(j);
      return;
    }
    const Frame& frame = *node.frame;
    const int column = frame.columns[j];
    for (int entry = lists.start[column], i = 0; entry < lists.start[column + 1]; ++entry) {
      if ((entry - lists.start[column] + 1) % kCompanionsBetweenPolls == 0 &&
          frame.count > kMostColumnsUnwatched)
        tree_.host->throw_if_cancelled();
      while (i < frame.count && frame.columns[i] < lists.columns[entry]) ++i;
      if (i < frame.count && frame.columns[i] == lists.columns[entry] && node.open[i] != 0) act(i);
    }
  }

  template <class Act>
  BAYESLEAPS_INLINE void for_rivals(const Node& node, int j, Act act) {
    if (tree_.rivals.start != nullptr) for_companions(tree_.rivals, node, j, act);
  }

  // One Cholesky pivot on column j. `each(i, row, open, cross, diagonal)` sees the pivot row,
  // vector by vector.
  template <int Width, class Each>
  BAYESLEAPS_INLINE static void pivot(const LazyMatrix& matrix, std::ptrdiff_t stride, int width,
                                      int j, const Side& from, const double* from_open, Side& to,
                                      double* to_open, Each each) {
    const int pivots = from.pivots;
    double* row = matrix.pivot_rows + (pivots * stride);
    const double reciprocal = matrix.reciprocals[pivots] = 1 / from.diagonal[j];
    const double step = from.cross[j] * reciprocal;
    const Side in = from;
    const Side out = to;
    for_lazy_row<Width>(matrix, pivots, j, stride, width, [&](int i, Vec whole) BAYESLEAPS_INLINED {
      at(row + i) = whole;
      const Vec open = lane_numbers() == j - i ? Vec{} : at(from_open + i);
      const Vec values = whole * open;
      const Vec cross = at(out.cross + i) = at(in.cross + i) - (step * values);
      const Vec diagonal = at(out.diagonal + i) =
          at(in.diagonal + i) - (reciprocal * values * values);
      at(to_open + i) = open;
      each(i, values, open, cross, diagonal);
    });
    to.pivots = pivots + 1;
  }

  BAYESLEAPS_INLINE void start_child(const Node& parent, Node& child, int width) {
    child.frame = parent.frame;
    child.backward = parent.backward;
    child.multipliers = parent.multipliers;
    child.products = parent.products;
    child.penalty = child.gap = 0;
    child.refinements = 0;
    child.aim = parent.aim;
    child.own_frame = child.own_multipliers = nullptr;
    child.work_at_start = work_;
    child.child = nullptr;
    child.given_away = false;
    child.backward_is_stale = parent.backward_is_stale;
    child.first_level = 0;
    allocate(child, width);
  }

  BAYESLEAPS_INLINE void note_entry(const Node& from, Node& to, int j) {
    assert(from.most > 0 && from.depth < tree_.most && from.open[j] != 0);
    path_[from.depth] = from.frame->columns[j];
    pivots_[from.depth] = from.forward.diagonal[j];
    to.forward.rss = from.forward.rss -
                     (from.forward.cross[j] * from.forward.cross[j] / from.forward.diagonal[j]);
    to.depth = from.depth + 1;
    to.most = from.most - 1;
    to.undecided = from.undecided - 1;
  }

  BAYESLEAPS_INLINE static bool may_leave_out(const Node& node, int j, const double* limits) {
    const double rss = node.backward.rss + node.backward.change[j];
    for (int t = 1; t <= node.most; ++t) {
      if (rss < limits[t]) return true;
    }
    return false;
  }

  void record_additions(const Node& node, int first, unsigned found, Vec rss) {
    for (; found != 0; found &= found - 1) {
      const int lane = __builtin_ctz(found);
      if (node.open[first + lane] == 0) continue;
      path_[node.depth] = node.frame->columns[first + lane];
      pivots_[node.depth] = node.forward.diagonal[first + lane];
      tree_.host->record(path_, pivots_, node.depth + 1, rss[lane]);
    }
  }

  // `node` is about to branch on column j.
  void poll(const Node& node, int j) {
    next_poll_ = work_ + kWorkBetweenPolls;
    *tree_.nodes += nodes_;
    nodes_ = 0;
    const Signal signal = tree_.host->poll();
    stopped_ = signal == Signal::kStop || signal == Signal::kShareAll;
    if (signal == Signal::kGo || signal == Signal::kStop) return;
    // The shallowest loop has the most left to do. What it has cost so far stands for that.
    for (Node* above = root_; above->child != nullptr; above = above->child) {
      const bool repays = above->most >= kLeastSizesToShare &&
                          work_ - above->work_at_start >
                              work_to_take_up(above->undecided, tree_.inverse != nullptr);
      if (above->given_away || (!repays && signal == Signal::kShare)) continue;
      above->given_away = true;
      if (tree_.inverse != nullptr && !may_leave_out(*above, above->branch_column, limits(*above)))
        continue;
      tree_.host->hand_off(position(*above), above->frame->columns[above->branch_column], false);
      if (signal == Signal::kShare) return;
    }
    if (signal == Signal::kShare) return;
    tree_.host->hand_off(position(node), node.frame->columns[j], false);
    tree_.host->hand_off(position(node), node.frame->columns[j], true);
  }

  // Makes `child` the node with column j in. Returns false if that takes too many columns.
  template <class TakeIn>
  BAYESLEAPS_INLINE bool enter(Node& node, Node& child, int j, TakeIn take) {
    const Node* from = &node;
    bool fits = true;
    for_companions(tree_.enters_with, node, j, [&](int column) __attribute__((always_inline)) {
      fits = fits && from->most > 0 && take(*from, column);
      from = &child;
    });
    node.branch_column = j;
    return fits;
  }

  const Tree tree_;
  Arena arena_;
  Node* root_ = nullptr;
  int* path_ = nullptr;
  double* pivots_ = nullptr;
  int* useless_ = nullptr;
  std::int64_t nodes_ = 0;
  double work_ = 0;
  double next_poll_ = kWorkBetweenPolls;
  bool stopped_ = false;
};

void search_forward(const Tree& tree);

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
