#include "search/local/sampler.hpp"

#include "search/local/estimates.hpp"
#include "search/local/far_modes.hpp"
#include "search/local/sampled_models.hpp"
#include "search/local/set_planner.hpp"
#include "search/window.hpp"

namespace bayesleaps {
namespace {

// The spread between chains is the only measure of error, so there are enough for it to be steady.
constexpr int kChains = 16;
static_assert(kChains % 2 == 0 && kChains > 6, "half name the models, and errors need freedom");
// No error is trusted before the chains have run this many times their warm-up.
constexpr double kLeastRunOverWarmUp = 4;
// Rounds are at most this share of the run so far.
constexpr double kLongestRound = 0.25;
// The next check aims a little past the length that the error asks for. The limits on its growth
// keep checks few, and keep one noisy error from overshooting.
constexpr double kAimPast = 1.05;
constexpr double kLeastGrowth = 1.15;
constexpr double kMostGrowth = 2;
// Knocking out each term of the best mode is quadratic, so each start does only so many.
constexpr int kMostKnockOuts = 100;
// Far modes are looked for again from a better mode, so many times in all.
constexpr int kMostFarSearches = 3;
// With more, a brief run of the window's tree gets nowhere.
constexpr int kMostColumnsForTree = 64;
// Terms this probable are frozen, if there are so many that it saves more than it costs.
constexpr double kSettledInclusion = 0.9999;
constexpr int kLeastSettled = 4;
// The models agree with every inclusion probability above this share of tol.
constexpr double kMatchedShareOfTol = 0.2;
// Before this share of the time limit, a chain that ran out of its share gets another round.
constexpr double kNearlyOutOfTime = 0.97;
// With fewer crossings, the spread between chains says little of a mode's weight.
constexpr double kLeastCrossings = 30;

class Sampler {
 public:
  Sampler(const Engine& engine, const Runner& runner, std::uint64_t seed, Monitor& monitor)
      : engine_(engine),
        monitor_(monitor),
        runner_(runner),
        effort_(engine.sampling_effort()),
        copies_(engine),
        space_(copies_.merged()),
        walkers_(monitor, [&] { return engine.make_walker(space_, monitor); }),
        finder_(walkers_, monitor, seed),
        chains_(kChains) {
    for (int chain = 0; chain < kChains; ++chain) chains_[chain].random = Random(seed, chain + 1);
  }

