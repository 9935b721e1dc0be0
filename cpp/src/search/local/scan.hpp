#pragma once

#include <functional>
#include <vector>

#include "search/local/walker.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

using Walkers = PerWorker<Walker>;

// Up to here, one step over all the terms costs less than redrawing a working set would.
inline constexpr int kWorkingTerms = 256;

// Whether there are too many terms to keep them all in one working set.
bool needs_working_sets(const ModelSpace& space);

// A look from one model at every term, block by block. Both are log ratios to base 2, by term.
struct Scan {
  // Of the model with the term to the model without it.
  std::vector<double> odds;
  // The best that adding the term does, alone or in exchange for another. It gets no credit
  // for the exit of a useless one.
  std::vector<double> promise;
};
// One for each model, in one pass over the data. `home` is as in Walker::expand_at.
std::vector<Scan> scan_terms(const std::vector<Indices>& models, const Indices& home,
                             Walkers& walkers, Monitor& monitor);

// The `count` terms with the highest values, in no order.
Indices highest(Indices terms, const std::vector<double>& values, int count);

// Calls act(swaps, place) for each term that can leave the walker's model. It ends early once the
// monitor says to stop, since a model of hundreds of terms takes long.
void for_each_swap(Walker& walker, Monitor& monitor,
                   const std::function<void(const Walker::Swaps&, int)>& act);

}  // namespace bayesleaps
