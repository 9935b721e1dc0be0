// The two-sided branch-and-bound. docs/search.md gives the tests and why they hold.

#include "kernels/entries.hpp"
#include "kernels/tree_node.hpp"
extern "C" double tune[32];

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// Work is counted in rough processor cycles.
constexpr double kWorkBetweenPolls = 1e5;

BAYESLEAPS_INLINE Ints lanes_from(int first) { return lane_numbers() + first; }

class Search {
 public:
  explicit Search(const Tree& tree)
      : tree_(tree), arena_{tree.arena, tree.arena + tree.arena_size} {}

  void run() {
    const int width = padded(tree_.count);
    path_ = arena_.take<int>(tree_.most + 1);
    pivots_ = arena_.take(tree_.most + 1);
    useless_ = arena_.take<int>(width);
    // Nodes take their vectors unchecked, so those of the deepest path are set aside.
    arena_.end -= std::ptrdiff_t{12} * (tree_.most + 2) * width;
    int* columns = arena_.take<int>(width);
    const int most_left_out = tree_.inverse == nullptr ? 0 : tree_.count;
    Frame frame{
        tree_.count,
        width,
        columns,
        {tree_.gram, arena_.take(std::ptrdiff_t{tree_.most} * width), arena_.take(tree_.most)},
        {tree_.inverse, arena_.take(std::ptrdiff_t{most_left_out} * width),
         arena_.take(most_left_out)},
        nullptr,
        0};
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
    if (tree_.inverse == nullptr) {
      visit_forward(root);
    } else {
      visit_any_width(root);
    }
    *tree_.nodes += nodes_;
  }

 private:
  static void set_column(Side& side, int j, double cross, double diagonal) {
    side.cross[j] = cross;
    side.diagonal[j] = diagonal;
    side.change[j] = cross * cross / diagonal;
  }

