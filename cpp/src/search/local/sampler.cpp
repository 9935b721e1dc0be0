#include "search/local/sampler.hpp"

#include <map>
#include <set>

#include "search/listing.hpp"
#include "search/local/chain.hpp"
#include "search/local/estimates.hpp"
#include "search/local/mode_finder.hpp"

namespace bayesleaps {
namespace {

// The spread between chains is the only measure of error, so there are enough for it to be steady.
constexpr int kChains = 16;
static_assert(kChains % 2 == 0 && kChains > 4, "half name the models, and errors need freedom");
// A term joins every working set once its inclusion probability seems above 1 / kBoost.
constexpr double kBoost = 300;
// Besides a few for each term of the best mode, a working set has about so many terms of interest,
// and so many picked blindly.
constexpr double kInterestingTerms = 64;
constexpr double kBlindTerms = 24;
// It grows with the summed variance of inclusion, or a diffuse posterior would wait on new sets.
constexpr double kTermsForDoubt = 20;
constexpr int kInterestForEachTerm = 3;
// The boost falls by this factor until the set fits, and old interest by this at each adaptation.
constexpr double kBoostStep = 0.8;
constexpr double kInterestKept = 0.25;
// Scans from different chains, whose mean is a fair estimate for a rare term.
constexpr int kScans = 4;
// A tick copies the model, so several flips come between two.
constexpr double kExitsPerTick = 8;
// A term's pace is this times its probability of being out, from the least up to 1. It never stops,
// since its exits let a twin in.
constexpr double kPaceForDoubt = 4;
constexpr double kLeastPace = 0.5;
// No error is trusted before the chains have run this many times their warm-up.
constexpr double kLeastRunOverWarmUp = 4;
// Rounds are at most this share of the run so far.
constexpr double kLongestRound = 0.125;
// The next check aims a little past the length that the error asks for. The limits on its growth
// keep checks few, and keep one noisy error from overshooting.
constexpr double kAimPast = 1.05;
constexpr double kLeastGrowth = 1.1;
constexpr double kMostGrowth = 2;
// Knocking out each term of the best mode is quadratic, so each start does only so many.
constexpr int kMostKnockOuts = 100;
// Jumps lead from each of the best few modes to every other, which keeps their number linear.
constexpr int kHubModes = 4;
// Terms that join fewer working sets than this are too rarely seen to estimate from the chains.
constexpr double kRareChance = 0.02;
// Above this, a fifth of the default tol, the chains' own estimate stands all the same.
constexpr double kRareInclusion = 1e-3;
// The result needs a factor of every column that its models use. So many take well under the 0.2 s
// that Ctrl-C may, for some thousands of rows.
constexpr int kMostColumnsAfterInterrupt = 400;

double probability(double log2_odds) { return 1 / (1 + std::exp2(-log2_odds)); }

class Sampler {
 public:
  Sampler(const Engine& engine, const Runner& runner, std::uint64_t seed, Monitor& monitor)
      : monitor_(monitor),
        runner_(runner),
        effort_(engine.sampling_effort()),
        walkers_(monitor, [&] { return engine.make_walker(monitor); }),
        space_(walkers_[0].space()),
        finder_(walkers_, monitor, seed),
        chains_(kChains) {
    for (int chain = 0; chain < kChains; ++chain) {
      chains_[chain].random = Random(seed, chain + 1);
      chains_[chain].clear_sums(space_.terms());
    }
  }

  // Returns false if the prior allows no model.
  bool find_modes() {
    try {
      climb_from_many_starts();
    } catch (const Cancelled&) {
      finder_.settle();
    }
    return !finder_.modes().empty();
  }
  [[nodiscard]] const Indices& best_mode() const { return finder_.modes()[0].terms; }

