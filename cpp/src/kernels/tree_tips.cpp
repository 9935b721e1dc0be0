// The last few levels of the tree, where nearly all of its nodes are. They need no terms, frames
// or diagonal, so each step is one pass over a row. A decided column has an infinite diagonal
// entry, which makes its gain or its cost 0 with no mask.
//
// Single precision is safe at any conditioning: the diagonals are first moved by more than rounding
// can move them back, so that no gain is too low and no cost too high. See docs/search.md.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// Rows up to this size get loops of a length known at compile time. Each takes about a second to
// compile, and narrow vectors make them longest.
constexpr std::size_t kMostUnrolledBytes = kLanes < 4 ? 160 : 320;
// A pivot that is not this multiple of its move has lost too much to prune well.
constexpr double kLeastPivotOverMove = 4;
// Keeps a gain of 0 positive, so that an undecided column has the highest priority.
constexpr float kLeastSquare = 1e-30F;
constexpr double kUnit = 0x1p-24;

template <class Real, int Width>
class Tips {
  using Values = decltype(at(static_cast<const Real*>(nullptr)));
  using Bits = decltype(bits_of(Values{}));
  static constexpr int kStep = kLanesOf<Real>;
  static constexpr bool kIsRounded = sizeof(Real) < sizeof(double);
  static constexpr Real kDecided = __builtin_inff();

  // As a Side, with the sum of its changes so far. Those are shares of the RSS at the start.
  struct Part {
    Real* rows;
    Real total;
    int pivots;
  };
  struct Matrix : LazyMatrixOf<Real> {
    Real* least_pivots;
  };
  struct Level {
    int depth;
    int most;
    int undecided;
    Real priority;  // The highest, which carries its column.
  };

 public:
  Tips(const Node& node, TipSearch& search)
      : frame_(*node.frame),
        node_(node),
        search_(search),
        over_unit_(1 / node.forward.rss),
        work_of_node_(
            work_of_tip(width(), (node.forward.pivots + node.backward.pivots + node.most) / 2)) {}

  bool run(const Node& node, Arena arena) {
    Real* memory = arena.take<Real>(std::ptrdiff_t{kTipVectors} * node.most * width());
    const Part forward = {memory, 0, node.forward.pivots};
    const Part backward = {memory + (3 * width()), 0, node.backward.pivots};
    const double down = kIsRounded ? move_for_rounding(node.most, forward.pivots, kUnit) : 0;
    const double up = kIsRounded ? move_for_rounding(node.undecided, backward.pivots, kUnit) : 0;
    gram_ =
        prepare(frame_.gram, frame_.single_gram, node.forward, node.open, -down, forward, arena);
    inverse_ = prepare(frame_.inverse, frame_.single_inverse, node.backward, node.open, up,
                       backward, arena);
    Values best{};
    for (int i = 0; i < width(); i += kStep)
      best = higher_priority<true>(best, at(changes(backward) + i), at(changes(forward) + i), i);
    read_limits();
    const bool finished =
        record_additions(forward, 0) &&
        visit<false>(forward, backward, {0, node.most, node.undecided, largest(best)},
                     memory + (kTipVectors * width()));
    search_.nodes += nodes_;
    search_.work += nodes_ * work_of_node_;
    return finished;
  }

