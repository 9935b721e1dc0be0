#include "linear/window/rss_limits.hpp"

namespace bayesleaps {
namespace {

// In log score, and as a share of it. They cover the error of the quadrature, and of sums of log
// priors.
constexpr double kMargin = 1e-7;
constexpr double kRelativeMargin = 1e-12;
// A chord between any two points is valid, so its ends need only lie near their levels. They are
// aimed twice as far outside, so that they bracket.
constexpr double kLevelTolerance = 1e-3;
constexpr double kOvershoot = 2 * kLevelTolerance;
// Only a guard: a point that misses its level gives a looser chord.
constexpr int kMostSteps = 200;
// Where the rule would shrink the stale end's excess to less than this share, it is halved instead.
constexpr double kLeastShrink = 0.01;

double with_margin(double level) { return level - kMargin - (kRelativeMargin * std::abs(level)); }

}  // namespace

// A point of the inverse near `level`, or the nearer end, by the Anderson-Bjorck rule in log r. The
// ends are known and each value may take a quadrature, which suits a rule with no derivative.
RssLimits::Point RssLimits::solve(int columns, const Curve& curve, double level) const {
  if (level <= curve.worst.level) return curve.worst;
  if (level >= curve.best.level) return curve.best;
  double old_x = std::log(curve.best.rss);
  double old_excess = curve.best.level - level;
  double x = 0;
  double excess = curve.worst.level - level;
  for (int step = 0; step < kMostSteps && (step == 0 || std::abs(excess) > kLevelTolerance);
       ++step) {
    const double next_x = x - (excess * (x - old_x) / (excess - old_excess));
    const double next_excess = evidence_.log_bayes_factor(columns, std::exp(next_x)) - level;
    if ((next_excess > 0) != (excess > 0)) {
      old_x = x;
      old_excess = excess;
    } else {
      const double shrink = 1 - (next_excess / excess);
      old_excess *= shrink > kLeastShrink ? shrink : 0.5;
    }
    if (next_x == x) break;
    x = next_x;
    excess = next_excess;
  }
  return {level + excess, std::exp(x)};
}

double RssLimits::most_misfit(int columns, double needed) {
  assert(columns >= 0 && columns < length(curves_));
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
  Chord& chord =
      curve.chords[static_cast<std::size_t>(floor - (kChords * std::floor(floor / kChords)))];
  if (chord.floor != floor) {
    const Point low = solve(columns, curve, floor - kOvershoot);
    const Point high = solve(columns, curve, floor + (1 + kOvershoot));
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
