// The last few levels of the tree, where nearly all of its nodes are. They need no terms, frames
// or diagonal, so each step is one pass over a row. A decided column has an infinite diagonal
// entry, which makes its gain or its cost 0 with no mask.
//
// Single precision is safe at any conditioning: the diagonals are first moved by more than rounding
// can move them back, so that no gain is too low and no cost too high. See docs/search.md.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// Rows up to this size get loops of a length known at compile time.
constexpr std::size_t kMostUnrolledBytes = 320;
// A pivot that is not this multiple of its move has lost too much to prune well.
constexpr double kLeastPivotOverMove = 2;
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

  // As a Side. Its changes are shares of the RSS at the start.
  struct Part {
    Real* cross;
    Real* diagonal;
    Real* change;
    double rss;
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
        search_(search),
        limits_(search.limits - node.depth),
        unit_(node.forward.rss),
        over_unit_(1 / unit_) {}

  bool run(const Node& node, Arena arena) {
    Real* memory = arena.take<Real>(std::ptrdiff_t{kTipVectors} * node.most * width());
    const Part forward = part_at(memory, node.forward.rss, node.forward.pivots);
    const Part backward = part_at(memory + (3 * width()), node.backward.rss, node.backward.pivots);
    const double down = kIsRounded ? move_for_rounding(node.most, forward.pivots, kUnit) : 0;
    const double up = kIsRounded ? move_for_rounding(node.undecided, backward.pivots, kUnit) : 0;
    gram_ =
        prepare(frame_.gram, frame_.single_gram, node.forward, node.open, -down, forward, arena);
    inverse_ = prepare(frame_.inverse, frame_.single_inverse, node.backward, node.open, up,
                       backward, arena);
    Values best{};
    for (int i = 0; i < width(); i += kStep)
      best = higher_priority(best, at(backward.change + i), at(forward.change + i), i);
    return record_additions(forward, node.depth) &&
           visit(forward, backward, {node.depth, node.most, node.undecided, largest(best)},
                 memory + (kTipVectors * width()));
  }

 private:
  [[nodiscard]] BAYESLEAPS_INLINE int width() const { return width_of<Width>(frame_); }
  BAYESLEAPS_INLINE Part part_at(Real* memory, double rss, int pivots) const {
    return {memory, memory + width(), memory + (2 * width()), rss, pivots};
  }
  // How far the RSS of a side is from the limit of so many columns.
  [[nodiscard]] BAYESLEAPS_INLINE Real above_limit(const Part& side, int depth) const {
    return static_cast<Real>((side.rss - limits_[depth]) * over_unit_);
  }
  BAYESLEAPS_INLINE static Values change_of(Values cross, Values diagonal) {
    return ((cross * cross) + kLeastSquare) / diagonal;
  }
  BAYESLEAPS_INLINE static Values higher_priority(Values best, Values cost, Values gain,
                                                  int first) {
    return larger(best, with_columns(cost + (static_cast<Real>(kWeightOfGain) * gain), first));
  }

  BAYESLEAPS_INLINE Matrix prepare(const LazyMatrix& whole, const SingleMatrix& single,
                                   const Side& from, const double* open, double move,
                                   const Part& to, Arena& arena) const {
    Matrix matrix{{}, arena.take<Real>(width())};
    const double scale = (1 - move) * __builtin_sqrt(over_unit_);
    for (int i = 0; i < width(); i += kLanes) {
      const Vec moved = kIsRounded ? move * at(single.diagonal + i) : Vec{};
      store(to.cross + i, scale * at(open + i) * at(from.cross + i));
      store(to.diagonal + i, at(open + i) > 0 ? at(from.diagonal + i) + moved : splat(kDecided));
      store(matrix.least_pivots + i, kLeastPivotOverMove * larger(moved, -moved));
    }
    for (int i = 0; i < width(); i += kStep)
      at(to.change + i) = change_of(at(to.cross + i), at(to.diagonal + i));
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
  // anew, and the forward side. Returns false if it must be given up.
  bool visit(const Part& forward, Part backward, Level level, Real* memory) {
    const int depth = level.depth;
    for (;; --level.undecided) {
      const int most = level.most = most_by_costs(backward, level);
      if (most < 2) return true;
      const int j = column_of(level.priority);
      const Real pivot = forward.diagonal[j];
      const Real variance = backward.diagonal[j];
      if (!(pivot > gram_.least_pivots[j] && variance > inverse_.least_pivots[j] &&
            pivot < kDecided))
        return false;
      const double rss_without = backward.rss + (unit_ * backward.change[j]);
      search_.path[depth] = frame_.columns[j];
      search_.pivots[depth] = pivot;
      forward.diagonal[j] = kDecided;
      // The ancestors may share it.
      Real& shared = backward.diagonal[j];
      shared = kDecided;
      if (most > 2 || may_complete(forward, j, pivot, depth)) {
        backward.change[j] = 0;
        Part child = part_at(memory + (3 * width()), 0, 0);
        Level below{depth + 1, most - 1, level.undecided - 1, 0};
        if (!take_in(forward, backward, j, pivot, child, below) ||
            (most > 2 && !visit(child, backward, below, memory + (kTipVectors * width()))) ||
            search_.work > search_.most_work)
          return false;
      }
      bool is_of_use = false;
      for (int t = 2; t <= most && !is_of_use; ++t) is_of_use = rss_without < limits_[depth + t];
      if (!is_of_use) {
        shared = variance;
        return true;
      }
      forward.change[j] = 0;
      const Part from = backward;
      backward = part_at(memory, rss_without, 0);
      level.priority = leave_out(from, forward, j, variance, backward);
      if (from.diagonal != backward.diagonal) shared = variance;
    }
  }

  [[nodiscard]] BAYESLEAPS_INLINE int most_by_costs(const Part& backward, Level level) const {
    int most = smaller(level.most, level.undecided);
    for (; most >= 2; --most) {
      const Real room = -above_limit(backward, level.depth + most);
      if (level.priority < room || !lacks_room<Width>(backward.change, width(), room, most)) break;
    }
    return most;
  }

  // `each(i, cross, diagonal)` sees the pivoted side, vector by vector.
  template <class Each>
  BAYESLEAPS_INLINE void pivot_side(const Matrix& matrix, const Part& from, int j, Real pivot,
                                    Part& to, Each each) {
    const Part in = from;
    const Part out = to;
    const Real reciprocal = matrix.reciprocals[in.pivots] = 1 / pivot;
    const Real step = in.cross[j] * reciprocal;
    Real* row = matrix.pivot_rows + (std::ptrdiff_t{in.pivots} * width());
    for_lazy_row<Width>(
        matrix, in.pivots, j, width(), width(), [&](int i, Values values) BAYESLEAPS_INLINED {
          at(row + i) = values;
          const Values cross = at(out.cross + i) = at(in.cross + i) - (step * values);
          each(i, cross,
               at(out.diagonal + i) = at(in.diagonal + i) - (reciprocal * values * values));
        });
    to.pivots = in.pivots + 1;
    search_.work += work_of_tip(width(), in.pivots);
    ++search_.nodes;
  }

  BAYESLEAPS_INLINE bool take_in(const Part& from, const Part& backward, int j, Real pivot,
                                 Part& to, Level& level) {
    to.rss = from.rss - (unit_ * (from.cross[j] * from.cross[j] / pivot));
    Real* gains = to.change;
    const Real* costs = backward.change;
    Values best{};
    Values highest{};
    Bits signs{};
    pivot_side(gram_, from, j, pivot, to,
               [&](int i, Values cross, Values diagonal) BAYESLEAPS_INLINED {
                 const Values gain = at(gains + i) = change_of(cross, diagonal);
                 highest = larger(highest, gain);
                 signs |= bits_of(diagonal);
                 best = higher_priority(best, at(costs + i), gain, i);
               });
    level.priority = largest(best);
    signs |= highest >= above_limit(to, level.depth + 1);
    return __builtin_expect(negative_lanes(signs) == 0, 1) || record_additions(to, level.depth);
  }

  // Returns the highest priority afterwards.
  BAYESLEAPS_INLINE Real leave_out(const Part& from, const Part& forward, int j, Real variance,
                                   Part& to) {
    Real* costs = to.change;
    const Real* gains = forward.change;
    Values best{};
    pivot_side(inverse_, from, j, variance, to,
               [&](int i, Values cross, Values diagonal) BAYESLEAPS_INLINED {
                 const Values cost = at(costs + i) = cross * cross / diagonal;
                 best = higher_priority(best, cost, at(gains + i), i);
               });
    return largest(best);
  }

  // Whether column j and one more may make a model of use. It stores and divides nothing.
  BAYESLEAPS_INLINE bool may_complete(const Part& side, int j, Real pivot, int depth) {
    const Real* crosses = side.cross;
    const Real* diagonal = side.diagonal;
    const Real reciprocal = 1 / pivot;
    const Real step = crosses[j] * reciprocal;
    const Real needed = above_limit(side, depth + 2) - (step * crosses[j]);
    if (!(needed > 0)) return true;
    Bits all_short = ~Bits{};
    for_lazy_row<Width>(gram_, side.pivots, j, width(), width(),
                        [&](int i, Values values) BAYESLEAPS_INLINED {
                          const Values cross = at(crosses + i) - (step * values);
                          const Values left = at(diagonal + i) - (reciprocal * values * values);
                          all_short &= bits_of((cross * cross) - (needed * left));
                        });
    search_.work += work_of_last_pair(width(), side.pivots);
    ++search_.nodes;
    return negative_lanes(all_short) != (1U << kStep) - 1;
  }

  // Returns false if a column has no pivot left.
  __attribute__((noinline)) bool record_additions(const Part& side, int depth) {
    for (int i = 0; i < width(); i += kStep) {
      const Values diagonal = at(side.diagonal + i);
      if (negative_lanes(~(diagonal > 0)) != 0) return false;
      for (unsigned found = negative_lanes((at(side.change + i) >= above_limit(side, depth + 1)) &
                                           (diagonal < kDecided));
           found != 0; found &= found - 1) {
        const int j = i + __builtin_ctz(found);
        search_.path[depth] = frame_.columns[j];
        search_.pivots[depth] = side.diagonal[j];
        search_.host->record(search_.path, search_.pivots, depth + 1,
                             side.rss - (unit_ * side.change[j]));
        search_.work += kWorkToRecord;
      }
    }
    return true;
  }

  const Frame frame_;
  TipSearch& search_;
  const double* limits_;  // By depth.
  double unit_;
  double over_unit_;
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
  if (!in_singles) return search_at_width<double>(node, arena, search);
  if (Frame& frame = *node.frame; frame.single_gram.base == nullptr) {
    round_base(frame.gram, frame, frame.single_gram);
    round_base(frame.inverse, frame, frame.single_inverse);
  }
  return search_at_width<float>(node, arena, search);
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
