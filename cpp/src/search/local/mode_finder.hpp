#pragma once

#include <vector>

#include "search/local/climb.hpp"
#include "support/random.hpp"

namespace bayesleaps {

// Models further below the best, in log score, are left for the chains to find.
inline constexpr double kModeDepth = 10;

// Finds local maxima of the posterior by climbing from many starts.
class ModeFinder {
 public:
  ModeFinder(Walkers& walkers, Monitor& monitor, std::uint64_t seed);

  // Climbs from the root, widening the working set until a scan of all terms adds nothing.
  void start();
  // Does the same from the best mode, unless it has been scanned from.
  void catch_up();
  // After a cancellation: makes the smallest model the mode, if there is none and it is quick to
  // score.
  void settle();
  // One more climb: from the best mode without one of its terms, or from a random model.
  void restart();
  // Adds the most promising terms, as seen from this model, to the working set.
  void widen(const Indices& model);
  void include(const Indices& terms) { working_set_ = sorted(joined(working_set_, terms)); }

  // The walker, at a valid model within the working set.
  Walker& walker_at(const Indices& model);
  // The same with every term selected, for a few steps.
  Walker& walker_among_all(const Indices& model);
  // Climbs from where the walker is, at first without the banned terms. That end counts as a mode
  // too, since twins are no climb apart.
  void climb_to_mode(Walker& walker, const Indices& banned = {});
  // Lists the walker's model among the modes, if the prior allows it.
  void note(Walker& walker);

  // Best first, and only the first has its final score. Empty only if the prior allows no model
  // that was reached.
  [[nodiscard]] const std::vector<ScoredModel>& modes() const { return modes_; }
  [[nodiscard]] const ModelSpace& space() const { return space_; }
  [[nodiscard]] const Indices& working_set() const { return working_set_; }
  // From the root.
  const Scan& first_scan();
  [[nodiscard]] const Scan& last_scan() const { return scan_; }
  // How many terms of the best mode have not yet been knocked out.
  [[nodiscard]] int untried_terms() const { return length(untried_); }

 private:
  [[nodiscard]] const Indices& home() const {
    return modes_.empty() ? space_.root().in : modes_[0].terms;
  }

  void climb_and_widen(Indices model);
  Scan scan_from(const Indices& model);

  Walkers& walkers_;
  Monitor& monitor_;
  const ModelSpace& space_;
  Random random_;
  Indices working_set_;
  // Whether the first walker is as this left it. A scan may or may not use that one, and nothing
  // must depend on which.
  bool is_in_place_ = false;
  Scan first_scan_;
  Scan scan_;
  Indices scanned_from_;
  std::vector<ScoredModel> modes_;
  Indices untried_;
};

}  // namespace bayesleaps
