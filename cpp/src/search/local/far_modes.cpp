#include "search/local/far_modes.hpp"

namespace bayesleaps {
namespace {

// Two terms can replace a third only if one of them makes its exit cheaper, by this log ratio at
// least.
constexpr double kLeastRelief = 1;
// What can do the best mode's work does well alone, so it is among the best so many from the root.
int most_rivals(const Indices& model) {
  return std::min(32 + (8 * length(model)), 128 + length(model));
}
// A dependency needs every one of its terms, and some of them may do poorly alone.
constexpr int kMostPartners = 192;
// Each is a climb. Genotypes can have hundreds of small dependencies, which swaps cross anyway.
constexpr int kMostEquivalents = 64;

// Smooth spectra have been seen to need 20 more terms than their best mode has.
constexpr int kExtraTerms = 24;

// A start that is plausible counts as a mode, since a climb may well leave it behind.
void start_from(const Indices& from, const Indices& terms, ModeFinder& finder) {
  Walker& walker = finder.walker_at(from);
  walker.walk_to(terms);
  if (walker.arrive() * kLog2 > finder.modes()[0].score() - kModeDepth) finder.note(walker);
  finder.climb_to_mode(walker);
}

// The best such, among the modes that matter.
Indices mode_with_most_of(const Indices& terms, const ModeFinder& finder) {
  const std::vector<ScoredModel>& modes = finder.modes();
  const auto lacks = [&](const ScoredModel& mode) { return without(terms, mode.terms).size(); };
  const ScoredModel* most = modes.data();
  for (const ScoredModel& mode : modes) {
    if (mode.score() > modes[0].score() - kModeDepth && lacks(mode) < lacks(*most)) most = &mode;
  }
  return most->terms;
}

// The best two terms to enter when one leaves, or when none does.
struct BestPair {
  // `after_both` has, for each place, the ratio of the whole change to the first's entry alone.
  void offer(const Walker& walker, int first, double with_first, const double* after_both) {
    const double* is_in = walker.is_in();
    for (int second = 0; second < walker.width(); ++second) {
      const double ratio = with_first + after_both[second];
      if (ratio > best && is_in[second] == 0 && ratio > alone[second] && ratio > alone[first]) {
        best = ratio;
        entering = {walker.term_at(first), walker.term_at(second)};
      }
    }
  }

  int leaving = -1;
  double of_exit = 0;
  Vector alone;  // The ratio with each place's term in the pair's stead.
  double best = -kModeDepth / kLog2;
  Indices entering;
};

}  // namespace

void follow_leads(const std::vector<Indices>& leads, ModeFinder& finder) {
  for (const Indices& lead : leads) finder.include(lead);
  for (const Indices& lead : leads) {
    if (lead.empty()) continue;
    const Indices best = finder.modes()[0].terms;
    if (!without(lead, best).empty()) start_from(best, joined(lead, best), finder);
    start_from(best, lead, finder);
  }
}

void try_pairs(const Indices& model, int most_terms, ModeFinder& finder, Monitor& monitor) {
  Walker& walker = finder.walker_at(model);
  const int width = walker.width();
  std::vector<BestPair> pairs(1);
  const double* entries = walker.log_ratios();
  pairs[0].alone.assign(entries, entries + width);
  Vector promise = pairs[0].alone;
  for_each_swap(walker, monitor, [&](const Walker::Swaps& swaps, int place) {
    BestPair& pair = pairs.emplace_back();
    pair.leaving = place;
    pair.of_exit = swaps.of_none;
    pair.alone.assign(swaps.of_each, swaps.of_each + width);
    for (int other = 0; other < width; ++other)
      promise[other] = std::max(promise[other], pair.alone[other]);
  });
  Indices firsts = index_range(0, width);
  erase_where(firsts, [&](int place) {
    return walker.is_in()[place] != 0 || pairs[0].alone[place] == -kInfinity;
  });
  for (const int first : sorted(highest(firsts, promise, most_terms))) {
    if (monitor.should_stop()) return;
    const double with_first = pairs[0].alone[first];
    walker.flip(first);
    const double* ratios = walker.log_ratios();
    const Vector after(ratios, ratios + width);
    pairs[0].offer(walker, first, with_first, after.data());
    for (int i = 1; i < length(pairs); ++i) {
      if (!(after[pairs[i].leaving] > pairs[i].of_exit + kLeastRelief)) continue;
      const Walker::Swaps swaps = walker.swap_ratios(pairs[i].leaving);
      if (swaps.of_none > -kInfinity) pairs[i].offer(walker, first, with_first, swaps.of_each);
    }
    walker.flip(first);
  }
  for (const BestPair& pair : pairs) {
    if (pair.entering.empty()) continue;
    const Indices rest = pair.leaving < 0 ? model : without(model, {walker.term_at(pair.leaving)});
    start_from(model, joined(rest, pair.entering), finder);
  }
}

void follow_dependencies(const Reduction& reduction, ModeFinder& finder, Monitor& monitor) {
  if (reduction.independent) return;
  const Indices best = finder.modes()[0].terms;
  const ModelSpace& space = finder.space();
  Indices others = without(space.root().open, best);
  // With as many columns as rows, everything is dependent.
  const int room = static_cast<int>(reduction.most_independent) - 1 - space.count_columns(best);
  if (needs_working_sets(space) || space.count_columns(others) > room) {
    Vector promise = finder.first_scan().promise;
    for (const ScoredModel& mode : finder.modes()) {
      if (mode.score() < finder.modes()[0].score() - kModeDepth) break;
      for (const int term : mode.terms) promise[term] = kInfinity;
    }
    others =
        sorted(highest(others, promise, std::clamp(room / 2, 0, kMostPartners + length(best))));
  }
  int starts = 0;
  for (const Indices& set : reduction.dependent_terms(joined(best, others), monitor)) {
    const Indices from = mode_with_most_of(set, finder);
    const Indices missing = without(set, from);
    const Indices held = without(without(set, missing), space.root().in);
    if (length(missing) > length(held) + 2) continue;
    finder.include(space.with_ancestors(joined(set, from)));
    for (const int leaving : held) {
      if (++starts > kMostEquivalents || monitor.should_stop()) return;
      Walker& walker = finder.walker_at(from);
      walker.walk_to(without(joined(from, missing), {leaving}));
      finder.climb_to_mode(walker, walker.holds(leaving) ? Indices() : Indices{leaving});
    }
  }
}

void do_without_best(ModeFinder& finder, Monitor& monitor) {
  const Indices best = finder.modes()[0].terms;
  const ModelSpace& space = finder.space();
  if (needs_working_sets(space))
    finder.include(
        highest(space.root().open, finder.first_scan().promise, most_rivals(best) + length(best)));
  Walker& walker = finder.walker_at(space.root().in);
  step_forward(walker, best, monitor);
  finder.climb_to_mode(walker, best);
}

std::optional<Indices> overfit(ModeFinder& finder, Monitor& monitor) {
  const Indices best = finder.modes()[0].terms;
  const ModelSpace& space = finder.space();
  const int most = std::min({length(best) + kExtraTerms, space.size_cap() / 2, space.terms() / 2});
  if (most <= length(best)) return std::nullopt;
  Walker& walker = finder.walker_among_all(best);
  for (int size = length(best); size < most && add_best_term(walker, {}); ++size)
    monitor.throw_if_cancelled();
  const Indices terms = walker.terms();
  finder.include(terms);
  finder.climb_to_mode(finder.walker_at(terms));
  return space.log_prior(terms) > -kInfinity ? std::optional(terms) : std::nullopt;
}

}  // namespace bayesleaps
