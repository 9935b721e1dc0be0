#pragma once

// What an enumeration does about terms of many columns, whose cost a count of models hides.

#include "linear/enumeration/tally.hpp"
#include "linear/target.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The pivots of the terms of several columns if nothing is skipped, as Tally::work counts.
double work_of_groups(const ModelSpace& space);

// Where each pass starts: a branch, and a tally with a bound on all the models outside it.
struct Start {
  Branch branch;
  Tally tally;
};

// Takes in the wide terms that the posterior cannot do without, which skips far less than `tol`,
// and makes the tally's lists as long as results can afford.
Start choose_start(const LinearTarget& target, const ScoredModel& best, double tol,
                   Monitor& monitor);

// Whether a model on the list of the best repays a fit. Its weight is relative to the best one's.
bool is_worth_listing(const ModelSpace& space, const Indices& terms, int rank, double weight);

}  // namespace bayesleaps
