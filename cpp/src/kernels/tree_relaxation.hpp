#pragma once

// The diagonal bound. Let Q = A - D, bordered by the cross products g and the RSS, be positive
// semidefinite. For any u, with r = g - Qu and a = rss(in) - g'u, and any set T of undecided
// columns,
//
//     rss(in + T) >= a^2 / (a - u'r + sum over j in T of r_j^2 / D_j).
//
// The terms of that sum are the columns' scores. A good u comes from coordinate descent on the
// perspective relaxation.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

// An update that would gain less, in penalties over the squared width, is skipped.
inline constexpr double kLeastGain = 0.1;
// Most scores are below this share of the penalty, and seldom among the largest.
inline constexpr double kShareToList = 0.6;

// A threshold that no pull reaches, which holds a decided column at 0. Its square is still finite.
inline constexpr double kOutOfReach = 1e150;
// A multiplier with a smaller square is 0.
inline constexpr double kLeastMultiplierSquare = 1e-300;

// A relaxation takes so many vectors for its work, beside the node's two.
inline constexpr int kWorkVectors = 6;
// One pass over the products serves so many moves.
inline constexpr int kMovesAtOnce = 4;

struct Totals {
  // What the scores of a model must sum to.
  [[nodiscard]] BAYESLEAPS_INLINE double needed(double over_limit) const {
    return (larger(along * along, kLeastMultiplierSquare) * over_limit) - constant;
  }

  double along;
  double constant;
  double excess;  // Of the scores over the penalty.
  double slack;   // The most that more descent could gain.
};

template <int Width>
class Relaxation {
 public:
  BAYESLEAPS_INLINE Relaxation(Node& node, Arena scratch)
      : node_(node), frame_(*node.frame), pivots_(node.forward.pivots), penalty_(node.penalty) {
    u_ = node.own_multipliers;
    products_ = u_ + width();
    residual_ = scratch.take(kWorkVectors * width());
    threshold_ = residual_ + width();
    scores_ = threshold_ + width();
    over_curvature_ = scores_ + width();
    over_whole_ = over_curvature_ + width();
    support_ = reinterpret_cast<int*>(over_whole_ + width());
    along_ = scratch.take(pivots_);
    const bool has_products = node.products != nullptr;
    int count = 0;
    for (int i = 0; i < width(); i += kLanes) {
      const Vec open = at(node.open + i);
      const Vec whole = at(node.forward.diagonal + i);
      const Vec curvature = whole - at(frame_.diagonal + i);
      const Vec over_both = 1 / (whole * curvature);
      const Vec last = node.multipliers == nullptr ? Vec{} : at(node.multipliers + i);
      const Vec u = at(u_ + i) = last * open;
      at(products_ + i) = has_products ? at(node.products + i) : Vec{};
      at(over_curvature_ + i) = open > 0 ? whole * over_both : Vec{};
      at(over_whole_ + i) = open > 0 ? curvature * over_both : Vec{};
      at(threshold_ + i) =
          open > 0 ? square_root(penalty_ * at(frame_.diagonal + i)) : splat(kOutOfReach);
      const Vec step = at(scores_ + i) = has_products ? u - last : u;
      count =
          append_lanes(at_least(step * step, splat(kLeastMultiplierSquare)), i, support_, count);
    }
    node.multipliers = u_;
    node.products = products_;
    move(count, [&](int j, double /*pending*/) { return scores_[j]; });
    for (int l = 0; l < pivots_; ++l) {
      Vec total{};
      for (int i = 0; i < width(); i += kLanes) total += at(pivot_row(l) + i) * at(u_ + i);
      along_[l] = sum(total) * frame_.gram.reciprocals[l];
    }
    find_residual();
  }

  // Only the columns whose update would matter. They are listed first, so that the one loop that
  // follows has a single exit to mispredict.
  BAYESLEAPS_INLINE void sweep() {
    const Vec least_gain = splat(kLeastGain * penalty_ / (width() * width()));
    int count = 0;
    for (int i = 0; i < width(); i += kLanes) {
      const Vec pull = at(residual_ + i) +
                       ((at(node_.forward.diagonal + i) - at(frame_.diagonal + i)) * at(u_ + i));
      const Vec step =
          minimiser(pull, [&](const double* values) { return at(values + i); }) - at(u_ + i);
      count = append_lanes(at_least(step * step * at(node_.forward.diagonal + i), least_gain), i,
                           support_, count);
    }
    move(count, [&](int j, double pending) BAYESLEAPS_INLINED {
      double pull = node_.forward.cross[j] + (node_.forward.diagonal[j] * u_[j]) - products_[j];
      for (int l = 0; l < pivots_; ++l) pull += pivot_row(l)[j] * along_[l];
      const double u = minimiser(pull - pending, [&](const double* values) { return values[j]; });
      const double step = u - u_[j];
      u_[j] = u;
      for (int l = 0; l < pivots_; ++l)
        along_[l] += step * (pivot_row(l)[j] * frame_.gram.reciprocals[l]);
      return step;
    });
    find_residual();
  }

