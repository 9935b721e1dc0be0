#include "search/enumeration/unit.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// Gram matrices serve while their rounding moves a log weight by less than this.
constexpr double kAccuracy = 1e-8;

}  // namespace

void Enumerator::run(EnumerationUnit& unit, Monitor& monitor) {
  const ModelSpace& space = target_.space;
  auto& [waiting, pass, budget, tally] = unit;
  tally.allocate(space.terms(), target_.regressors.response());
  while (!waiting.empty() && tally.work <= budget) {
    Branch branch = std::move(waiting.back());
    waiting.pop_back();
    const int room = branch.most_columns - space.count_columns(branch.in);
    if (room == 0) branch.open.clear();
    const int columns = space.count_columns(branch.in) + space.count_columns(branch.open);
    tally.work += 5000 + (0.02 * square(columns + 10) * (columns + target_.regressors.rows()));
    const double freedom = target_.data.sample.freedom();
    const bool fits = columns <= freedom;
    // Splitting until the columns fit would take a factor for every few models. A ridge hides
    // the small pivots that guarding relies on.
    const bool guarded = !fits && !target_.ridge.active() && (room <= 4 || columns > 2 * freedom);
    if ((fits || guarded) && !factor_.compute(branch, monitor)) continue;
    if (guarded || (fits && is_accurate())) {
      sums_.add(branch, factor_, guarded, unit, monitor);
      continue;
    }
    const int term = fits ? factor_.term_to_split() : branch.open.back();
    waiting.push_back(space.without(branch, term));
    if (auto half = space.with(branch, term)) waiting.push_back(std::move(*half));
  }
}

bool Enumerator::is_accurate() const {
  if (factor_.has_dependent_column()) return false;
  const double error = kEpsilon * factor_.gram_sensitivity();
  const int k = std::min(factor_.in_columns() + 1, target_.space.most_columns());
  const auto evidence = [&](double rss) {
    return target_.evidence->log_bayes_factor(k, std::min(rss, 1.0));
  };
  // The variances need the RSS itself, which a bounded evidence may not.
  return factor_.is_benign() ||
         (error < kAccuracy * factor_.rss_all() &&
          evidence(factor_.rss_all()) - evidence(factor_.rss_all() + error) < kAccuracy);
}

}  // namespace bayesleaps
