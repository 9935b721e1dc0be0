// Half of the chains name the best models. The other half, being independent of that choice, tell
// what share of the posterior those hold, and stand for the rest. The chains' estimates of
// inclusion are far better than their draws, so the draws are then raked to agree with them.

#include "search/local/sampled_models.hpp"

#include <map>
#include <unordered_map>
#include <utility>

#include "search/listing.hpp"
#include "search/raking.hpp"

namespace bayesleaps {
namespace {

// The result needs a factor of every column that its models use. These are about 0.3 s, and well
// under the 0.2 s that Ctrl-C may take.
constexpr double kMostProducts = 3e9;
constexpr double kMostProductsAfterInterrupt = 5e8;
// A term this probable is kept at any cost.
constexpr double kEssentialInclusion = 0.01;
// So many terms are matched even if they are below the least inclusion.
constexpr int kAlwaysMatched = 64;
// A term is given models one move from the best mode, or else from a draw. Among very many terms,
// only those that few draws supply are.
constexpr int kLeastSuppliers = 8;
constexpr int kManyTerms = 256;
// Where nothing is missing, such a model still has this share of the term's probability for the
// raking to work on, but never enough to crowd the listed ones.
constexpr double kSpareShare = 0.1;
constexpr double kMostSpare = 2e-4;
constexpr double kLeastShareOfMove = 0.01;
// A wider gap than so many standard errors is more likely the fault of the draws.
constexpr double kMostErrorsGivenWay = 2.5;
// Neighbours of the best mode are named down to this log ratio to base 2, so that no leading one is
// missed.
constexpr double kNamedNeighbours = -5;
constexpr int kMostNamedNeighbours = 512;
// Enough to repay a working set.
constexpr int kRefinedAtOnce = 16;

Vector size_probabilities(const std::vector<Chain>& chains, int terms) {
  Vector sizes(terms + 1);
  for (const Chain& chain : chains) {
    for (int size = 0; size < length(chain.record.at_size); ++size)
      sizes[size] += chain.record.at_size[size].time;
    if (chain.record.time == 0) sizes[chain.model.size()] += kEpsilon;
  }
  const double total = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (double& share : sizes) share /= total;
  return sizes;
}

ScoredModel scored(const ModelSpace& space, Indices terms, double score) {
  const double log_prior = space.log_prior(terms);
  return {std::move(terms), score - log_prior, log_prior};
}

// Calls act(log ratio, place, other place or -1) for each flip and swap that gives a model.
template <class Act>
void for_each_neighbour(Walker& walker, Monitor& monitor, const Act& act) {
  const ModelSpace& space = walker.space();
  const int size = length(walker.terms());
  const double* flips = walker.log_ratios();
  for (int place = 0; place < walker.width(); ++place) {
    if (flips[place] > -kInfinity &&
        space.log_size(size + (walker.is_in()[place] == 0 ? 1 : -1)) > -kInfinity)
      act(flips[place], place, -1);
  }
  for_each_swap(walker, monitor, [&](const Walker::Swaps& swaps, int leaving) {
    for (int place = 0; place < walker.width(); ++place) {
      if (place != leaving && swaps.of_each[place] > -kInfinity)
        act(swaps.of_each[place], place, leaving);
    }
  });
}

struct Move {
  [[nodiscard]] Indices terms(const Walker& walker) const {
    return other < 0 ? Indices{walker.term_at(place)}
                     : sorted({walker.term_at(place), walker.term_at(other)});
  }

  double ratio = -kInfinity;
  int place = -1;
  int other = -1;
};

class Reporter {
 public:
  Reporter(Copies& copies, Walker& walker, Monitor& monitor, Findings& out)
      : copies_(copies), space_(copies.merged()), walker_(walker), monitor_(monitor), out_(out) {}

  // Chooses the terms that models may hold, from the most probable down, and those to match.
  void choose_terms(const std::vector<Chain>& chains, const Indices& best, Reach reach) {
    std::vector<char> is_drawn(space_.terms());
    for (const Chain& chain : chains) {
      for (const auto& [terms, score] : chain.record.draws) {
        for (const int term : terms) is_drawn[term] = 1;
      }
    }
    const Vector& inclusion = out_.inclusion;
    const Indices& open = copies_.original().root().open;
    double least = reach.least_inclusion;
    for (const int term : highest(open, inclusion, kAlwaysMatched))
      least = std::min(least, inclusion[term]);
    Indices ranked = open;
    erase_where(ranked, [&](int term) {
      return inclusion[term] < least && is_drawn[copies_.first_of(term)] == 0;
    });
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](int a, int b) { return inclusion[a] > inclusion[b]; });
    const double products = monitor_.interrupted() ? kMostProductsAfterInterrupt : kMostProducts;
    double room = std::max(std::sqrt(products / reach.rows), products / square(reach.rows));
    is_kept_.assign(space_.terms(), 1);
    for (const int term : ranked) {
      room -= space_.width(term);
      if (room < 0 && inclusion[term] < kEssentialInclusion) {
        is_kept_[term] = 0;
      } else if (inclusion[term] >= least && raking_slack(out_, term) > 0) {
        matched_.push_back(term);
      }
    }
    for (const int term : best) is_kept_[term] = 1;
    matched_ = sorted(matched_);
  }