  // Sets the scores too.
  BAYESLEAPS_INLINE Totals score() {
    Vec explained{};
    Vec against{};
    Vec slack{};
    Vec excess{};
    for (int i = 0; i < width(); i += kLanes) {
      const Vec u = at(u_ + i);
      const Vec residual = at(residual_ + i);
      const Vec diagonal = at(frame_.diagonal + i);
      explained += u * at(node_.forward.cross + i);
      against += u * residual;
      const Vec scores = at(scores_ + i) = residual * residual * (at(node_.open + i) / diagonal);
      excess += larger(scores - penalty_, Vec{});
      const Vec size = diagonal * u * u;
      slack += size > penalty_ ? size + penalty_ : 2 * larger(u, -u) * at(threshold_ + i);
    }
    const double along = node_.forward.rss - sum(explained);
    return {along, along - sum(against), sum(excess), sum(slack + excess - (2 * against))};
  }

  [[nodiscard]] const double* scores() const { return scores_; }

  // The largest `count` scores in order, each rounded up a little. This ends the descent.
  BAYESLEAPS_INLINE const double* largest_scores(int count) {
    int listed = 0;
    for (int i = 0; i < width(); i += kLanes) {
      listed = append_lanes(at_least(at(scores_ + i), splat(kShareToList * penalty_)), i, support_,
                            listed);
    }
    const bool is_enough = listed >= count;
    const int length = is_enough ? padded(listed) : width();
    double* keys = residual_;
    for (int i = 0; i < length && is_enough; ++i) keys[i] = i < listed ? scores_[support_[i]] : 0;
    for (int i = 0; i < length; i += kLanes) {
      const Vec scores = at((is_enough ? keys : scores_) + i) + kAboveSubnormals;
      at(keys + i) = with_columns(from_bits(bits_of(scores) + (kColumnBits + 1)), i);
    }
    double* out = threshold_;
    double ceiling = __builtin_inf();
    for (int t = 0; t < count; ++t) {
      Vec best{};
      for (int i = 0; i < length; i += kLanes)
        best = larger(best, at(keys + i) < ceiling ? at(keys + i) : Vec{});
      out[t] = ceiling = largest(best);
    }
    work_ += count * work_to_find_largest(length);
    return out;
  }

  [[nodiscard]] BAYESLEAPS_INLINE int width() const { return width_of<Width>(frame_); }
  [[nodiscard]] double work() const { return work_; }

 private:
  // The perspective penalty is linear and then quadratic, and the minimiser is the lesser of the
  // two.
  template <class T, class Read>
  [[nodiscard]] BAYESLEAPS_INLINE T minimiser(T pull, Read read) const {
    const T quadratic = pull * read(over_whole_);
    const T above = (pull - read(threshold_)) * read(over_curvature_);
    const T below = (pull + read(threshold_)) * read(over_curvature_);
    return larger(smaller(above, quadratic), smaller(larger(below, quadratic), T{}));
  }

  [[nodiscard]] BAYESLEAPS_INLINE const double* pivot_row(int l) const {
    return frame_.gram.pivot_rows + (std::ptrdiff_t{l} * width());
  }

  // Moves the first `count` columns of the support. `step_of(j, pending)` is told what the products
  // still lack in column j.
  template <class Step>
  BAYESLEAPS_INLINE void move(int count, Step step_of) {
    for (int entry = 0; entry < count; entry += kMovesAtOnce) {
      const double* rows[kMovesAtOnce];
      double steps[kMovesAtOnce];
      BAYESLEAPS_UNROLL
      for (int m = 0; m < kMovesAtOnce; ++m) {
        const int j = support_[smaller(entry + m, count - 1)];
        rows[m] = frame_.gram.base + (std::ptrdiff_t{j} * width());
        double pending = 0;
        BAYESLEAPS_UNROLL
        for (int earlier = 0; earlier < m; ++earlier) pending += steps[earlier] * rows[earlier][j];
        steps[m] = entry + m < count ? step_of(j, pending) : 0;
      }
      double* products = products_;
      for (int i = 0, end = width(); i < end; i += kLanes) {
        Vec total = at(products + i);
        BAYESLEAPS_UNROLL
        for (int m = 0; m < kMovesAtOnce; ++m) total += steps[m] * at(rows[m] + i);
        at(products + i) = total;
      }
    }
    work_ += count * (work_to_move_multiplier(width()) + (3 * pivots_));
  }

  BAYESLEAPS_INLINE void find_residual() {
    for (int i = 0; i < width(); i += kLanes) {
      Vec residual =
          at(node_.forward.cross + i) - at(products_ + i) + (at(frame_.diagonal + i) * at(u_ + i));
      for (int l = 0; l < pivots_; ++l) residual += along_[l] * at(pivot_row(l) + i);
      at(residual_ + i) = residual;
    }
    work_ += work_to_sweep(width()) + (0.3 * pivots_ * width());
  }

  Node& node_;
  const Frame frame_;
  int pivots_;
  double penalty_;
  double* u_;
  // The node's Gram matrix times u is these, less each pending pivot row times its entry of along_.
  double* products_;
  double* along_;
  double* residual_;
  double* threshold_;
  double* scores_;
  double* over_curvature_;
  double* over_whole_;
  int* support_;
  double work_ = 0;
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
