#include "search/local/mode_finder.hpp"

namespace bayesleaps {
namespace {

// Up to here, one step over all the terms costs less than redrawing a working set would.
constexpr int kWorkingTerms = 256;
// Each block of a scan factors the model again, so it has several terms for each of the model's.
constexpr int kScanBlock = 128;
constexpr int kScanTermsForEach = 8;
// Four for each chain.
constexpr int kMostModes = 64;
// Forward steps go on through so many falls, more than any set of terms that pay only together is
// likely to have.
constexpr int kPatience = 12;
// These two only guard against cycles of rounding errors.
constexpr int kMostWidenings = 20;
int most_climbing_steps(int width) { return 100 + (4 * width); }
// A start near a mode takes one of the best few, and may end up slightly larger. Any other start
// may be several times a mode's size.
constexpr int kStartingModes = 8;
int largest_start(int mode_terms, bool near_mode) {
  return near_mode ? mode_terms + 2 : (3 * mode_terms) + 20;
}
// Less is rounding, as between twins.
constexpr double kLeastRise = 1e-4;

// The best place but those two, or -1.
int best_place(const double* log_ratios, int width, int skipped, int also_skipped = -1) {
  int best = -1;
  double highest = -kInfinity;
  for (int place = 0; place < width; ++place) {
    if (log_ratios[place] > highest && place != skipped && place != also_skipped) {
      highest = log_ratios[best = place];
    }
  }
  return best;
}

}  // namespace

// Under heredity a term is no use without its relatives, so they all stay together.
bool needs_working_sets(const ModelSpace& space) {
  return length(space.root().open) > kWorkingTerms && !space.graph().has_heredity;
}

Indices highest(Indices terms, const std::vector<double>& values, int count) {
  if (count >= length(terms)) return terms;
  std::nth_element(terms.begin(), terms.begin() + count, terms.end(),
                   [&](int a, int b) { return std::pair(values[a], b) > std::pair(values[b], a); });
  terms.resize(count);
  return terms;
}

void for_each_removal(Walker& walker, Monitor& monitor,
                      const std::function<void(const double*, double, int)>& act) {
  walker.save();
  for (const int term : walker.terms()) {
    if (monitor.should_stop()) return;
    const int place = walker.place_of(term);
    const double base = walker.log_ratio(place);
    if (base == -kInfinity) continue;
    walker.flip(place);
    act(walker.log_ratios(), base, place);
    walker.restore();
  }
}

Scan scan_terms(const Indices& model, Walkers& walkers, Monitor& monitor) {
  const ModelSpace& space = walkers[0].space();
  const Indices& open = space.root().open;
  const int block = std::max(kScanBlock, kScanTermsForEach * length(model));
  Scan scan{std::vector<double>(space.terms(), -kInfinity),
            std::vector<double>(space.terms(), -kInfinity)};
  parallel_for(monitor, (length(open) + block - 1) / block, [&](int batch, int worker) {
    const int first = batch * block;
    const Indices some(open.begin() + first, open.begin() + std::min(length(open), first + block));
    Walker& walker = walkers[worker];
    walker.select(sorted(joined(some, model)));
    walker.move_to(model);
    const double* log_ratios = walker.log_ratios();
    for (const int term : some) {
      const double ratio = log_ratios[walker.place_of(term)];
      scan.odds[term] = scan.promise[term] = walker.holds(term) ? -ratio : ratio;
    }
    for_each_removal(walker, monitor, [&](const double* after, double base, int /*removed*/) {
      for (const int term : some) {
        if (!walker.holds(term))
          scan.promise[term] =
              std::max(scan.promise[term], std::min(base, 0.0) + after[walker.place_of(term)]);
      }
    });
  });
  monitor.throw_if_cancelled();
  return scan;
}

ModeFinder::ModeFinder(Walkers& walkers, Monitor& monitor, std::uint64_t seed)
    : walkers_(walkers),
      monitor_(monitor),
      space_(walkers[0].space()),
      random_(seed, 0),
      working_set_(sorted(joined(space_.root().in, space_.root().open))) {}

void ModeFinder::widen(const Indices& model) {
  if (!needs_working_sets(space_)) return;
  const Indices& open = space_.root().open;
  const int count = std::max(kWorkingTerms / 2, 2 * length(model));
  // The last scan keeps a say, by rank: its scores were against another model.
  const Scan earlier = std::exchange(scan_, scan_terms(model, walkers_, monitor_));
  working_set_ = joined(model, highest(open, scan_.promise, count));
  if (!earlier.promise.empty())
    working_set_ = joined(working_set_, highest(open, earlier.promise, count / 2));
  for (const ScoredModel& mode : modes_) working_set_ = joined(std::move(working_set_), mode.terms);
  working_set_ = sorted(working_set_);
}

Walker& ModeFinder::walker_at(const Indices& model) {
  Walker& walker = walkers_[0];
  if (walker.selected() != working_set_ || walker.width() == 0) walker.select(working_set_);
  walker.move_to(model);
  return walker;
}

// Terms may pay only together, so this adds them for a while even as the score falls.
void ModeFinder::step_forward(Walker& walker) {
  double best = walker.score();
  walker.save();
  for (int falls = 0; falls < kPatience && !monitor_.should_stop(); ++falls) {
    double* log_ratios = walker.log_ratios();
    for (int place = 0; place < walker.width(); ++place) {
      if (walker.is_in()[place] != 0) log_ratios[place] = -kInfinity;
    }
    const int place = best_place(log_ratios, walker.width(), -1);
    if (place < 0) break;
    walker.flip(place);
    if (walker.score() <= best) continue;
    best = walker.score();
    walker.save();
    falls = -1;
  }
  walker.restore();
}

bool ModeFinder::add_with_ancestors(Walker& walker, int banned) {
  const double present = walker.score();
  walker.save();
  for (const int term : walker.selected()) {
    if (monitor_.should_stop()) return false;
    Indices missing = joined(space_.graph().ancestors[term], {term});
    erase_where(missing, [&](int other) { return walker.holds(other); });
    if (length(missing) < 2 || (banned >= 0 && contains(missing, walker.term_at(banned)))) continue;
    if (walker.flip_all(missing) && walker.score() > present + kLeastRise) return true;
    walker.restore();
  }
  return false;
}

void ModeFinder::climb(Walker& walker, int banned) {
  for (int step = 0; step < most_climbing_steps(walker.width()) && !monitor_.should_stop();
       ++step) {
    const double* log_ratios = walker.log_ratios();
    const int place = best_place(log_ratios, walker.width(), banned);
    if (place >= 0 && log_ratios[place] > kLeastRise) {
      walker.flip(place);
      continue;
    }
    double best = kLeastRise;
    Indices swap;
    for_each_removal(walker, monitor_, [&](const double* after, double base, int removed) {
      const int other = best_place(after, walker.width(), banned, removed);
      if (other < 0 || base + after[other] <= best) return;
      best = base + after[other];
      swap = {removed, other};
    });
    for (const int changed : swap) walker.flip(changed);
    if (swap.empty() && !(space_.graph().has_heredity && add_with_ancestors(walker, banned)))
      return;
  }
}

void ModeFinder::note_mode(Walker& walker) {
  const Indices terms = walker.terms();
  const auto same = [&](const ScoredModel& mode) { return mode.terms == terms; };
  if (std::any_of(modes_.begin(), modes_.end(), same)) return;
  const auto mode = walker.score_exactly(terms);
  if (!mode || mode->score() == -kInfinity) return;
  if (modes_.empty() || mode->score() > modes_[0].score() + kLeastRise)
    untried_ = without(terms, space_.root().in);
  modes_.insert(std::upper_bound(modes_.begin(), modes_.end(), *mode, ranks_before), *mode);
  if (length(modes_) > kMostModes) modes_.pop_back();
}

void ModeFinder::start() {
  Indices model = space_.root().in;
  if (!walkers_[0].score_exactly(model)) return;
  for (int round = 0; round < kMostWidenings; ++round) {
    widen(model);
    Walker& walker = walker_at(model);
    step_forward(walker);
    climb(walker, -1);
    note_mode(walker);
    if (std::exchange(model, walker.terms()) == walker.terms() || !needs_working_sets(space_) ||
        monitor_.should_stop())
      return;
  }
}

void ModeFinder::settle() {
  try {
    const auto root = modes_.empty() ? walkers_[0].score_exactly(space_.root().in) : std::nullopt;
    if (root && root->score() > -kInfinity) modes_.push_back(*root);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): there is then no mode.
  }
}

Indices ModeFinder::follow_leads() {
  Indices plausible;
  if (modes_.empty()) return plausible;
  const double best = modes_[0].score();
  for (const Indices& lead : walkers_[0].leads(modes_[0].terms, monitor_)) {
    working_set_ = sorted(joined(working_set_, lead));
    Walker& walker = walker_at(space_.root().in);
    for (const int term : lead) {
      monitor_.throw_if_cancelled();
      Indices missing = joined(space_.graph().ancestors[term], {term});
      erase_where(missing, [&](int other) { return walker.holds(other); });
      walker.flip_all(missing);
    }
    if (walker.score() * kLog2 > best - kModeDepth) plausible = joined(plausible, walker.terms());
    climb(walker, -1);
    note_mode(walker);
  }
  if (modes_[0].score() > best + kLeastRise) widen(modes_[0].terms);
  return plausible;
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
    climb(walker, walker.place_of(term));
    // Twins are no climb apart, so this best model without the term counts too.
    note_mode(walker);
    climb(walker, -1);
    note_mode(walker);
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
  climb(walker, -1);
  note_mode(walker);
}

}  // namespace bayesleaps