 private:
  [[nodiscard]] BAYESLEAPS_INLINE int width() const { return width_of<Width>(frame_); }
  [[nodiscard]] BAYESLEAPS_INLINE Real* crosses(Part part) const { return part.rows; }
  [[nodiscard]] BAYESLEAPS_INLINE Real* diagonals(Part part) const { return part.rows + width(); }
  [[nodiscard]] BAYESLEAPS_INLINE Real* changes(Part part) const {
    return part.rows + (2 * width());
  }
  // The host may lower them whenever it is given a model.
  void read_limits() {
    for (int t = 1; t <= node_.most; ++t) {
      needed_[t] = static_cast<Real>((node_.forward.rss - search_.limits[t]) * over_unit_);
      room_[t] = static_cast<Real>((search_.limits[t] - node_.backward.rss) * over_unit_);
    }
    most_nodes_ = (search_.most_work - search_.work) / work_of_node_;
  }
  BAYESLEAPS_INLINE static Values change_of(Values cross, Values diagonal) {
    return ((cross * cross) + kLeastSquare) / diagonal;
  }
  template <bool WithGains>
  BAYESLEAPS_INLINE static Values higher_priority(Values best, Values cost, Values gain,
                                                  int first) {
    return larger(
        best,
        with_columns(WithGains ? cost + (static_cast<Real>(kWeightOfGain) * gain) : cost, first));
  }
  // In its sign: whether a column has a pivot left and gains less than `needed`, which is positive.
  BAYESLEAPS_INLINE static Bits falls_short(Values cross, Values diagonal, Real needed) {
    return bits_of((cross * cross) - (needed * diagonal));
  }
  BAYESLEAPS_INLINE static bool holds_in_all(Bits signs) {
    return negative_lanes(signs) == (1U << kStep) - 1;
  }

  BAYESLEAPS_INLINE Matrix prepare(const LazyMatrix& whole, const SingleMatrix& single,
                                   const Side& from, const double* open, double move, Part to,
                                   Arena& arena) const {
    Matrix matrix{{}, arena.take<Real>(width())};
    const double scale = (1 - move) * __builtin_sqrt(over_unit_);
    for (int i = 0; i < width(); i += kLanes) {
      const Vec moved = kIsRounded ? move * at(single.diagonal + i) : Vec{};
      store(crosses(to) + i, scale * at(open + i) * at(from.cross + i));
      store(diagonals(to) + i, at(open + i) > 0 ? at(from.diagonal + i) + moved : splat(kDecided));
      store(matrix.least_pivots + i, kLeastPivotOverMove * larger(moved, -moved));
    }
    for (int i = 0; i < width(); i += kStep)
      at(changes(to) + i) = change_of(at(crosses(to) + i), at(diagonals(to) + i));
    if constexpr (kIsRounded) {
      static_cast<LazyMatrixOf<Real>&>(matrix) = single;
      for (int i = 0; i < from.pivots * width(); i += kLanes)
        store(single.pivot_rows + i, at(whole.pivot_rows + i));
      for (int l = 0; l < from.pivots; ++l)
        single.reciprocals[l] = static_cast<float>(whole.reciprocals[l]);
    } else {
      static_cast<LazyMatrixOf<Real>&>(matrix) = whole;
    }
    return matrix;
  }

  // Covers the models that add two columns or more. It may spoil the costs, which its caller makes
  // anew, and the forward side. Returns false if it must be given up. A node that can take only
  // pairs branches as well on costs alone, so it has no gains.
  template <bool OnlyPairs>
  bool visit(Part forward, Part backward, Level level, Real* memory) {
    if constexpr (OnlyPairs) level.most = 2;
    const int depth = level.depth;
    for (;; --level.undecided) {
      const int most = level.most = most_by_costs(backward, level);
      if (most < 2) return true;
      const int j = column_of(level.priority);
      const Real pivot = diagonals(forward)[j];
      const Real variance = diagonals(backward)[j];
      if (!(pivot > gram_.least_pivots[j] && variance > inverse_.least_pivots[j] &&
            pivot < kDecided))
        return false;
      const Real total_without = backward.total + changes(backward)[j];
      columns_[depth] = j;
      pivots_[depth] = pivot;
      diagonals(forward)[j] = kDecided;
      // The ancestors may share it.
      Real* const shared = diagonals(backward);
      shared[j] = kDecided;
      if ((!OnlyPairs && most > 2) || may_complete(forward, j, pivot, depth)) {
        changes(backward)[j] = 0;
        Part child = {memory + (3 * width()), 0, 0};
        Level below{depth + 1, most - 1, level.undecided - 1, 0};
        Real* const rest = memory + (kTipVectors * width());
        const bool finished =
            !OnlyPairs && most > 3
                ? take_in<true>(forward, backward, j, pivot, child, below) &&
                      visit<false>(child, backward, below, rest)
                : take_in<false>(forward, backward, j, pivot, child, below) &&
                      (OnlyPairs || most == 2 || visit<true>(child, backward, below, rest));
        if (!finished || nodes_ > most_nodes_) return false;
      }
      bool is_of_use = false;
      for (int t = 2; t <= most && !is_of_use; ++t) is_of_use = total_without < room_[depth + t];
      if (!is_of_use) {
        shared[j] = variance;
        return true;
      }
      if constexpr (!OnlyPairs) changes(forward)[j] = 0;
      const Part from = backward;
      backward = {memory, total_without, 0};
      level.priority = leave_out<!OnlyPairs>(from, forward, j, variance, backward);
      if (shared != diagonals(backward)) shared[j] = variance;
    }
  }