  // Burns the chains in from different modes, and tunes the plan on what they see.
  void warm_up() {
    const std::vector<ScoredModel>& modes = finder_.modes();
    int near = 0;
    while (near < length(modes) && modes[near].score() > modes[0].score() - kModeDepth) ++near;
    choose_jumps(near);
    for (int chain = 0; chain < kChains; ++chain)
      chains_[chain].model = modes[chain * near / kChains].terms;
    plan_.pace.assign(space_.terms(), 1);
    plan_.tick_rate = (length(best_mode()) + 2) / kExitsPerTick;
    if (monitor_.cancelled()) return;
    if (needs_working_sets(space_)) {
      interest_.resize(space_.terms());
      note_interest(finder_.last_scan());
      set_chances();
    }
    for (int stage = 0; stage < (plan_.chance.empty() ? 1 : 2); ++stage) {
      advance(effort_.warm_up_ticks);
      if (in_a_hurry()) return;
      try {
        adapt();
      } catch (const Cancelled&) {
        return;
      }
      for (Chain& chain : chains_) chain.clear_sums(space_.terms());
    }
  }

  Findings run(double tol) {
    Findings out;
    for (double done = 0, wanted = least_ticks();;) {
      // Short rounds keep the chains level, whenever they are stopped.
      const double ticks = std::min(wanted - done, std::max(least_ticks(), done * kLongestRound));
      advance(static_cast<int>(std::ceil(ticks)));
      done += ticks;
      const bool stopped = cut_short_ || monitor_.should_stop();
      if (done < wanted && !stopped) continue;
      const double error = estimate(out);
      monitor_.report(square(tol / error));
      if (error <= tol || stopped) {
        const bool converged = error <= tol && (!stopped || has_run_enough());
        out.search = {"sample", converged ? "converged" : monitor_.stop_reason()};
        // Chains that short agree because they have not yet moved.
        if (error <= tol && !converged) {
          for (const int term : space_.root().open) out.inclusion_error[term] = kNotANumber;
        }
        break;
      }
      wanted = done * std::clamp(kAimPast * square(error / tol), kLeastGrowth, kMostGrowth);
    }
    for (const Chain& chain : chains_) out.search.nodes += chain.steps;
    out.search.models_scored =
        out.search.nodes *
        (plan_.chance.empty()
             ? length(space_.root().open)
             : std::llround(std::accumulate(plan_.chance.begin(), plan_.chance.end(), 0.0)));
    if (monitor_.interrupted()) thin_draws();
    report_models(out);
    return out;
  }

 private:
  bool in_a_hurry() {
    return cut_short_ || monitor_.cancelled() || monitor_.share_of_time() > hurry_;
  }

  [[nodiscard]] double least_ticks() const { return kLeastRunOverWarmUp * effort_.warm_up_ticks; }
  [[nodiscard]] bool has_run_enough() const {
    return std::all_of(chains_.begin(), chains_.end(), [&](const Chain& chain) {
      return static_cast<double>(chain.ticks) >= least_ticks();
    });
  }

  void climb_from_many_starts() {
    finder_.start();
    if (!in_a_hurry()) lead_terms_ = finder_.follow_leads();
    for (int starts = 0; starts < effort_.random_starts && !in_a_hurry(); ++starts) {
      const Indices best = finder_.modes().empty() ? Indices() : finder_.modes()[0].terms;
      for (int i = 0; i < kMostKnockOuts && finder_.untried_terms() > 0 && !in_a_hurry(); ++i)
        finder_.restart();
      finder_.restart();
      if (!finder_.modes().empty() && finder_.modes()[0].terms != best)
        finder_.widen(finder_.modes()[0].terms);
    }
  }

  void advance(int ticks) {
    const auto advance_one = [&](int chain, int worker) {
      // Each chain has a share of the time that is left, so that the last is not left with none.
      RunOptions run = monitor_.on_one_thread();
      const int turns_left = 1 + ((kChains - 1 - chain) / monitor_.threads_to_run());
      if (run.time_limit) *run.time_limit /= turns_left;
      Monitor share(run);
      chains_[chain].advance(plan_, ticks, walkers_[worker], share);
      if (share.should_stop()) cut_short_ = true;
    };
    runner_.run_all(chains_, advance_one, monitor_, TaskKind::kChains, kChains, plan_, ticks,
                    monitor_.on_one_thread().time_limit);
  }

