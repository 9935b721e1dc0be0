#include "search/local/chain.hpp"

#include "kernels/weights.hpp"

namespace bayesleaps {
namespace {

// Enough to repay reading a new working set from the data.
constexpr int kTicksInOneSet = 512;
// Flips that the posterior does not ask for, in all terms together, for each unit of time.
// Other rates changed the error on the growth data little.
constexpr double kExploration = 0.25;
// A jump costs several steps, and more of them did not lower the error on the growth data.
constexpr double kJumpsPerTick = 0.2;

// The rows of a chain's workspace. The step kernel has three to itself.
enum WorkspaceRow : std::uint8_t { kPace, kBoost, kScratch, kSums = kScratch + 3 };

}  // namespace

void Chain::clear_sums(int terms) {
  time = 0;
  for (auto& sum : sums) sum.assign(terms, 0);
  size_ticks.clear();
  draws.clear();
  stride = 1;
  ticks = 0;
}

Indices Chain::choose_working_set(const ChainPlan& plan, const ModelSpace& space) {
  Indices terms = model;
  for (const int term : space.root().open) {
    if (plan.chance.empty() || random.uniform() < plan.chance[term]) terms.push_back(term);
  }
  return sorted(terms);
}

void Chain::record_tick(Walker& walker) {
  model = walker.terms();
  size_ticks.resize(std::max(size_ticks.size(), model.size() + 1));
  size_ticks[model.size()] += 1;
  if (++ticks % stride != 0) return;
  draws.emplace_back(model, walker.score() * kLog2);
  if (draws.size() == kMostDraws) halve_draws();
}

void Chain::halve_draws() {
  const std::size_t half = draws.size() / 2;
  for (std::size_t i = 0; i < half; ++i) draws[i] = std::move(draws[(2 * i) + 1]);
  draws.resize(half);
  stride *= 2;
}

// Flipping a fixed set is its own inverse, so the Metropolis rule needs only the scores.
void Chain::try_jump(const Indices& terms, Walker& walker) {
  const double needed = walker.score() - (random.exponential() / kLog2);
  walker.save();
  if (!walker.flip_all(terms) || walker.score() < needed) walker.restore();
}

void Chain::advance(const ChainPlan& plan, int tick_count, Walker& walker, Monitor& monitor) {
  const int rounds = plan.chance.empty() ? 1 : (tick_count + kTicksInOneSet - 1) / kTicksInOneSet;
  for (int round = 0; round < rounds && (ticks == 0 || !monitor.should_stop()); ++round) {
    advance_in_one_set(plan, tick_count / rounds, walker, monitor);
  }
}

// Given the working set, the posterior is the old one with each term's odds divided by its chance
// of being there. Drawing the set anew at a tick is a Gibbs step on the two together.
void Chain::advance_in_one_set(const ChainPlan& plan, int tick_count, Walker& walker,
                               Monitor& monitor) {
  const Indices terms = choose_working_set(plan, walker.space());
  if (terms != walker.selected() || walker.width() == 0) walker.select(terms);
  const int width = walker.width();
  Block rows(int{kSums} + kernels::kStepSums, width);
  double* pace = rows[kPace];
  double* boost = rows[kBoost];
  for (const int term : terms) {
    pace[walker.place_of(term)] = plan.pace[term];
    if (!plan.chance.empty()) boost[walker.place_of(term)] = -std::log2(plan.chance[term]);
  }
  kernels::Step step{};
  step.pace = pace;
  step.width = width;
  step.exploration = kExploration / width;
  step.event_rate = plan.tick_rate;
  step.scratch = rows[kScratch];
  step.time = &time;
  step.sums = rows[kSums];
  const auto take_step = kernels::table().take_step;
  const std::int64_t steps_between_polls = walker.steps_between_polls();
  try {
    walker.move_to(model);
    for (int tick = 0; tick < tick_count;) {
      if (++steps % steps_between_polls == 0 && monitor.should_stop()) break;
      double* log_ratios = walker.log_ratios();
      const double* is_in = walker.is_in();
      for (int place = 0; place < width && !plan.chance.empty(); ++place) {
        log_ratios[place] += boost[place] * (1 - (2 * is_in[place]));
      }
      step.log_ratios = log_ratios;
      step.is_in = is_in;
      step.uniform = random.uniform();
      const int place = take_step(step);
      if (place >= 0) {
        walker.flip(place);
        continue;
      }
      ++tick;
      if (!plan.jumps.empty() && random.uniform() < kJumpsPerTick)
        try_jump(plan.jumps[random.below(length(plan.jumps))], walker);
      record_tick(walker);
    }
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the steps so far still count.
  }
  for (int kind = 0; kind < kernels::kStepSums; ++kind) {
    for (const int term : terms) sums[kind][term] += rows[kSums + kind][walker.place_of(term)];
  }
}

}  // namespace bayesleaps
