#include "linear/enumeration/wide_terms.hpp"

#include "linear/enumeration/work.hpp"

namespace bayesleaps {
namespace {

// Results fit each model that is kept again, in cubic time. Where a wide term is in, so few are
// kept that their columns cubed sum to this, some seconds' worth, or else the least numbers.
constexpr double kMostCubedColumns = 1e11;
constexpr int kLeastListed = 16;
constexpr int kLeastDraws = 16;
// Past the least number, a model with a wide term is listed only with this share of the best's
// weight.
constexpr double kLeastWideWeight = 1e-12;
// The most that is skipped for each term, as a share of tol. It leaves tol to the passes.
constexpr double kWideShareOfTol = 1e-6;
// Far above what rounding in a factor can add to a log score, while the RSS ratio is above the
// least.
constexpr double kLogMargin = 1;
constexpr double kLeastBoundedRss = 1e-6;

// An empty tally, with lists as long as results can afford.
Tally blank_tally(const ModelSpace& space, const Indices& best) {
  Tally tally;
  if (space.count_wide_columns(best) == 0) return tally;
  const double share = std::min(1.0, kMostCubedColumns / std::pow(space.count_columns(best), 3) /
                                         (tally.best.capacity + tally.draws.capacity));
  tally.best.capacity = std::max(kLeastListed, static_cast<int>(share * tally.best.capacity));
  tally.draws.capacity = std::max(kLeastDraws, static_cast<int>(share * tally.draws.capacity));
  return tally;
}

// No model of the branch has a lower RSS than all its terms together, and a ridge's determinant
// only lowers a score.
double log_bound_on_weight(const LinearTarget& target, const Branch& branch, SubsetFactor& factor,
                           Monitor& monitor) {
  const ModelSpace& space = target.space;
  factor.compute(sorted(joined(branch.in, branch.open)), &monitor);
  if (factor.rss() < kLeastBoundedRss) return kInfinity;
  const double rss = std::min(factor.rss(), 1.0);
  const int most = std::min(factor.size(), space.most_columns());
  double evidence = 0;
  for (int k = std::max(1, space.count_columns(branch.in)); k <= most; ++k)
    evidence = std::max(evidence, target.evidence->log_bayes_factor(k, rss));
  double size = -kInfinity;
  for (int added = 0; added <= length(branch.open); ++added)
    size = std::max(size, space.log_size(length(branch.in) + added));
  double odds = space.log_odds(branch.in);
  for (const int term : branch.open) odds += log_add(0, space.log_odds(term));
  return evidence + size + odds + kLogMargin;
}

}  // namespace

// The widest are decided first.
double work_of_groups(const ModelSpace& space) {
  Indices widths;
  for (const int term : space.root().open) widths.push_back(space.width(term));
  std::sort(widths.rbegin(), widths.rend());
  const double models = space.count_models();
  double open = space.count_columns(space.root().open);
  double work = 0;
  double visits = 1;
  for (const int width : widths) {
    if (width == 1) break;
    work += visits * width * square(open) / 2 * kWorkOfEntry;
    open -= width;
    visits = std::min(2 * visits, models);
  }
  return work;
}

Start choose_start(const LinearTarget& target, const ScoredModel& best, double tol,
                   Monitor& monitor) {
  const ModelSpace& space = target.space;
  Start start{space.root(), blank_tally(space, best.terms)};
  if (tol == 0 || !target.data.independent) return start;
  SubsetFactor factor(target.regressors, target.ridge);
  for (const int term : best.terms) {
    if (space.width(term) <= kMostNarrowColumns || !contains(start.branch.open, term)) continue;
    const Branch rest = space.without(start.branch, term);
    const double bound =
        std::exp(log_bound_on_weight(target, rest, factor, monitor) - best.score());
    auto half = space.with(start.branch, term);
    if (!half || !(bound < kWideShareOfTol * tol)) continue;
    start.branch = std::move(*half);
    start.tally.skipped += bound;
  }
  return start;
}

bool is_worth_listing(const ModelSpace& space, const Indices& terms, int rank, double weight) {
  return rank < kLeastListed || weight > kLeastWideWeight || space.count_wide_columns(terms) == 0;
}

}  // namespace bayesleaps
