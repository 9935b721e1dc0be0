#include "search/local/set_planner.hpp"

namespace bayesleaps {
namespace {

// A term joins every working set once its inclusion probability seems above this,
constexpr double kCoreInterest = 0.01;
// and so do at least so many, but for those that hardly matter.
constexpr int kLeastCore = 48;
constexpr double kNegligibleInterest = 1e-3;
// The others share so many places, and so many more for each of them that a model is likely to
// hold, in proportion to their interest. So many are picked blindly.
constexpr double kLeastPlaces = 48;
constexpr double kPlacesForEachHeld = 12;
constexpr double kBlindTerms = 16;
// Where they hold next to nothing, they need not fill their places.
constexpr double kMostBoost = 500;
// Old interest falls by this factor at each new estimate.
constexpr double kInterestKept = 0.5;
// A term that joins most sets costs less if it stays in all of them.
constexpr double kChanceWorthStaying = 0.5;
// A term outside the core is promoted once its error passes this share of tol.
constexpr double kPromotingError = 0.7;
// The mean of so many scans from different chains is a rare term's probability, to within about
// this share.
constexpr int kScans = 4;
constexpr double kErrorOfScans = 0.3;

double probability(double log2_odds) { return 1 / (1 + std::exp2(-log2_odds)); }

}  // namespace

SetPlanner::SetPlanner(const ModelSpace& space, const Indices& best, const Scan& from_best)
    : space_(space), best_(best), interest_(space.terms()) {
  note(from_best);
}

// A term that could stand in for another has low odds beside it, and may still be probable.
void SetPlanner::note(const Scan& scan) {
  for (const int term : scan.promise.empty() ? Indices() : space_.root().open)
    interest_[term] = std::max(interest_[term], std::max(probability(scan.odds[term]),
                                                         probability(scan.promise[term]) / 2));
}

void SetPlanner::note(const Findings& so_far, double tol) {
  for (const int term : space_.root().open) {
    interest_[term] = std::max(interest_[term] * kInterestKept, so_far.inclusion[term]);
    if (so_far.inclusion_error[term] > kPromotingError * tol) promoted_.push_back(term);
  }
  promoted_ = sorted(promoted_);
}

void SetPlanner::scan(const std::vector<Chain>& chains, Walkers& walkers, Monitor& monitor) {
  std::vector<Indices> models(kScans);
  for (int i = 0; i < kScans; ++i) models[i] = chains[i * chains.size() / kScans].model;
  const std::vector<Scan> scans = scan_terms(models, best_, walkers, monitor);
  scanned_.assign(space_.terms(), 0);
  for (const Scan& scan : scans) {
    for (const int term : space_.root().open)
      scanned_[term] += probability(scan.odds[term]) / kScans;
    note(scan);
  }
}

void SetPlanner::set_chances(ChainPlan& plan) const {
  const Indices& open = space_.root().open;
  Indices core = highest(open, interest_, kLeastCore + length(best_));
  erase_where(core, [&](int term) { return interest_[term] < kNegligibleInterest; });
  std::copy_if(open.begin(), open.end(), std::back_inserter(core),
               [&](int term) { return interest_[term] > kCoreInterest; });
  for (const Jump& jump : plan.jumps) core = joined(std::move(core), joined(jump.one, jump.other));
  const Indices rest = without(open, joined(core, promoted_));
  double held = kEpsilon;
  for (const int term : rest) held += interest_[term];
  const double boost = std::min(kMostBoost, (kLeastPlaces / held) + kPlacesForEachHeld);
  plan.chance.assign(space_.terms(), 1);
  for (const int term : rest) {
    const double chance = (kBlindTerms / length(open)) + (boost * interest_[term]);
    if (chance < kChanceWorthStaying) plan.chance[term] = chance;
  }
}

void SetPlanner::fill_in_unseen_terms(Findings& out) const {
  for (const int term : scanned_.empty() ? Indices() : space_.root().open) {
    if (out.inclusion[term] > 0) continue;
    out.inclusion[term] = scanned_[term];
    out.inclusion_error[term] = std::max(out.inclusion_error[term], kErrorOfScans * scanned_[term]);
  }
}

}  // namespace bayesleaps
