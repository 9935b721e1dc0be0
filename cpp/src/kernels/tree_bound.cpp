// The diagonal bound. With Q = A - D positive semidefinite, any u, and any set T of undecided
// columns,
//
//     rss(in + T) >= rss(in) - u'Qu - sum over j in T of (g - Qu)_j^2 / D_j.
//
// A good u comes from coordinate descent on the perspective relaxation.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// Any u gives a valid bound, so these steer only the effort. Descent starts from the parent's u,
// which leaves few sweeps to make.
constexpr int kMostSweeps = 5;
// An update that would gain less, in penalties over the squared width, is skipped.
constexpr double kLeastGain = 0.1;
// More sweeps are of no use once the duality gap is below this share of what the bound is missing,
// plus this share of a penalty.
constexpr double kGapOverMissing = 0.3;
constexpr double kGapOverPenalty = 0.1;
// Where the limits flatten, the penalty keeps this share of their first slope, and this share of
// the RSS, so that it stays positive.
constexpr double kLeastShareOfSlope = 0.25;
constexpr double kLeastShareOfRss = 1e-12;

// A threshold that no pull reaches, which holds a decided column at 0. Its square is still finite.
constexpr double kOutOfReach = 1e150;
// A multiplier with a smaller square is 0.
constexpr double kLeastSquare = 1e-300;

// A relaxation takes so many vectors for its work. With its multipliers, its list of cached columns
// and the best scores, that is all it needs beside one vector for each column.
constexpr int kWorkVectors = 6;
constexpr int kMostVectors = 12;
static_assert(kWorkVectors + 3 <= kMostVectors);

template <int Width>
class Relaxation {
 public:
  BAYESLEAPS_INLINE Relaxation(Node& node, double penalty, Arena& arena)
      : node_(node),
        frame_(*node.frame),
        arena_(arena),
        penalty_(penalty),
        u_(arena.take(width())) {
    if (node.cached_columns == nullptr) {
      node.cached_columns = arena.take<double*>(width());
      for (int i = 0; i < width(); ++i) node.cached_columns[i] = nullptr;
    }
    residual_ = arena.take(kWorkVectors * width());
    threshold_ = residual_ + width();
    scores_ = threshold_ + width();
    over_curvature_ = scores_ + width();
    over_whole_ = over_curvature_ + width();
    support_ = reinterpret_cast<int*>(over_whole_ + width());
    int count = 0;
    for (int i = 0; i < width(); i += kLanes) {
      const Vec open = at(node.open + i);
      const Vec whole = at(node.forward.diagonal + i);
      const Vec curvature = whole - at(frame_.diagonal + i);
      const Vec over_both = 1 / (whole * curvature);
      const Vec u = at(u_ + i) =
          node.multipliers == nullptr ? Vec{} : at(node.multipliers + i) * open;
      at(over_curvature_ + i) = open > 0 ? whole * over_both : Vec{};
      at(over_whole_ + i) = open > 0 ? curvature * over_both : Vec{};
      at(threshold_ + i) =
          open > 0 ? square_root(penalty * at(frame_.diagonal + i)) : splat(kOutOfReach);
      at(residual_ + i) = at(node.forward.cross + i);
      count = append_lanes(at_least(u * u, splat(kLeastSquare)), i, support_, count);
    }
    node.multipliers = u_;
    for (int entry = 0; entry < count; ++entry) move(support_[entry], u_[support_[entry]]);
  }

  // Only the columns whose update would matter. They are listed first, so that the one loop that
  // follows has a single exit to mispredict.
  BAYESLEAPS_INLINE void sweep() {
    const Vec least_gain = splat(kLeastGain * penalty_ / (width() * width()));
    int count = 0;
    for (int i = 0; i < width(); i += kLanes) {
      const Vec step =
          minimiser<Vec>([&](const double* values) { return at(values + i); }) - at(u_ + i);
      count = append_lanes(at_least(step * step * at(node_.forward.diagonal + i), least_gain), i,
                           support_, count);
    }
    for (int entry = 0; entry < count; ++entry) {
      const int j = support_[entry];
      const double u = minimiser<double>([&](const double* values) { return values[j]; });
      move(j, u - u_[j]);
      u_[j] = u;
    }
  }

  // The bound's constant. The relaxation's least RSS plus penalties lies from `lower` to `upper`.
  BAYESLEAPS_INLINE double score(double& lower, double& upper) {
    Vec quadratic{};
    Vec primal{};
    Vec excess{};
    for (int i = 0; i < width(); i += kLanes) {
      const Vec u = at(u_ + i);
      const Vec residual = at(residual_ + i);
      const Vec cross = at(node_.forward.cross + i);
      const Vec diagonal = at(frame_.diagonal + i);
      quadratic += u * (cross - residual);
      const Vec scores = at(scores_ + i) = residual * residual * (at(node_.open + i) / diagonal);
      excess += larger(scores - penalty_, Vec{});
      const Vec size = diagonal * u * u;
      primal += (size > penalty_ ? size + penalty_ : 2 * larger(u, -u) * at(threshold_ + i)) -
                (u * (cross + residual));
    }
    const double constant = node_.forward.rss - sum(quadratic);
    lower = constant - sum(excess);
    upper = node_.forward.rss + sum(primal);
    return constant;
  }