  // Returns false if the prior allows no model.
  bool find_modes() {
    try {
      engine_.prepare_to_sample(monitor_);
      finder_.start();
      if (finder_.modes().empty()) return false;
      climb_from_many_starts();
      plan_.jumps = find_jumps(finder_, monitor_, mode_jumps_);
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
    for (int chain = 0; chain < kChains; ++chain)
      chains_[chain].model = modes[chain * near / kChains].terms;
    // One of each half. The first is among those that the set planner scans from.
    if (overfitted_) chains_[kChains / 2].model = chains_[(kChains / 2) + 1].model = *overfitted_;
    clear_records();
    plan_.home = best_mode();
    plan_.gaps = find_gaps(space_);
    if (needs_working_sets(space_))
      sets_.emplace(space_, best_mode(), finder_.last_scan()).set_chances(plan_);
    advance(effort_.warm_up_ticks);
    if (in_a_hurry()) return;
    try {
      if (sets_) sets_->scan(chains_, walkers_, monitor_);
    } catch (const Cancelled&) {
      return;
    }
    Findings so_far;
    estimate(so_far);
    for (const int term : space_.root().open) {
      if (so_far.inclusion[term] > kSettledInclusion) plan_.settled.push_back(term);
    }
    for (int index = 0; index < mode_jumps_; ++index)
      plan_.settled =
          without(plan_.settled, joined(plan_.jumps[index].one, plan_.jumps[index].other));
    if (length(plan_.settled) < kLeastSettled) plan_.settled.clear();
    // Errors this early tell little.
    adapt(so_far, kInfinity);
    clear_records();
  }

  Findings run(double tol) {
    Findings out;
    for (double done = 0, wanted = least_ticks();;) {
      // Short rounds keep the chains level, whenever they are stopped.
      const double ticks = std::min(wanted - done, std::max(least_ticks(), done * kLongestRound));
      advance(static_cast<int>(std::ceil(ticks)));
      done += ticks;
      const bool stopped = monitor_.should_stop() || (cut_short_.exchange(false) &&
                                                      monitor_.share_of_time() > kNearlyOutOfTime);
      if (done < wanted && !stopped) continue;
      const double error = estimate(out);
      monitor_.report(square(tol / error));
      const bool converged = error <= tol && has_run_enough();
      if (converged || stopped) {
        out.search = {"sample", converged ? "converged" : monitor_.stop_reason()};
        // Chains that short agree because they have not yet moved.
        if (error <= tol && !converged) {
          for (const int term : space_.root().open) out.inclusion_error[term] = kNotANumber;
        }
        break;
      }
      adapt(out, std::max(tol, error / 2));
      wanted = done * std::clamp(kAimPast * square(error / tol), kLeastGrowth, kMostGrowth);
    }
    for (const Chain& chain : chains_) out.search.nodes += chain.steps;
    out.search.models_scored =
        out.search.nodes *
        (sets_ ? std::llround(std::accumulate(plan_.chance.begin(), plan_.chance.end(), 0.0))
               : length(space_.root().open));
    copies_.share_inclusion(out);
    report_models(chains_, finder_.modes(), copies_,
                  {kMatchedShareOfTol * tol, engine_.reduction().regressors.rows()}, walkers_,
                  monitor_, out);
    return out;
  }

 private:
  bool in_a_hurry() {
    return cut_short_ || monitor_.cancelled() || monitor_.share_of_time() > hurry_;
  }

  void clear_records() {
    for (Chain& chain : chains_) chain.record = ChainRecord(space_.terms());
  }
  [[nodiscard]] double least_ticks() const { return kLeastRunOverWarmUp * effort_.warm_up_ticks; }
  [[nodiscard]] bool has_run_enough() const {
    return std::all_of(chains_.begin(), chains_.end(), [&](const Chain& chain) {
      return static_cast<double>(chain.record.ticks) >= least_ticks();
    });
  }

  // With about as many rows as columns, a large mode can hide from every climb.
  void follow_the_tree() {
    const ModelSpace& space = engine_.space();
    if (space.count_columns(space.root().open) > kMostColumnsForTree || effort_.tree_work == 0 ||
        !engine_.is_within_reach())
      return;
    const double least = finder_.modes()[0].score() - kModeDepth;
    std::vector<Indices> leads;
    for (const ScoredModel& model :
         best_of_each_size(engine_, least, monitor_, effort_.tree_work)) {
      for (int& term : leads.emplace_back(model.terms)) term = copies_.first_of(term);
    }
    follow_leads(leads, finder_);
  }

  void look_for_far_modes() {
    const std::function<void()> searches[] = {
        [&] { follow_leads(engine_.leads(space_.root().open, best_mode(), monitor_), finder_); },
        [&] { follow_the_tree(); },
        [&] { follow_dependencies(engine_.reduction(), finder_, monitor_); },
        [&] { do_without_best(finder_, monitor_); },
        [&] {
          if (effort_.overfits) overfitted_ = overfit(finder_, monitor_);
        },
        [&] { try_pairs(Indices(best_mode()), effort_.paired_terms, finder_, monitor_); },
        // The best mode may be a poor imitation of a pair, which hides it.
        [&] { try_pairs(space_.root().in, effort_.paired_terms, finder_, monitor_); }};
    for (const auto& search : searches) {
      if (!in_a_hurry()) search();
      if (!in_a_hurry()) finder_.catch_up();
    }
  }

  void climb_from_many_starts() {
    double searched_from = -kInfinity;
    int far_searches = 0;
    for (int starts = 0; starts <= effort_.random_starts && !in_a_hurry(); ++starts) {
      while (finder_.modes()[0].score() > searched_from + kModeDepth &&
             far_searches++ < kMostFarSearches) {
        searched_from = finder_.modes()[0].score();
        look_for_far_modes();
      }
      for (int i = 0; i < kMostKnockOuts && finder_.untried_terms() > 0 && !in_a_hurry(); ++i)
        finder_.restart();
      if (starts < effort_.random_starts && !in_a_hurry()) finder_.restart();
      if (!in_a_hurry()) finder_.catch_up();
    }
    // The later modes have other forms too.
    if (finder_.modes().size() > 1 && !in_a_hurry())
      follow_dependencies(engine_.reduction(), finder_, monitor_);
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

  // Every plan leaves the posterior invariant, so what the chains have summed so far stays.
  void adapt(const Findings& so_far, double tol) {
    if (!walkers_[0].is_exact()) tune_proposals(chains_, plan_);
    if (!sets_) return;
    sets_->note(so_far, tol);
    sets_->set_chances(plan_);
  }

  // A mode that was entered c times in t ticks has a weight of about c / t, and an error of the
  // root of that count, though chains that never went there agree perfectly.
  void allow_for_rare_crossings(Findings& out) const {
    for (int index = 0; index < mode_jumps_; ++index) {
      const Jump& jump = plan_.jumps[index];
      double crossings = 0;
      double tries = 0;
      for (const Chain& chain : chains_) {
        if (chain.record.ticks > 0) crossings += chain.record.crossings[index];
        tries += jump.chance * static_cast<double>(chain.record.ticks);
      }
      for (const int term : crossings < kLeastCrossings ? joined(jump.one, jump.other) : Indices())
        out.inclusion_error[term] =
            std::max(out.inclusion_error[term], std::sqrt(crossings) / tries);
    }
  }

  // Returns the largest standard error.
  double estimate(Findings& out) const {
    estimate_inclusion(chains_, plan_, space_, out);
    if (sets_) sets_->fill_in_unseen_terms(out);
    allow_for_rare_crossings(out);
    double largest = 0;
    for (const double error : out.inclusion_error)
      largest = std::isnan(error) ? kInfinity : std::max(largest, error);
    return largest;
  }

  const Engine& engine_;
  Monitor& monitor_;
  const Runner& runner_;
  Engine::Effort effort_;
  std::atomic<bool> cut_short_{false};
  // Half of the time that is left may go on getting ready.
  double hurry_ = (1 + monitor_.share_of_time()) / 2;
  Copies copies_;
  const ModelSpace& space_;
  Walkers walkers_;
  ModeFinder finder_;
  std::vector<Chain> chains_;
  ChainPlan plan_;
  int mode_jumps_ = 0;
  std::optional<Indices> overfitted_;
  std::optional<SetPlanner> sets_;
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
  const Copies copies(engine);
  const std::unique_ptr<Walker> walker = engine.make_walker(copies.merged(), monitor);
  try {
    engine.prepare_to_sample(monitor);
    for (Chain& chain : chains) chain.advance(plan, ticks, *walker, monitor);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the chains go back as they are.
  }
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