  void name(const Indices& terms, double score) { named_.try_emplace(terms, score); }

  void name_neighbours(const Indices& best) {
    stand_at(best);
    std::vector<Indices> changes;
    for_each_neighbour(walker_, monitor_, [&](double ratio, int place, int other) {
      if (ratio > kNamedNeighbours && length(changes) < kMostNamedNeighbours)
        changes.push_back(Move{ratio, place, other}.terms(walker_));
    });
    // A ratio is less accurate than the score that a listed model needs.
    for (const Indices& change : changes) {
      monitor_.throw_if_cancelled();
      if (walker_.flip_all(change) && walker_.arrive() > -kInfinity)
        name(walker_.terms(), walker_.score() * kLog2);
      walker_.expand_at(best);
      if (!walker_.flip_all(differing_terms(walker_.terms(), best))) return;
    }
  }

  void name_draws(const std::vector<Chain>& chains) {
    for (int index = 0; index < length(chains); index += 2) {
      for (const auto& [terms, score] : chains[index].record.draws) name(terms, score);
    }
  }

  // Of the named models that can be listed.
  void refine_scores(const Indices& best, Walkers& walkers) {
    std::vector<std::pair<const Indices, double>*> ranked;
    for (auto& entry : named_) ranked.push_back(&entry);
    std::sort(ranked.begin(), ranked.end(), [](const auto* a, const auto* b) {
      return std::tie(b->second, a->first) < std::tie(a->second, b->first);
    });
    while (length(ranked) > kListedModels) {
      named_.erase(Indices(ranked.back()->first));
      ranked.pop_back();
    }
    const int parts = (length(ranked) + kRefinedAtOnce - 1) / kRefinedAtOnce;
    parallel_for(monitor_, parts, [&](int part, int worker) {
      const int end = std::min(length(ranked), (part + 1) * kRefinedAtOnce);
      Indices terms;
      for (int i = part * kRefinedAtOnce; i < end; ++i) terms = joined(terms, ranked[i]->first);
      Walker& walker = walkers[worker];
      walker.select(sorted(terms), Walker::Stay::kLong);
      walker.expand_at(best);
      for (int i = part * kRefinedAtOnce; i < end && !monitor_.cancelled(); ++i) {
        walker.move_to(ranked[i]->first);
        ranked[i]->second = walker.refined_score() * kLog2;
      }
    });
  }

  void list(const std::vector<Chain>& chains) {
    std::map<Indices, DrawnModel> drawn;
    for (int index = 1; index < length(chains); index += 2) {
      for (const auto& [terms, score] : chains[index].record.draws) {
        const ScoredModel model = copies_.next_version(scored(space_, terms, score));
        drawn.try_emplace(model.terms, DrawnModel{model, 0}).first->second.draws += 1;
      }
    }
    std::vector<ScoredModel> named;
    for (const auto& [terms, score] : named_) named.push_back(scored(space_, terms, score));
    std::vector<DrawnModel> sample;
    for (auto& [terms, entry] : drawn) sample.push_back(std::move(entry));
    named = copies_.all_versions(std::move(named), kListedModels);
    erase_where(named, [&](const ScoredModel& model) { return kept(model.terms) != model.terms; });
    list_models(std::move(named), std::move(sample), std::nullopt, out_);
    for (int index = out_.listed; index < length(out_.models); ++index) trim(out_.models[index]);
  }

  // Adds models for the terms that too few of the unlisted ones have in their rarer state.
  void supply_rare_states(const Indices& best, const std::vector<Chain>& chains) {
    const Vector implied = implied_inclusion(out_);
    Indices holders(space_.terms());
    for (int model = out_.listed; model < length(out_.models); ++model) {
      for (const int term : out_.models[model].terms) ++holders[term];
    }
    std::vector<Shortfall> shortfalls;
    for (const int term : matched_) {
      const double inclusion = out_.inclusion[term];
      const bool is_in = inclusion < 0.5;
      const double missing = is_in ? inclusion - implied[term] : implied[term] - inclusion;
      const int suppliers =
          is_in ? holders[term] : length(out_.models) - out_.listed - holders[term];
      const double spare = std::min(kMostSpare, kSpareShare * std::min(inclusion, 1 - inclusion));
      if (suppliers < kLeastSuppliers) {
        shortfalls.push_back({term, is_in, std::max(missing, spare)});
      } else if (length(matched_) < kManyTerms) {
        shortfalls.push_back({term, is_in, spare});
      }
    }
    supply_from(best, shortfalls);
    for (const Chain& chain : chains) supply_from(chain.model, shortfalls);
  }

