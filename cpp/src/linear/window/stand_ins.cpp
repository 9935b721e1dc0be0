#include "linear/window/stand_ins.hpp"

#include <utility>

#include "data/triangle.hpp"
#include "search/local/copies.hpp"

namespace bayesleaps {
namespace {

// Copies of a column with a huge offset agree to fewer digits, and would widen every limit.
constexpr double kMostDistance = 1e-11;

}  // namespace

StandIns::StandIns(const Engine& engine)
    : next_(index_range(0, engine.space().terms())), is_copy_(next_.size()) {
  const ModelSpace& space = engine.space();
  const Reduction& data = engine.reduction();
  for (const Indices& set : interchangeable(engine)) {
    // Each was found dependent on a neighbour, and the chain may pass through all of them.
    double distance = 0;
    for (const double magnitude : data.magnitudes_of(data.regressors.columns_of(set)))
      distance += 2 * kDependenceTolerance * magnitude;
    if (distance > kMostDistance) continue;
    int last = set[0];
    for (const int term : set) {
      if (term == set[0] || space.log_odds(term) != space.log_odds(set[0])) continue;
      next_[std::exchange(last, term)] = term;
      next_[term] = set[0];
      is_copy_[term] = true;
      distance_ = std::max(distance_, distance);
    }
  }
}

Branch StandIns::without_copies(Branch branch) const {
  if (!is_empty()) erase_where(branch.open, [&](int term) { return is_copy_[term]; });
  return branch;
}

bool StandIns::stands_for_more(const Indices& terms) const {
  return !is_empty() &&
         std::any_of(terms.begin(), terms.end(), [&](int term) { return next_[term] != term; });
}

void StandIns::for_each_other(const Indices& terms,
                              const std::function<bool(const Indices&)>& visit) const {
  for (Indices version = terms;;) {
    int place = 0;
    while (place < length(terms) && (version[place] = next_[version[place]]) == terms[place])
      ++place;
    if (place == length(terms) || !visit(version)) return;
  }
}

}  // namespace bayesleaps
