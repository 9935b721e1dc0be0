#include "linear/enumeration/unit.hpp"

#include <utility>

#include "linear/enumeration/work.hpp"

namespace bayesleaps {
namespace {

// Gram matrices serve while their rounding moves a log weight by less than this.
constexpr double kAccuracy = 1e-8;
// A branch may do this multiple of its factor's work, whatever the budget. Each subtree that it
// leaves needs a factor too, so with less a wide search would do little else.
constexpr double kWorkForEachFactor = 10;
// Columns that outnumber the rows are split until they fit, or else summed under guard. Splitting
// would take a factor for every few models if there is room for no more than this,
constexpr int kMostRoomToGuard = 4;
// or if over half of the columns would have to go.
constexpr double kColumnsForRowToGuard = 2;

}  // namespace

double work_to_factor(const LinearTarget& target, int columns) {
  return kWorkToStartFactor + (kWorkOfProduct * square(columns + kOverheadColumns) *
                               (columns + target.regressors.rows()));
}

void Enumerator::run(EnumerationUnit& unit) {
  const ModelSpace& space = target_.space;
  auto& [waiting, pass, budget, tally] = unit;
  tally.allocate(space.terms(), target_.regressors.response());
  while (!waiting.empty() && tally.work <= budget) {
    monitor_.throw_if_cancelled();
    Branch branch = std::move(waiting.back());
    waiting.pop_back();
    const int room = branch.most_columns - space.count_columns(branch.in);
    if (room == 0) branch.open.clear();
    const auto split = [&](int term) {
      unit.branches.push_back(space.without(branch, term));
      if (auto half = space.with(branch, term)) unit.branches.push_back(std::move(*half));
    };
    if (const auto term = space.dominant_term(branch)) {
      split(*term);
      continue;
    }
    const int columns = space.count_columns(branch.in) + space.count_columns(branch.open);
    const double freedom = target_.data.sample.freedom();
    const bool fits = columns <= freedom;
    // Guarding tells a dependent model by its small pivots, unless none can be dependent.
    const bool sees_dependence =
        !target_.hides_dependence() || branch.most_columns <= target_.data.independent_columns;
    const bool guarded = !fits && sees_dependence &&
                         (room <= kMostRoomToGuard || columns > kColumnsForRowToGuard * freedom);
    const double set_up = work_to_factor(target_, fits || guarded ? columns : 0);
    tally.work += set_up;
    // The last terms are decided first, and so least often.
    Branch ordered = branch;
    std::stable_sort(ordered.open.begin(), ordered.open.end(),
                     [&](int a, int b) { return space.width(a) < space.width(b); });
    if ((fits || guarded) && !factor_.compute(ordered)) continue;
    if (guarded || (fits && is_accurate())) {
      sums_.add(ordered, factor_, guarded, std::max(budget, kWorkForEachFactor * set_up), unit);
    } else {
      split(fits ? factor_.term_to_split() : branch.open.back());
    }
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
