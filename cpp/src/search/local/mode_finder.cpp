#include "search/local/mode_finder.hpp"

namespace bayesleaps {
namespace {

// Most are a swap or two from the best, and these must not crowd out one that is far away.
constexpr int kMostModes = 256;

// This only guards against cycles of rounding errors.
constexpr int kMostWidenings = 20;
// A start near a mode takes one of the best few, and may end up slightly larger. Any other start
// may be several times a small mode's size.
constexpr int kStartingModes = 8;
int largest_start(int mode_terms, bool near_mode) {
  return mode_terms + (near_mode ? 2 : std::min(2 * mode_terms, 40) + 20);
}

}  // namespace

ModeFinder::ModeFinder(Walkers& walkers, Monitor& monitor, std::uint64_t seed)
    : walkers_(walkers),
      monitor_(monitor),
      space_(walkers[0].space()),
      random_(seed, 0),
      working_set_(sorted(joined(space_.root().in, space_.root().open))) {}

Scan ModeFinder::scan_from(const Indices& model) {
  is_in_place_ = false;
  return std::move(scan_terms({model}, model, walkers_, monitor_)[0]);
}

const Scan& ModeFinder::first_scan() {
  if (first_scan_.odds.empty()) first_scan_ = scan_from(space_.root().in);
  return first_scan_;
}

void ModeFinder::widen(const Indices& model) {
  if (!needs_working_sets(space_)) return;
  const Indices& open = space_.root().open;
  const int count = std::max(kWorkingTerms / 2, 2 * length(model));
  // The last scan keeps a say, by rank: its scores were against another model.
  const Scan earlier =
      std::exchange(scan_, model == space_.root().in ? first_scan() : scan_from(model));
  scanned_from_ = model;
  working_set_ = joined(model, highest(open, scan_.promise, count));
  if (!earlier.promise.empty())
    working_set_ = joined(working_set_, highest(open, earlier.promise, count / 2));
  for (const ScoredModel& mode : modes_) working_set_ = joined(std::move(working_set_), mode.terms);
  working_set_ = sorted(working_set_);
}

Walker& ModeFinder::walker_at(const Indices& model) {
  Walker& walker = walkers_[0];
  walker.expand_at(home());
  if (std::exchange(is_in_place_, true) && walker.selected() == working_set_) {
    // A large model is fewer flips from the last one than from nothing.
    const Indices differing = differing_terms(walker.terms(), model);
    if (length(differing) < length(model) && walker.flip_all(differing)) return walker;
  } else {
    walker.select(working_set_, Walker::Stay::kLong);
  }
  walker.move_to(model);
  return walker;
}

Walker& ModeFinder::walker_among_all(const Indices& model) {
  if (!needs_working_sets(space_)) return walker_at(model);
  is_in_place_ = false;
  Walker& walker = walkers_[0];
  walker.select(sorted(joined(space_.root().in, space_.root().open)), Walker::Stay::kBrief);
  walker.expand_at(home());
  walker.move_to(model);
  return walker;
}

void ModeFinder::note(Walker& walker) {
  const Indices terms = walker.terms();
  const auto same = [&](const ScoredModel& mode) { return mode.terms == terms; };
  const double log_prior = space_.log_prior(terms);
  if (log_prior == -kInfinity || std::any_of(modes_.begin(), modes_.end(), same)) return;
  std::optional mode = ScoredModel{terms, (walker.arrive() * kLog2) - log_prior, log_prior};
  if (modes_.empty() || !(mode->score() < modes_[0].score() - kLeastRise))
    mode = walker.score_exactly(terms);
  if (!mode || mode->score() == -kInfinity) return;
  // A new best mode owes knock-outs only of the terms that the last one lacked or still owed.
  if (modes_.empty() || mode->score() > modes_[0].score() + kLeastRise)
    untried_ =
        without(terms, modes_.empty() ? space_.root().in : without(modes_[0].terms, untried_));
  modes_.insert(std::upper_bound(modes_.begin(), modes_.end(), *mode, ranks_before), *mode);
  if (length(modes_) > kMostModes) modes_.pop_back();
  if (modes_[0].terms == terms) walker.expand_at(terms);
}

void ModeFinder::climb_to_mode(Walker& walker, const Indices& banned) {
  climb_exactly(walker, banned, monitor_);
  note(walker);
  if (!banned.empty()) climb_to_mode(walker);
}

void ModeFinder::climb_and_widen(Indices model) {
  for (int round = 0; round < kMostWidenings; ++round) {
    widen(model);
    Walker& walker = walker_at(model);
    // Estimates from a poor model take what it leaves for signal in every term.
    if (!walker.is_exact()) climb_to_mode(walker);
    step_forward(walker, {}, monitor_);
    climb_to_mode(walker);
    if (std::exchange(model, walker.terms()) == walker.terms() || !needs_working_sets(space_) ||
        monitor_.should_stop())
      return;
  }
}

void ModeFinder::start() {
  if (walkers_[0].score_exactly(space_.root().in)) climb_and_widen(space_.root().in);
}

void ModeFinder::catch_up() {
  if (needs_working_sets(space_) && !modes_.empty() && modes_[0].terms != scanned_from_)
    climb_and_widen(modes_[0].terms);
}

void ModeFinder::settle() {
  try {
    const auto root = modes_.empty() ? walkers_[0].score_exactly(space_.root().in) : std::nullopt;
    if (root && root->score() > -kInfinity) modes_.push_back(*root);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): there is then no mode.
  }
}

void ModeFinder::restart() {
  if (modes_.empty() || space_.root().open.empty()) return;
  if (!untried_.empty()) {
    const int term = untried_.back();
    untried_.pop_back();
    Walker& walker = walker_at(modes_[0].terms);
    Indices leaving = joined(space_.graph().descendants[term], {term});
    erase_where(leaving, [&](int other) { return !walker.holds(other); });
    walker.flip_all(leaving);
    climb_to_mode(walker, {term});
    return;
  }
  // Large starts hold the terms that pay only together. Starts near a mode find its neighbours.
  const bool near_mode = random_.uniform() < 0.5;
  const Indices from = modes_[random_.below(std::min(length(modes_), kStartingModes))].terms;
  Walker& walker = walker_at(near_mode ? from : space_.root().in);
  for (const int term : from) {
    if (walker.holds(term) && random_.uniform() < 0.5) walker.flip_all({term});
  }
  int most = largest_start(length(from), near_mode);
  if (!near_mode) most = std::min({most, length(working_set_), space_.size_cap() / 2});
  for (int tries = random_.below(2 * most) + 1; tries > 0; --tries) {
    monitor_.throw_if_cancelled();
    const int term = working_set_[random_.below(length(working_set_))];
    if (!walker.holds(term) && length(walker.terms()) < most) walker.flip_all({term});
  }
  // A large model is dear to fit, so estimates lead the way down.
  climb(walker, {}, monitor_);
  climb_to_mode(walker);
}

}  // namespace bayesleaps
