// The diagonal bound. With Q = A - D positive semidefinite, any u, and any set T of undecided
// columns,
//
//     rss(in + T) >= rss(in) - u'Qu - sum over j in T of (g - Qu)_j^2 / D_j.
//
// A good u comes from coordinate descent on the perspective relaxation.

#include "kernels/tree_node.hpp"
extern "C" double tune[32];

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

class Relaxation {
 public:
  Relaxation(Node& node, double penalty, Arena& arena, double& work)
      : node_(node),
        frame_(*node.frame),
        width_(frame_.width),
        arena_(arena),
        work_(work),
        penalty_(penalty),
        u_(arena.take(width_)),
        residual_(arena.take(width_)),
        threshold_(arena.take(width_)),
        scores_(arena.take(width_)) {
    if (node.cached_columns == nullptr) {
      node.cached_columns = arena.take<double*>(width_);
      __builtin_memset(static_cast<void*>(node.cached_columns), 0, sizeof(double*) * width_);
    }
    for (int i = 0; i < width_; i += kLanes) {
      const Vec open = at(node.open + i);
      at(u_ + i) = node.multipliers == nullptr ? Vec{} : at(node.multipliers + i) * open;
      at(residual_ + i) = at(node.forward.cross + i);
      at(threshold_ + i) = open > 0 ? square_root(penalty * at(frame_.diagonal + i)) : splat(1e150);
    }
    node.multipliers = u_;
    for (int i = 0; i < width_; i += kLanes) {
      for (unsigned used = at_least(at(u_ + i) * at(u_ + i), splat(1e-300)); used != 0;
           used &= used - 1) {
        const int j = i + __builtin_ctz(used);
        move(j, u_[j]);
      }
    }
  }

  void sweep() {
    for (int i = 0; i < width_; i += kLanes) {
      const Vec residual = at(residual_ + i);
      unsigned active = at_least(residual * residual, at(threshold_ + i) * at(threshold_ + i)) |
                        at_least(at(u_ + i) * at(u_ + i), splat(1e-300));
      for (; active != 0; active &= active - 1) update(i + __builtin_ctz(active));
    }
  }

  // The bound's constant, with the scores ready for take_best().
  double score() {
    Vec quadratic{};
    Vec primal{};
    Vec excess{};
    for (int i = 0; i < width_; i += kLanes) {
      const Vec u = at(u_ + i);
      const Vec residual = at(residual_ + i);
      const Vec cross = at(node_.forward.cross + i);
      const Vec diagonal = at(frame_.diagonal + i);
      quadratic += u * (cross - residual);
      const Vec scores = at(scores_ + i) = residual * residual / diagonal * at(node_.open + i);
      excess += larger(scores - penalty_, Vec{});
      const Vec size = diagonal * u * u;
      primal += (size > penalty_ ? size + penalty_ : 2 * larger(u, -u) * at(threshold_ + i)) -
                (u * (cross + residual));
    }
    const double constant = node_.forward.rss - sum(quadratic);
    lower_ = constant - sum(excess);
    upper_ = node_.forward.rss + sum(primal);
    return constant;
  }
  // The relaxation's least RSS plus penalties lies between these.
  [[nodiscard]] double lower() const { return lower_; }
  [[nodiscard]] double upper() const { return upper_; }
  [[nodiscard]] const double* scores() const { return scores_; }

 private:
  BAYESLEAPS_INLINE void update(int j) {
    const double whole = node_.forward.diagonal[j];
    const double curvature = whole - frame_.diagonal[j];
    const double pull = residual_[j] + (curvature * u_[j]);
    const double size = __builtin_fabs(pull);
    // The perspective penalty is linear, then quadratic: the minimiser is the lesser of the two.
    const double u = __builtin_copysign(
        larger(0.0, smaller((size - threshold_[j]) * (1 / curvature), size * (1 / whole))), pull);
    move(j, u - u_[j]);
    u_[j] = u;
  }

  BAYESLEAPS_INLINE void move(int j, double step) {
    double*& column = node_.cached_columns[j];
    if (column == nullptr) {
      column = arena_.take(width_);
      lazy_row<0>(frame_.gram, node_.forward.pivots, j, width_, width_, column);
      Vec& near = at(column + (j & -kLanes));
      near = lane_numbers() == (j & (kLanes - 1)) ? near - frame_.diagonal[j] : near;
      work_ += (node_.forward.pivots + 1) * width_ * 0.07 + 15;
    }
    const double* values = column;
    double* residual = residual_;
    for (int i = 0, end = width_; i < end; i += kLanes) at(residual + i) -= step * at(values + i);
    work_ += width_ * 0.12 + 25;
  }

  Node& node_;
  const Frame& frame_;
  int width_;
  Arena& arena_;
  double& work_;
  double penalty_;
  double* u_;
  double* residual_;
  double* threshold_;
  double* scores_;
  double lower_ = 0;
  double upper_ = 0;
};

// The largest score below `ceiling`, and how many reach it.
BAYESLEAPS_INLINE double next_largest(const double* scores, int width, double ceiling, int& reach) {
  Vec best{};
  for (int i = 0; i < width; i += kLanes)
    best = larger(best, at(scores + i) < ceiling ? at(scores + i) : Vec{});
  const double value = largest(best);
  reach = 0;
  for (int i = 0; i < width; i += kLanes)
    reach += count_lanes(at_least(at(scores + i), splat(value)));
  return value;
}

}  // namespace

int apply_bound(Node& node, const double* limits, Arena& arena, int* useless, double& work) {
  const int width = node.frame->width;
  if (!arena.has(static_cast<double>(node.undecided + 8) * width)) return 0;
  const int most = node.most;
  const double penalty =
      larger(smaller(limits[1], node.forward.rss) - smaller(limits[2], node.forward.rss),
             larger(limits[1] - limits[2], 1e-12 * node.forward.rss));
  double target = -1;
  for (int t = 1; t <= most; ++t) target = larger(target, limits[t] + (t * penalty));

  Relaxation relaxation(node, penalty, arena, work);
  double constant = 0;
  for (int sweep = 0; sweep < tune[5]; ++sweep) {
    relaxation.sweep();
    constant = relaxation.score();
    work += 80 + width * 2;
    if (relaxation.lower() >= target) {
      node.most = 0;
      return 0;
    }
    if (relaxation.upper() - relaxation.lower() <
        tune[6] * (target - relaxation.upper()) + tune[7] * penalty)
      break;
  }

  // A model of t columns that holds column j scores at most s_j plus the best t - 1.
  double needed_score = __builtin_inf();
  double score = __builtin_inf();
  node.most = 0;
  for (int t = 1, reach = 0; t <= most; ++t) {
    if (t > reach) score = next_largest(relaxation.scores(), width, score, reach);
    if (!(constant - score >= limits[t])) {
      node.most = t;
      needed_score = smaller(needed_score, constant - limits[t]);
    }
    constant -= score;
    work += 30 + width * 0.3;
  }
  int count = 0;
  for (int i = 0; i < width && node.most > 0 && needed_score > 0; i += kLanes) {
    unsigned found = at_least(splat(needed_score), at(relaxation.scores() + i)) &
                     at_least(at(node.open + i), splat(1));
    for (; found != 0; found &= found - 1) useless[count++] = i + __builtin_ctz(found);
  }
  return count;
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
