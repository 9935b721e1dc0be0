// The two-sided branch-and-bound. docs/search.md gives the tests and why they hold.

#include "kernels/entries.hpp"
#include "kernels/tree_effort.hpp"
#include "kernels/tree_walk.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A wider node whose diagonal bound has promise branches on what that relies on: a large
// multiplier, weighed by the column's variance with and without the others. A column that the
// relaxation takes whole counts for less, since taking it in changes little.
constexpr int kMostColumnsByCost = 24;
constexpr double kWeightOfPartialVariance = 2;
constexpr double kDiscountOfWhole = 0.7;

class Search : Walk {
 public:
  explicit Search(const Tree& tree) : Walk(tree) {}
  void search() {
    run([&](Node& root) { visit_any_width(root); });
    tree_.bound_record->work += work_;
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
      int j = dearest_column<Width>(node);
      const bool forced = !may_leave_out(node, j, limits);
      bool is_for_tips = has_tips_ && (node.most == 2 || !forced);
      if (!forced && node.most > 2) {
        const double spent = work_ - start;
        const bool wants_bound = bounded || effort_.wants_bound(node, spent);
        // A node that the bound shrinks is looked at again, but not bounded twice running.
        if (wants_bound && !bounded && bound(node, limits)) {
          bounded = true;
          continue;
        }
        if (reframe(node, spent)) return true;
        if (node.undecided > kMostColumnsByCost && node.penalty > 0 && Effort::promise(node) > 0)
          j = column_for_bound<Width>(node);
        if (node.first_level == 0) {
          node.first_level = Effort::level_of(node);
          node.work_at_first_level = work_;
        }
        is_for_tips = is_for_tips && !wants_bound && effort_.suits_tips(node, spent);
      }
      bounded = false;
      if (work_ > next_poll_) poll(node, j);
      if (stopped_ || (is_for_tips && finish_tips(node, limits))) break;
      node.penalty = 0;
      node.refinements = 0;

      double* const top = arena_.top;
      Node child;
      start_child(node, child, width_of<Width>(*node.frame));
      if (nested_ == kMostNestedNodes || !(node.forward.diagonal[j] > 0)) {
        tree_.host->hand_off(position(node), node.frame->columns[j], true);
      } else if (enter(node, child, j,
                       [&](const Node& from, int column) __attribute__((always_inline)) {
                         take_in<Width>(from, child, column);
                         return true;
                       })) {
        for_rivals(child, j, [&](int column) { leave_out<0>(child, column); });
        if (child.forward.rss <= limits[child.depth - node.depth]) {
          tree_.host->record(path_, pivots_, child.depth, child.forward.rss);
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
    if (node.first_level > 0)
      effort_.note_subtree(node.first_level, work_ - node.work_at_first_level);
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

  template <int Width>
  BAYESLEAPS_INLINE static int most_by_costs(const Node& node, const double* limits) {
    int most = smaller(node.most, node.undecided);
    while (most > 0 && lacks_room<Width>(node.backward.change, node.frame->width,
                                         limits[most] - node.backward.rss, most))
      --most;
    return most;
  }

  template <int Width, class Priority>
  BAYESLEAPS_INLINE static int first_column(const Node& node, Priority priority_at) {
    Vec best{};
    for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
      const Vec priority = larger(priority_at(i), splat(kAboveSubnormals));
      best = larger(best, with_columns(at(node.open + i) > 0 ? priority : Vec{}, i));
    }
    return column_of(largest(best));
  }

  template <int Width>
  BAYESLEAPS_INLINE static int dearest_column(const Node& node) {
    return first_column<Width>(node, [&](int i) BAYESLEAPS_INLINED {
      return at(node.backward.change + i) + (kWeightOfGain * at(node.forward.change + i));
    });
  }

  template <int Width>
  BAYESLEAPS_INLINE static int column_for_bound(const Node& node) {
    return first_column<Width>(node, [&](int i) BAYESLEAPS_INLINED {
      const Vec u = at(node.multipliers + i);
      return u * u * (1 - (kDiscountOfWhole * relaxed_share(node, i))) *
             (at(node.forward.diagonal + i) +
              (kWeightOfPartialVariance / at(node.backward.diagonal + i)));
    });
  }

  // Nothing is known of a column with no pivot left.
  template <int Width>
  BAYESLEAPS_INLINE void finish(const Node& node, double limit) {
    for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
      const Vec rss = at(node.forward.diagonal + i) > 0
                          ? node.forward.rss - at(node.forward.change + i)
                          : Vec{};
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

  bool finish_tips(const Node& node, const double* limits) {
    TipSearch search{tree_.host, path_, pivots_, limits, Effort::kMostWorkOfTips, 0, 0};
    bool finished = false;
    if (!node.frame->is_root() && effort_.wants_singles())
      effort_.note_singles(finished = search_tips(node, /*in_singles=*/true, arena_, search));
    finished = finished || search_tips(node, /*in_singles=*/false, arena_, search);
    work_ += work_to_pivot(node.frame->width, 0) + static_cast<double>(search.work);
    nodes_ += search.nodes;
    return finished;
  }

  // Makes a fresh frame, and maybe a fresh diagonal, where that is expected to pay.
  BAYESLEAPS_INLINE bool reframe(Node& node, double spent) {
    const bool wants_diagonal = effort_.wants_diagonal(node, spent, work_);
    if (!wants_diagonal && !effort_.wants_frame(node, spent)) return false;
    // Investments stay out of work_, or they would make a case for more of themselves.
    next_poll_ -= Effort::work_to_reframe(node);
    if (!node.is_compact() && !compact(node, arena_, *tree_.host)) return false;
    if (wants_diagonal) {
      choose_diagonal(node, arena_, tree_.host);
      next_poll_ -= work_to_choose_diagonal(node.undecided);
      ++node.refinements;
    }
    node.penalty = 0;
    return true;
  }

  // Returns whether the node shrank.
  BAYESLEAPS_INLINE bool bound(Node& node, const double* limits) {
    const int level = Effort::level_of(node);
    const double before = work_;
    const int useless = apply_bound(node, limits, arena_, useless_, work_);
    effort_.note_bound(level, node, work_ - before);
    if (useless > 0) drop_useless(node, useless);
    return useless > 0 || node.most <= 1;
  }

  Effort effort_{tree_};
  int nested_ = 0;
  // They know nothing of terms.
  const bool has_tips_ = tree_.enters_with.start == nullptr;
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