  void choose_jumps(int modes) {
    std::set<Indices> jumps;
    for (int a = 0; a < std::min(modes, kHubModes); ++a) {
      for (int b = a + 1; b < modes; ++b) {
        const Indices& from = finder_.modes()[a].terms;
        const Indices& to = finder_.modes()[b].terms;
        Indices differing;
        std::set_symmetric_difference(from.begin(), from.end(), to.begin(), to.end(),
                                      std::back_inserter(differing));
        if (length(differing) > (a == 0 ? 1 : 2)) jumps.insert(differing);
      }
    }
    // An interaction may pay where its parents alone do not.
    for (const int term : space_.root().open) {
      const Indices parents = without(space_.graph().ancestors[term], space_.root().in);
      if (!parents.empty()) jumps.insert(sorted(joined(parents, {term})));
      for (const int parent : parents) jumps.insert(sorted({parent, term}));
    }
    plan_.jumps.assign(jumps.begin(), jumps.end());
  }

  // A term that could stand in for another has low odds beside it, and may still be probable.
  void note_interest(const Scan& scan) {
    for (const int term : space_.root().open)
      interest_[term] = std::max(interest_[term], probability(scan.promise[term]) / 2);
  }

  void set_chances() {
    const auto size_at = [&](double boost) {
      double size = 0;
      for (const int term : space_.root().open) size += std::min(1.0, boost * interest_[term]);
      return size;
    };
    double room = kInterestingTerms + (kInterestForEachTerm * length(best_mode()));
    for (const double interest : interest_) room += kTermsForDoubt * interest * (1 - interest);
    double boost = kBoost;
    while (boost > 1 && size_at(boost) > room) boost *= kBoostStep;
    const double floor = kBlindTerms / length(space_.root().open);
    plan_.chance.assign(space_.terms(), 1);
    for (const int term : space_.root().open)
      plan_.chance[term] = std::min(1.0, floor + (boost * interest_[term]));
    for (const int term : lead_terms_) plan_.chance[term] = 1;
    for (const Indices& jump : plan_.jumps) {
      for (const int term : jump) plan_.chance[term] = 1;
    }
  }

  void adapt() {
    Findings so_far;
    scanned_.clear();
    estimate(so_far);
    double flips = 1;
    for (const int term : space_.root().open) {
      const double inclusion = so_far.inclusion[term];
      // A term that is all but certain leaves only to come straight back.
      plan_.pace[term] = std::clamp(kPaceForDoubt * (1 - inclusion), kLeastPace, 1.0);
      flips += plan_.pace[term] * inclusion;
    }
    plan_.tick_rate = flips / kExitsPerTick;
    if (plan_.chance.empty()) return;
    std::vector<double> seen(space_.terms());
    for (int term = 0; term < space_.terms(); ++term)
      interest_[term] = std::max(interest_[term] * kInterestKept, so_far.inclusion[term]);
    for (int i = 0; i < kScans; ++i) {
      if (in_a_hurry()) return;
      const Scan scan = scan_terms(chains_[scans_++ % kChains].model, walkers_, monitor_);
      for (int term = 0; term < space_.terms(); ++term)
        seen[term] += probability(scan.odds[term]) / kScans;
      note_interest(scan);
    }
    scanned_ = std::move(seen);
    set_chances();
  }

  // Returns the largest standard error.
  double estimate(Findings& out) const {
    estimate_inclusion(chains_, space_, out);
    double largest = 0;
    for (const int term : space_.root().open) {
      double& error = out.inclusion_error[term];
      if (!scanned_.empty() && plan_.chance[term] < kRareChance &&
          out.inclusion[term] < kRareInclusion) {
        out.inclusion[term] = scanned_[term];
        error = std::max(error, scanned_[term]);
      }
      largest = std::isnan(error) ? kInfinity : std::max(largest, error);
    }
    return largest;
  }

