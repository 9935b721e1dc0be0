#include "linear/window/rss_limits.hpp"

namespace bayesleaps {
namespace {

// Covers the error of the quadrature, and of sums of log priors.
double with_margin(double level) { return level - 1e-7 - (1e-12 * std::abs(level)); }

}  // namespace

// A point of the inverse within 0.001 of `level`, or the nearer end, by the Anderson-Bjorck rule in
// log r.
RssLimits::Point RssLimits::solve(int columns, const Curve& curve, double level) const {
  if (level <= curve.worst.level) return curve.worst;
  if (level >= curve.best.level) return curve.best;
  double old_x = std::log(curve.best.rss);
  double old_excess = curve.best.level - level;
  double x = 0;
  double excess = curve.worst.level - level;
  for (int step = 0; step < 200 && (step == 0 || std::abs(excess) > 1e-3); ++step) {
    const double next_x = x - (excess * (x - old_x) / (excess - old_excess));
    const double next_excess = evidence_.log_bayes_factor(columns, std::exp(next_x)) - level;
    if ((next_excess > 0) != (excess > 0)) {
      old_x = x;
      old_excess = excess;
    } else {
      const double shrink = 1 - (next_excess / excess);
      old_excess *= shrink > 0.01 ? shrink : 0.5;
    }
    if (next_x == x) break;
    x = next_x;
    excess = next_excess;
  }
  return {level + excess, std::exp(x)};
}

double RssLimits::most_misfit(int columns, double needed) {
  if (needed == kInfinity) return kNever;
  if (!curves_[columns]) {
    curves_[columns] =
        std::make_unique<Curve>(Curve{{evidence_.log_bayes_factor(columns, 1), 1},
                                      {evidence_.log_bayes_factor(columns, least_rss_), least_rss_},
                                      {}});
  }
  Curve& curve = *curves_[columns];
  needed = with_margin(needed);
  if (needed <= curve.worst.level) return kNoLimit;
  if (needed > curve.best.level) return kNever;
  const double floor = std::floor(needed);
  Chord& chord = curve.chords[static_cast<std::size_t>(floor - (32 * std::floor(floor / 32)))];
  if (chord.floor != floor) {
    const Point low = solve(columns, curve, floor - 0.002);
    const Point high = solve(columns, curve, floor + 1.002);
    // At levels too large for steps of 1 to register, the points may not bracket `needed`.
    const bool brackets = low.level <= std::max(floor, curve.worst.level) &&
                          high.level > low.level &&
                          high.level >= std::min(floor + 1, curve.best.level);
    const Point start = brackets ? low : curve.worst;
    const Point end = brackets ? high : curve.best;
    chord = {floor, start, (end.rss - start.rss) / (end.level - start.level)};
  }
  return chord.start.rss + (chord.slope * (needed - chord.start.level));
}

}  // namespace bayesleaps