  [[nodiscard]] BAYESLEAPS_INLINE int most_by_costs(Part backward, Level level) const {
    int most = smaller(level.most, level.undecided);
    for (; most >= 2; --most) {
      const Real room = room_[level.depth + most] - backward.total;
      if (level.priority < room || !lacks_room<Width>(changes(backward), width(), room, most))
        break;
    }
    return most;
  }

  // `each(i, cross, diagonal)` sees the pivoted side, vector by vector.
  template <class Each>
  BAYESLEAPS_INLINE void pivot_side(const Matrix& matrix, Part from, int j, Real pivot, Part& to,
                                    Each each) {
    const Part out = to;
    const Real reciprocal = matrix.reciprocals[from.pivots] = 1 / pivot;
    const Real step = crosses(from)[j] * reciprocal;
    Real* row = matrix.pivot_rows + (std::ptrdiff_t{from.pivots} * width());
    for_lazy_row<Width>(
        matrix, from.pivots, j, width(), width(), [&](int i, Values values) BAYESLEAPS_INLINED {
          at(row + i) = values;
          const Values cross = at(crosses(out) + i) = at(crosses(from) + i) - (step * values);
          each(i, cross,
               at(diagonals(out) + i) = at(diagonals(from) + i) - (reciprocal * values * values));
        });
    to.pivots = from.pivots + 1;
    ++nodes_;
  }

  template <bool WithGains>
  BAYESLEAPS_INLINE bool take_in(Part from, Part backward, int j, Real pivot, Part& to,
                                 Level& level) {
    to.total = from.total + (crosses(from)[j] * crosses(from)[j] / pivot);
    const Real needed = needed_[level.depth + 1] - to.total;
    Values best{};
    Bits all_short = ~Bits{};
    pivot_side(gram_, from, j, pivot, to,
               [&, out = to](int i, Values cross, Values diagonal) BAYESLEAPS_INLINED {
                 all_short &= falls_short(cross, diagonal, needed);
                 const Values gain =
                     WithGains ? at(changes(out) + i) = change_of(cross, diagonal) : Values{};
                 best = higher_priority<WithGains>(best, at(changes(backward) + i), gain, i);
               });
    level.priority = largest(best);
    return __builtin_expect(needed > 0 && holds_in_all(all_short), 1) ||
           record_additions(to, level.depth);
  }

  // Returns the highest priority afterwards.
  template <bool WithGains>
  BAYESLEAPS_INLINE Real leave_out(Part from, Part forward, int j, Real variance, Part& to) {
    Real* costs = changes(to);
    const Real* gains = changes(forward);
    Values best{};
    pivot_side(inverse_, from, j, variance, to,
               [&](int i, Values cross, Values diagonal) BAYESLEAPS_INLINED {
                 const Values cost = at(costs + i) = change_of(cross, diagonal);
                 best = higher_priority<WithGains>(best, cost, at(gains + i), i);
               });
    return largest(best);
  }