  // What the raking leaves is mostly where the listed models' exact weights know better, so the
  // estimates give way. Copies keep their exact shares.
  void rake() const {
    bayesleaps::rake(matched_, out_);
    const Vector implied = implied_inclusion(out_);
    for (const int term : matched_) {
      const double gap = std::abs(implied[term] - out_.inclusion[term]);
      if (!copies_.has_copies(term) && gap < kMostErrorsGivenWay * out_.inclusion_error[term])
        out_.inclusion[term] = implied[term];
    }
  }

 private:
  struct Shortfall {
    int term;
    bool is_in;
    double weight;
  };

  [[nodiscard]] Indices kept(Indices terms) const {
    const auto is_lost = [&](int term) { return is_kept_[term] == 0; };
    erase_where(terms, [&](int term) {
      const Indices& needed = space_.graph().ancestors[term];
      return is_lost(term) || std::any_of(needed.begin(), needed.end(), is_lost);
    });
    return terms;
  }
  // A draw that has lost terms only stands in for others, and its evidence is not known.
  void trim(ScoredModel& model) const {
    Indices terms = kept(model.terms);
    if (terms != model.terms) model = {terms, -kInfinity, copies_.original().log_prior(terms)};
  }

  void stand_at(const Indices& model) {
    Indices terms = model;
    for (const int term : matched_) terms.push_back(copies_.first_of(term));
    walker_.select(space_.with_ancestors(terms), Walker::Stay::kBrief);
    walker_.move_to(model);
    walker_.arrive();
  }

  // Removes the shortfalls that it meets. A model may be a listed one again, since it stands for
  // others.
  void supply_from(const Indices& draw, std::vector<Shortfall>& shortfalls) {
    if (shortfalls.empty()) return;
    stand_at(draw);
    // A term can come in beside a rival or in its stead, and the raking may need either.
    std::vector<Move> flips(walker_.width());
    std::vector<Move> swaps(walker_.width());
    for_each_neighbour(walker_, monitor_, [&](double ratio, int place, int other) {
      std::vector<Move>& best = other < 0 ? flips : swaps;
      for (const int changed : {place, other}) {
        if (changed >= 0 && ratio > best[changed].ratio) best[changed] = {ratio, place, other};
      }
    });
    for (const Shortfall& one : std::exchange(shortfalls, {})) {
      const int place = walker_.place_of(copies_.first_of(one.term));
      const double top = std::max(flips[place].ratio, swaps[place].ratio);
      if ((walker_.is_in()[place] != 0) == one.is_in) {
        supply(one.term, draw, 0, one.weight);
      } else if (top == -kInfinity) {
        shortfalls.push_back(one);
      } else {
        for (const Move& move : {flips[place], swaps[place]}) {
          const double share = std::exp2(move.ratio - top);
          if (share > kLeastShareOfMove)
            supply(one.term, differing_terms(draw, move.terms(walker_)), move.ratio,
                   share * one.weight);
        }
      }
    }
  }

  // `ratio` is to the walker's model.
  void supply(int term, const Indices& terms, double ratio, double weight) {
    out_.models.push_back(
        copies_.next_version(scored(space_, terms, (walker_.score() + ratio) * kLog2), term));
    if (!walker_.is_exact()) out_.models.back().log_evidence = -kInfinity;
    trim(out_.models.back());
    out_.weights.push_back(weight);
  }

  Copies& copies_;
  const ModelSpace& space_;
  Walker& walker_;
  Monitor& monitor_;
  Findings& out_;
  std::vector<char> is_kept_;
  Indices matched_;
  std::unordered_map<Indices, double, TermsHash> named_;
};

// Work that improves the result, and that a stopped search does without.
template <class Work>
void unless_stopped(Monitor& monitor, const Work& work) {
  try {
    if (!monitor.cancelled()) work();
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): what it added so far stands.
  }
}

}  // namespace

void report_models(const std::vector<Chain>& chains, const std::vector<ScoredModel>& modes,
                   Copies& copies, Reach reach, Walkers& walkers, Monitor& monitor, Findings& out) {
  Walker& walker = walkers[0];
  out.size_probability = size_probabilities(chains, copies.merged().terms());
  walker.expand_at(modes[0].terms);
  Reporter reporter(copies, walker, monitor, out);
  reporter.choose_terms(chains, modes[0].terms, reach);
  for (const ScoredModel& mode : modes) {
    if (mode.score() > modes[0].score() - kModeDepth) reporter.name(mode.terms, mode.score());
  }
  unless_stopped(monitor, [&] { reporter.name_neighbours(modes[0].terms); });
  reporter.name_draws(chains);
  if (!walker.is_exact())
    unless_stopped(monitor, [&] { reporter.refine_scores(modes[0].terms, walkers); });
  reporter.list(chains);
  unless_stopped(monitor, [&] { reporter.supply_rare_states(modes[0].terms, chains); });
  reporter.rake();
}

}  // namespace bayesleaps
