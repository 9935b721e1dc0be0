#pragma once

#include <functional>
#include <vector>

#include "search/local/walker.hpp"
#include "support/monitor.hpp"
#include "support/random.hpp"

namespace bayesleaps {

// Models further below the best, in log score, are left for the chains to find.
inline constexpr double kModeDepth = 10;

using Walkers = PerWorker<Walker>;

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
Scan scan_terms(const Indices& model, Walkers& walkers, Monitor& monitor);

// The `count` terms with the highest values, in no order.
Indices highest(Indices terms, const std::vector<double>& values, int count);

// Calls act(log_ratios, base, removed) with the walker one term short of its model, for each of its
// terms. `base` is that score less the model's, and `removed` the term's place. It ends early
// once the monitor says to stop, since a model of hundreds of terms takes long.
void for_each_removal(Walker& walker, Monitor& monitor,
                      const std::function<void(const double*, double, int)>& act);

// Finds local maxima of the posterior by climbing from many starts.
class ModeFinder {
 public:
  ModeFinder(Walkers& walkers, Monitor& monitor, std::uint64_t seed);

  // Climbs from the root, widening the working set until a scan of all terms adds nothing.
  void start();
  // After a cancellation: makes the smallest model the mode, if there is none and it is quick to
  // score.
  void settle();
  // Climbs from each of the walker's leads. Returns the terms of those that are plausible models
  // themselves, which a climb may well leave behind.
  Indices follow_leads();
  // One more climb: from the best mode without one of its terms, or from a random model.
  void restart();
  // Adds the most promising terms, as seen from this model, to the working set.
  void widen(const Indices& model);

  // Best first. Empty only if the prior allows no model that was reached.
  [[nodiscard]] const std::vector<ScoredModel>& modes() const { return modes_; }
  [[nodiscard]] const Indices& working_set() const { return working_set_; }
  [[nodiscard]] const Scan& last_scan() const { return scan_; }
  // How many terms of the best mode have not yet been knocked out.
  [[nodiscard]] int untried_terms() const { return length(untried_); }

 private:
  Walker& walker_at(const Indices& model);
  void step_forward(Walker& walker);
  void climb(Walker& walker, int banned);
  bool add_with_ancestors(Walker& walker, int banned);
  void note_mode(Walker& walker);

  Walkers& walkers_;
  Monitor& monitor_;
  const ModelSpace& space_;
  Random random_;
  Indices working_set_;
  Scan scan_;
  std::vector<ScoredModel> modes_;
  Indices untried_;
};

}  // namespace bayesleaps