  [[nodiscard]] const double* scores() const { return scores_; }
  [[nodiscard]] BAYESLEAPS_INLINE int width() const { return width_of<Width>(frame_); }
  [[nodiscard]] double work() const {
    return (moves_ * work_to_move_multiplier(width())) +
           (fetches_ * work_to_fetch_column(width(), node_.forward.pivots));
  }

 private:
  // The perspective penalty is linear and then quadratic, and the minimiser is the lesser of the
  // two.
  template <class T, class Read>
  [[nodiscard]] BAYESLEAPS_INLINE T minimiser(Read read) const {
    const T pull =
        read(residual_) + ((read(node_.forward.diagonal) - read(frame_.diagonal)) * read(u_));
    const T quadratic = pull * read(over_whole_);
    const T above = (pull - read(threshold_)) * read(over_curvature_);
    const T below = (pull + read(threshold_)) * read(over_curvature_);
    return larger(smaller(above, quadratic), smaller(larger(below, quadratic), T{}));
  }

  BAYESLEAPS_INLINE void move(int j, double step) {
    double*& column = node_.cached_columns[j];
    if (column == nullptr) {
      column = arena_.take(width());
      lazy_row<Width>(frame_.gram, node_.forward.pivots, j, width(), width(), column);
      Vec& near = at(column + (j & -kLanes));
      near = lane_numbers() == (j & (kLanes - 1)) ? near - frame_.diagonal[j] : near;
      ++fetches_;
    }
    const double* values = column;
    double* residual = residual_;
    for (int i = 0, end = width(); i < end; i += kLanes) at(residual + i) -= step * at(values + i);
    ++moves_;
  }

  Node& node_;
  const Frame frame_;
  Arena& arena_;
  double penalty_;
  double* u_;
  double* residual_;
  double* threshold_;
  double* scores_;
  double* over_curvature_;
  double* over_whole_;
  int* support_;
  int moves_ = 0;
  int fetches_ = 0;
};

// Writes the largest `count` scores in order, each rounded up a little. Their low bits carry their
// columns, so that no two are equal.
BAYESLEAPS_INLINE void take_largest(const double* scores, int width, int count, double* out) {
  constexpr std::int64_t kColumnBits = 0xfff;
  static_assert(padded(kMostBoundedColumns) <= kColumnBits + 1);
  double ceiling = __builtin_inf();
  for (int t = 0; t < count; ++t) {
    Vec best{};
    for (int i = 0; i < width; i += kLanes) {
      const Vec keys = from_bits((bits_of(at(scores + i) + kAboveSubnormals) | kColumnBits) +
                                 lane_numbers() + i);
      best = larger(best, keys < ceiling ? keys : Vec{});
    }
    out[t] = ceiling = largest(best);
  }
}

template <int Width>
int apply_at_width(Node& node, const double* limits, Arena& arena, int* useless, double& work) {
  if constexpr (Width > kWidestUnrolled) {
    return apply_at_width<0>(node, limits, arena, useless, work);
  } else if (Width > 0 && node.frame->width != Width) {
    return apply_at_width<Width == 0 ? 0 : Width + kPadding>(node, limits, arena, useless, work);
  } else {
    const int most = node.most;
    // The limits' slope at the largest size. A steeper penalty leaves that size far out of reach.
    const double penalty = larger(
        larger(limits[most - 1] - limits[most], kLeastShareOfSlope * (limits[1] - limits[2])),
        kLeastShareOfRss * node.forward.rss);
    // A relaxation that is at least this rules out every size.
    double enough = -1;
    for (int t = 1; t <= most; ++t) enough = larger(enough, limits[t] + (t * penalty));

    Relaxation<Width> relaxation(node, penalty, arena);
    const int width = relaxation.width();
    double constant = 0;
    double lower = 0;
    double upper = 0;
    for (int sweep = 0; sweep < kMostSweeps; ++sweep) {
      relaxation.sweep();
      constant = relaxation.score(lower, upper);
      work += work_to_sweep(width);
      if (lower >= enough ||
          upper - lower < (kGapOverMissing * (enough - upper)) + (kGapOverPenalty * penalty))
        break;
    }
    work += relaxation.work();
    if (lower >= enough) return node.most = 0;

    // A model of t columns that holds column j scores at most s_j plus the best t - 1.
    double* best = Arena(arena).take(most);
    take_largest(relaxation.scores(), width, most, best);
    work += most * work_to_find_largest(width);
    double needed_score = __builtin_inf();
    node.most = 0;
    for (int t = 1; t <= most; constant -= best[t - 1], ++t) {
      if (constant - best[t - 1] >= limits[t]) continue;
      node.most = t;
      needed_score = smaller(needed_score, constant - limits[t]);
    }
    int count = 0;
    for (int i = 0; i < width && node.most > 0; i += kLanes) {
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
  if (!arena.has(static_cast<double>(node.undecided + kMostVectors) * node.frame->width)) return 0;
  return apply_at_width<kPadding>(node, limits, arena, useless, work);
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