  // Whether column j and one more may make a model of use. It stores and divides nothing.
  BAYESLEAPS_INLINE bool may_complete(Part side, int j, Real pivot, int depth) {
    const Real reciprocal = 1 / pivot;
    const Real step = crosses(side)[j] * reciprocal;
    const Real needed = needed_[depth + 2] - side.total - (step * crosses(side)[j]);
    if (!(needed > 0)) return true;
    Bits all_short = ~Bits{};
    for_lazy_row<Width>(
        gram_, side.pivots, j, width(), width(), [&](int i, Values values) BAYESLEAPS_INLINED {
          const Values cross = at(crosses(side) + i) - (step * values);
          const Values left = at(diagonals(side) + i) - (reciprocal * values * values);
          all_short &= falls_short(cross, left, needed);
        });
    ++nodes_;
    return !holds_in_all(all_short);
  }

  // Returns false if a column has no pivot left.
  BAYESLEAPS_APART bool record_additions(Part side, int depth) {
    for (int i = 0; i < width(); i += kStep) {
      const Values diagonal = at(diagonals(side) + i);
      if (!holds_in_all(diagonal > 0)) return false;
      const Values gains = change_of(at(crosses(side) + i), diagonal);
      for (unsigned found =
               true_lanes((gains >= needed_[depth + 1] - side.total) & (diagonal < kDecided));
           found != 0; found &= found - 1) {
        const int j = i + __builtin_ctz(found);
        columns_[depth] = j;
        pivots_[depth] = diagonals(side)[j];
        for (int l = 0; l <= depth; ++l) {
          search_.path[node_.depth + l] = frame_.columns[columns_[l]];
          search_.pivots[node_.depth + l] = pivots_[l];
        }
        search_.host->record(search_.path, search_.pivots, node_.depth + depth + 1,
                             node_.forward.rss * (1.0 - side.total - gains[j - i]));
        search_.work += kWorkToRecord;
        read_limits();
      }
    }
    return true;
  }

  const Frame frame_;
  const Node& node_;
  TipSearch& search_;
  double over_unit_;
  int work_of_node_;
  std::int64_t nodes_ = 0;
  std::int64_t most_nodes_ = 0;
  // By the depth below the start: the gain that a model needs, the most cost that it can bear, and
  // the path.
  Real needed_[kMostSizesInTips + 1]{};
  Real room_[kMostSizesInTips + 1]{};
  int columns_[kMostSizesInTips]{};
  Real pivots_[kMostSizesInTips]{};
  Matrix gram_{};
  Matrix inverse_{};
};

template <class Real, int Width = kPadding>
bool search_at_width(const Node& node, Arena arena, TipSearch& search) {
  if constexpr (Width * sizeof(Real) > kMostUnrolledBytes) {
    return Tips<Real, 0>(node, search).run(node, arena);
  } else {
    return node.frame->width == Width
               ? Tips<Real, Width>(node, search).run(node, arena)
               : search_at_width<Real, Width + kPadding>(node, arena, search);
  }
}

void round_base(const LazyMatrix& from, const Frame& frame, SingleMatrix& to) {
  for (std::ptrdiff_t i = 0; i < std::ptrdiff_t{frame.count} * frame.width; i += kLanes)
    store(to.room_for_base + i, at(from.base + i));
  for (std::ptrdiff_t j = 0; j < frame.width; ++j)
    to.diagonal[j] = j < frame.count ? from.base[j * (frame.width + 1)] : 0;
  to.base = to.room_for_base;
}

}  // namespace

bool search_tips(const Node& node, bool in_singles, Arena arena, TipSearch& search) {
  // Its slack can take all of the RSS of a perfect fit.
  if (!(node.forward.rss > kLeastSquare)) return false;
  if (!in_singles) return search_at_width<double>(node, arena, search);
  if (Frame& frame = *node.frame; frame.single_gram.base == nullptr) {
    round_base(frame.gram, frame, frame.single_gram);
    round_base(frame.inverse, frame, frame.single_inverse);
  }
  return search_at_width<float>(node, arena, search);
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