  BAYESLEAPS_INLINE void allocate(Node& node, std::ptrdiff_t width) {
    double* memory = arena_.top;
    arena_.top += 7 * width;
    node.forward.cross = memory;
    node.forward.diagonal = memory + width;
    node.growth = node.forward.change = memory + (2 * width);
    node.backward.change = memory + (3 * width);
    node.open = memory + (4 * width);
    node.spare = memory + (5 * width);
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
      while (i < frame.count && frame.columns[i] < lists.columns[entry]) ++i;
      if (i < frame.count && frame.columns[i] == lists.columns[entry] && node.open[i] != 0) act(i);
    }
  }

  // One Cholesky pivot on column j. `each(i, row, open)` sees the pivot row, vector by vector.
  template <int Width, class Each>
  BAYESLEAPS_INLINE static void pivot(const LazyMatrix& matrix, std::ptrdiff_t stride, int width,
                                      int j, const Side& from, const double* from_open, Side& to,
                                      double* to_open, Each each) {
    const int pivots = from.pivots;
    double* row = matrix.pivot_rows + (pivots * stride);
    const double reciprocal = matrix.reciprocals[pivots] = 1 / from.diagonal[j];
    const double step = from.cross[j] * reciprocal;
    lazy_row<Width>(matrix, pivots, j, stride, width, row);
    const Side in = from;
    const Side out = to;
    for (int i = 0; i < width; i += kLanes) {
      const Vec open = lanes_from(i) == j ? Vec{} : at(from_open + i);
      const Vec values = at(row + i) * open;
      const Vec cross = at(out.cross + i) = at(in.cross + i) - (step * values);
      const Vec diagonal = at(out.diagonal + i) =
          at(in.diagonal + i) - (reciprocal * values * values);
      at(to_open + i) = open;
      each(i, values, open, cross, diagonal);
    }
    to.pivots = pivots + 1;
  }

  BAYESLEAPS_INLINE void start_child(const Node& parent, Node& child, int width) {
    child.frame = parent.frame;
    child.backward = parent.backward;
    child.multipliers = parent.multipliers;
    child.cached_columns = nullptr;
    child.child = nullptr;
    child.given_away = false;
    child.backward_is_stale = parent.backward_is_stale;
    child.first_level = 0;
    allocate(child, width);
  }

  BAYESLEAPS_INLINE void note_entry(const Node& from, Node& to, int j) {
    path_[from.depth] = from.frame->columns[j];
    pivots_[from.depth] = from.forward.diagonal[j];
    to.forward.rss = from.forward.rss -
                     (from.forward.cross[j] * from.forward.cross[j] / from.forward.diagonal[j]);
    to.depth = from.depth + 1;
    to.most = from.most - 1;
    to.undecided = from.undecided - 1;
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
    work_ += 80 + width * (0.8 + 0.07 * from.forward.pivots);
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
    work_ += 80 + width * (0.8 + 0.07 * from.pivots);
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

  BAYESLEAPS_INLINE static bool may_leave_out(const Node& node, int j, const double* limits) {
    const double rss = node.backward.rss + node.backward.change[j];
    for (int t = 1; t <= node.most; ++t) {
      if (rss < limits[t]) return true;
    }
    return false;
  }

  template <int Width>
  BAYESLEAPS_INLINE static int most_telling_column(const Node& node) {
    // The low bits of each priority carry its column.
    constexpr std::int64_t kColumnBits = 0xffff;
    Vec best{};
    for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
      const Vec priority = at(node.backward.change + i) + (tune[0] * at(node.forward.change + i)) +
                           (1e-200 * at(node.open + i));
      best = larger(best, from_bits((bits_of(priority) & ~kColumnBits) |
                                    (lanes_from(i) & (at(node.open + i) > 0))));
    }
    return static_cast<int>(__builtin_bit_cast(std::int64_t, largest(best)) & kColumnBits);
  }

  void record_additions(const Node& node, int first, unsigned found, Vec rss) {
    for (; found != 0; found &= found - 1) {
      const int lane = __builtin_ctz(found);
      if (node.open[first + lane] == 0) continue;
      path_[node.depth] = node.frame->columns[first + lane];
      tree_.host->record(path_, node.depth + 1, rss[lane]);
    }
  }

  template <int Width>
  BAYESLEAPS_INLINE void finish(const Node& node, double limit) {
    for (int i = 0; i < width_of<Width>(*node.frame); i += kLanes) {
      const Vec rss = node.forward.rss - at(node.forward.change + i);
      const unsigned found = at_least(splat(limit), rss);
      if (found != 0) record_additions(node, i, found, rss);
    }
  }

  void poll() {
    next_poll_ = work_ + kWorkBetweenPolls;
    *tree_.nodes += nodes_;
    nodes_ = 0;
    const Signal signal = tree_.host->poll();
    stopped_ = signal == Signal::kStop;
    if (signal != Signal::kShare) return;
    // The shallowest loop has the most left to do.
    for (Node* node = root_; node->child != nullptr; node = node->child) {
      if (node->given_away || node->most < 3) continue;
      node->given_away = true;
      if (tree_.inverse != nullptr && !may_leave_out(*node, node->branch_column, limits(*node)))
        continue;
      tree_.host->hand_off(position(*node), node->frame->columns[node->branch_column], false);
      return;
    }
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

  static double cube(double x) { return x * x * x; }
  static double work_to_compact(const Node& node) {
    return 500 + node.undecided * node.undecided *
                     (1.5 + 0.08 * (node.forward.pivots + node.backward.pivots));
  }
  static double work_to_invert(int count) {
    return 0.08 * cube(count) + 2.0 * count * count + 150 * count;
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

  static int level_of(const Node& node) { return smaller(node.most, BoundRecord::kLevels - 1); }

  // Makes a fresh frame, and maybe a fresh diagonal, where the work done or expected repays it.
  BAYESLEAPS_INLINE bool reframe(Node& node, double spent) {
    const Frame& frame = *node.frame;
    const BoundRecord& record = *tree_.bound_record;
    const double expected = larger(spent, record.work_when_open[level_of(node)]);
    const double invert_work = work_to_invert(node.undecided);
    const bool wants_diagonal = frame.count_at_diagonal == 0
                                    ? node.undecided >= tune[14]
                                    : node.undecided < tune[3] * frame.count_at_diagonal &&
                                          expected * record.success[level_of(node)] >
                                              tune[2] * (tune[11] + 1) * invert_work;
    const double cost = work_to_compact(node) + (node.backward_is_stale ? invert_work : 0);
    const bool shrunk = node.undecided < tune[16] * frame.count && expected > tune[18] * cost;
    if (!wants_diagonal && !shrunk && (node.undecided == frame.count || spent < tune[1] * cost))
      return false;
    if (!compact(node, arena_)) return false;
    // Investments stay out of work_, or they would make a case for more of themselves.
    next_poll_ -= cost;
    if (wants_diagonal) {
      choose_diagonal(node, arena_);
      next_poll_ -= (tune[11] + 1) * invert_work;
    }
    return true;
  }

  // Applies the diagonal bound where it has paid so far, and now and then elsewhere to find out.
  // Returns whether the node shrank.
  BAYESLEAPS_INLINE bool bound(Node& node, const double* limits, double spent) {
    BoundRecord& record = *tree_.bound_record;
    const int level = level_of(node);
    const double expected = larger(spent, record.work_when_open[level]);
    const bool pays = expected * record.success[level] >
                      tune[4] * node.undecided * (30 + 0.1 * node.frame->width);
    const unsigned tries = ++record.tries[level];
    if (node.frame->diagonal == nullptr || (!pays && tries > 16 && tries % 64 != 0)) return false;
    const int most = node.most;
    const int useless = apply_bound(node, limits, arena_, useless_, work_);
    const double saved =
        node.most == 0
            ? 1
            : smaller(1.0, (tune[15] * (most - node.most)) + (tune[19] * useless / node.undecided));
    record.success[level] += (saved - record.success[level]) / smaller(32U, tries);
    if (useless > 0) drop_useless(node, useless);
    return useless > 0 || node.most <= 1;
  }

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
      const int j = most_telling_column<Width>(node);
      const bool forced = !may_leave_out(node, j, limits);
      if (!forced && node.most >= tune[17]) {
        if (!bounded && (bounded = bound(node, limits, work_ - start))) continue;
        if (reframe(node, work_ - start)) return true;
        if (node.first_level == 0) {
          node.first_level = level_of(node);
          node.work_at_first_level = work_;
        }
      }
      bounded = false;
      if (work_ > next_poll_) poll();
      if (stopped_) break;

      double* const top = arena_.top;
      Node child;
      start_child(node, child, width_of<Width>(*node.frame));
      if (enter(node, child, j, [&](const Node& from, int column) __attribute__((always_inline)) {
            take_in<Width>(from, child, column);
            return true;
          })) {
        if (child.forward.rss <= limits[child.depth - node.depth]) {
          tree_.host->record(path_, child.depth, child.forward.rss);
        }
        node.child = &child;
        if (visit<Width>(child)) visit_any_width(child);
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
      mean += (work_ - node.work_at_first_level - mean) / 16;
    }
    return false;
  }

  // With no inverse nothing limits the conditioning, so the rounding error is tracked: an entry of
  // the Gram matrix is off by at most `rounding` times the growths of its row and its column.
  void visit_forward(Node& node) {
    const double rounding = tree_.rounding;
    const std::ptrdiff_t stride = node.frame->width;
    for (int j = node.frame->count - 1; node.most > 0 && node.undecided > 0; --j) {
      if (node.open[j] == 0) continue;
      ++nodes_;
      const int width = padded(j + 1);
      const double* limits = this->limits(node);
      const double least_rss =
          node.forward.rss - (rounding * node.response_growth * node.response_growth);
      if (node.most == 1) {
        finish_forward(node, width, least_rss, limits[1]);
        return;
      }
      if ((work_ += 100 + 2 * width) > next_poll_) poll();
      if (stopped_) return;
      double* const top = arena_.top;
      Node child;
      start_child(node, child, static_cast<int>(stride));
      __builtin_memset(child.open + width, 0, sizeof(double) * (stride - width));
      bool sound = true;
      if (enter(node, child, j, [&](const Node& from, int column) {
            return sound = take_in_forward(from, child, column, width);
          })) {
        const double rss =
            child.forward.rss - (rounding * child.response_growth * child.response_growth);
        if (rss <= limits[child.depth - node.depth]) tree_.host->record(path_, child.depth, rss);
        node.child = &child;
        visit_forward(child);
        node.child = nullptr;
      }
      if (!sound) tree_.host->hand_off(position(node), j, true);
      arena_.top = top;
      if (stopped_ || node.given_away) return;
      for_companions(tree_.leaves_with, node, j, [&](int column) {
        node.open[column] = 0;
        --node.undecided;
      });
    }
  }

  // Returns false if rounding would swamp the pivot or the RSS.
  bool take_in_forward(const Node& from, Node& to, int j, int width) {
    const double margin = 1e4 * tree_.rounding;
    const double growth = from.growth[j];
    if (!(from.forward.diagonal[j] > margin * growth * growth)) return false;
    const double spread = growth / from.forward.diagonal[j];
    to.response_growth = from.response_growth + (__builtin_fabs(from.forward.cross[j]) * spread);
    note_entry(from, to, j);
    pivot<0>(from.frame->gram, from.frame->width, width, j, from.forward, from.open, to.forward,
             to.open,
             [&, old = from.growth, fresh = to.growth](int i, Vec row, Vec /*open*/, Vec /*cross*/,
                                                       Vec /*diagonal*/) {
               at(fresh + i) = at(old + i) + (spread * larger(row, -row));
             });
    return to.forward.rss > margin * to.response_growth * to.response_growth;
  }

  void finish_forward(const Node& node, int width, double least_rss, double limit) {
    for (int i = 0; i < width; i += kLanes) {
      const Vec error = tree_.rounding * at(node.growth + i);
      const Vec cross = at(node.forward.cross + i);
      const Vec most_cross = larger(cross, -cross) + (error * node.response_growth);
      const Vec least_pivot =
          larger(at(node.forward.diagonal + i) - (error * at(node.growth + i)), Vec{});
      const unsigned found = at_least(most_cross * most_cross, (least_rss - limit) * least_pivot);
      if (found != 0) record_additions(node, i, found, Vec{});
    }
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

}  // namespace

void search_tree(const Tree& tree) { Search(tree).run(); }

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