  void thin_draws() {
    for (bool can_thin = true; can_thin;) {
      std::vector<bool> used(space_.terms());
      int columns = 0;
      for (const Chain& chain : chains_) {
        for (const auto& [terms, score] : chain.draws) {
          for (const int term : terms) {
            columns += used[term] ? 0 : space_.width(term);
            used[term] = true;
          }
        }
      }
      if (columns <= kMostColumnsAfterInterrupt) return;
      can_thin = false;
      for (Chain& chain : chains_) {
        if (chain.draws.size() > 1) chain.halve_draws();
        can_thin = can_thin || chain.draws.size() > 1;
      }
    }
  }

  // Half the chains name the best models. The other half, being independent of that choice, tell
  // what share of the posterior those hold, and stand for the rest.
  void report_models(Findings& out) const {
    const auto scored = [&](const Indices& terms, double score) {
      return ScoredModel{terms, score - space_.log_prior(terms), space_.log_prior(terms)};
    };
    std::unordered_map<Indices, double, TermsHash> named;
    std::map<Indices, std::pair<double, double>> drawn;
    out.size_probability.assign(space_.terms() + 1, 0);
    double ticks = 0;
    for (const ScoredModel& mode : finder_.modes()) named.emplace(mode.terms, mode.score());
    for (int index = 0; index < kChains; ++index) {
      const Chain& chain = chains_[index];
      for (const auto& [terms, score] : chain.draws) {
        if (index % 2 == 0) {
          named.emplace(terms, score);
        } else {
          drawn.try_emplace(terms, score, 0).first->second.second += 1;
        }
      }
      for (int size = 0; size < length(chain.size_ticks); ++size)
        out.size_probability[size] += chain.size_ticks[size];
      ticks += static_cast<double>(chain.ticks);
    }
    if (ticks == 0) out.size_probability[best_mode().size()] = ticks = 1;
    for (double& share : out.size_probability) share /= ticks;

    std::vector<ScoredModel> listed;
    for (const auto& [terms, score] : named) listed.push_back(scored(terms, score));
    std::vector<DrawnModel> sampled;
    for (const auto& [terms, entry] : drawn)
      sampled.push_back({scored(terms, entry.first), entry.second});
    list_models(std::move(listed), std::move(sampled), std::nullopt, out);
  }

  Monitor& monitor_;
  const Runner& runner_;
  Engine::Effort effort_;
  std::atomic<bool> cut_short_{false};
  // Half of the time that is left may go on getting ready.
  double hurry_ = (1 + monitor_.share_of_time()) / 2;
  Walkers walkers_;
  const ModelSpace& space_;
  ModeFinder finder_;
  std::vector<Chain> chains_;
  ChainPlan plan_;
  Indices lead_terms_;
  // For each term, a generous guess at its inclusion probability, and a fair one from scans.
  std::vector<double> interest_;
  std::vector<double> scanned_;
  int scans_ = 0;
};

}  // namespace

std::string serve_chains(const Engine& engine, const std::string& task) {
  TaskKind kind{};
  std::vector<Chain> chains;
  ChainPlan plan;
  int ticks = 0;
  std::optional<double> time_limit;
  from_bytes(task, kind, chains, plan, ticks, time_limit);
  Monitor monitor({1, time_limit, {}}, kGraceSeconds);
  const std::unique_ptr<Walker> walker = engine.make_walker(monitor);
  for (Chain& chain : chains) chain.advance(plan, ticks, *walker, monitor);
  return to_bytes(chains);
}

Findings sample(const Engine& engine, const Runner& runner, double tol, std::uint64_t seed,
                Monitor& monitor) {
  Sampler sampler(engine, runner, seed, monitor);
  if (!sampler.find_modes()) {
    Findings nothing;
    if (monitor.should_stop()) nothing.search.stop_reason = monitor.stop_reason();
    return nothing;
  }
  engine.check_best(sampler.best_mode());
  sampler.warm_up();
  return sampler.run(tol);
}

}  // namespace bayesleaps
