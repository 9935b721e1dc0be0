#include "search/local/climb.hpp"

namespace bayesleaps {
namespace {

// Forward steps go on through so many falls, more than any set of terms that pay only together is
// likely to have.
constexpr int kPatience = 12;
// Estimates seldom put so many flips that fail ahead of one that does not.
constexpr int kMostCheckedFlips = 8;
constexpr int kMostCheckedRivals = 4;
// As a log ratio to base 2. The chains find the rivals of a term that is worth less.
constexpr double kLeastWorthToCheck = 20;
// This only guards against cycles of rounding errors.
int most_climbing_steps(int width) { return 100 + (4 * width); }

// The best place with a ratio above `least`, or -1.
int best_place(const Walker& walker, const double* log_ratios, double least,
               const Indices& banned) {
  int best = -1;
  for (int place = 0, width = walker.width(); place < width; ++place) {
    if (log_ratios[place] > least && !contains(banned, walker.term_at(place)))
      least = log_ratios[best = place];
  }
  return best;
}

bool take_best_swap(Walker& walker, const Indices& banned, Monitor& monitor) {
  double best = kLeastRise;
  Indices places;
  for_each_swap(walker, monitor, [&](const Walker::Swaps& swaps, int leaving) {
    const int entering = best_place(walker, swaps.of_each, best, banned);
    if (entering < 0) return;
    best = swaps.of_each[entering];
    places = {leaving, entering};
  });
  for (const int place : places) walker.flip(place);
  return !places.empty();
}

bool add_with_ancestors(Walker& walker, const Indices& banned, Monitor& monitor) {
  if (!walker.space().graph().has_heredity) return false;
  const double present = walker.score();
  walker.save();
  for (const int term : walker.selected()) {
    if (monitor.should_stop()) return false;
    Indices missing = walker.space().with_ancestors({term});
    erase_where(missing, [&](int other) { return walker.holds(other); });
    if (length(missing) < 2 || without(missing, banned) != missing) continue;
    if (walker.flip_all(missing) && walker.score() > present + kLeastRise) return true;
    walker.restore();
  }
  return false;
}

// Returns false if it takes none.
bool take_steps(int most, Walker& walker, const Indices& banned, Monitor& monitor) {
  int step = 0;
  for (; step < most && !monitor.should_stop(); ++step) {
    const int place = best_place(walker, walker.log_ratios(), kLeastRise, banned);
    if (place >= 0) {
      walker.flip(place);
    } else if (!take_best_swap(walker, banned, monitor) &&
               !add_with_ancestors(walker, banned, monitor)) {
      break;
    }
  }
  return step > 0;
}

// Tries the flips that look best, until one is.
bool take_checked_flip(double score, Walker& walker, Indices banned) {
  walker.save();
  for (int tries = 0; tries < kMostCheckedFlips; ++tries) {
    const int place = best_place(walker, walker.log_ratios(), kLeastRise, banned);
    if (place < 0) break;
    walker.flip(place);
    if (walker.arrive() > score + kLeastRise) return true;
    walker.restore();
    banned.push_back(walker.term_at(place));
  }
  return false;
}

// The estimate of a swap errs in proportion to the two large changes that it is made of. So a rival
// that seems to make up half of what a term is worth is fitted.
bool take_checked_swap(double score, Walker& walker, const Indices& banned, Monitor& monitor) {
  walker.save();
  for (const int term : walker.terms()) {
    const int leaving = walker.place_of(term);
    Indices tried = joined(banned, {term});
    for (int tries = 0; tries < kMostCheckedRivals && !monitor.should_stop(); ++tries) {
      const Walker::Swaps swaps = walker.swap_ratios(leaving);
      if (swaps.of_none == -kInfinity || swaps.of_none > -kLeastWorthToCheck) break;
      const int entering = best_place(walker, swaps.of_each, swaps.of_none / 2, tried);
      if (entering < 0) break;
      walker.flip(leaving);
      walker.flip(entering);
      if (walker.arrive() > score + kLeastRise) return true;
      walker.restore();
      tried.push_back(walker.term_at(entering));
    }
  }
  return false;
}

}  // namespace

void climb(Walker& walker, const Indices& banned, Monitor& monitor) {
  take_steps(most_climbing_steps(walker.width()), walker, banned, monitor);
}

// Estimates fail with distance, so each leg may change about half of the model.
void climb_exactly(Walker& walker, const Indices& banned, Monitor& monitor) {
  if (walker.is_exact()) return climb(walker, banned, monitor);
  for (double score = walker.arrive();; score = walker.arrive()) {
    const Indices from = walker.terms();
    if (take_steps(2 + (length(from) / 2), walker, banned, monitor)) {
      if (walker.arrive() > score + kLeastRise) continue;
      walker.move_to(from);
      if (take_checked_flip(walker.arrive(), walker, banned)) continue;
    }
    if (!take_checked_swap(score, walker, banned, monitor)) return;
  }
}

bool add_best_term(Walker& walker, const Indices& banned) {
  double* log_ratios = walker.log_ratios();
  const double* is_in = walker.is_in();
  for (int place = 0; place < walker.width(); ++place) {
    if (is_in[place] != 0) log_ratios[place] = -kInfinity;
  }
  const int place = best_place(walker, log_ratios, -kInfinity, banned);
  if (place >= 0) walker.flip(place);
  return place >= 0;
}

void step_forward(Walker& walker, const Indices& banned, Monitor& monitor) {
  double best = walker.score();
  walker.save();
  for (int falls = 0; falls < kPatience && !monitor.should_stop(); ++falls) {
    if (!add_best_term(walker, banned)) break;
    if (walker.score() <= best) continue;
    best = walker.score();
    walker.save();
    falls = -1;
  }
  walker.restore();
}

}  // namespace bayesleaps
