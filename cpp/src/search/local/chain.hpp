#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/weights.hpp"
#include "search/local/crossings.hpp"

namespace bayesleaps {

// What the chains share. It is fixed while they run, so that each leaves the posterior invariant.
struct ChainPlan {
  // For each term: the chance that it joins a working set while it is out of the model, or empty
  // if all terms always do. A term that is in the model always joins.
  std::vector<double> chance;
  // Terms that are all but certain and have no rival. They are frozen for most ticks.
  Indices settled;
  // The terms of a jump have a chance of 1.
  std::vector<Jump> jumps;
  std::vector<std::pair<int, int>> gaps;
  // For each term, what is added to the log odds of estimates, or empty.
  std::vector<double> tilt;
  // Of making a swap that was drawn. Those that are not made still count in the estimates.
  double swap_chance = 1;
  Indices home;  // As in Walker::expand_at.
};

// A doubtful term flips about once in a unit of time.
inline constexpr double kTimeOfTick = 1;

// A chain keeps fewer draws than this. Half of the chains then have twice the listed models.
inline constexpr std::size_t kMostDraws = 1024;

// What a chain has seen since its warm-up.
struct ChainRecord {
  explicit ChainRecord(int terms = 0);
  // Keeps every second draw.
  void halve_draws();

  double time = 0;
  std::int64_t ticks = 0;
  // For each term, each kernels::StepSum.
  std::array<std::vector<double>, kernels::kStepSums> sums;
  // For each term, the time that its sums stand for. In a working set its odds are boosted, so its
  // time out of the model counts for more, and in the other sets it has none.
  std::vector<double> exposure;
  // For each number of terms: the time, and the expected flips from there of each kind.
  struct AtSize {
    double time = 0;
    double entries = 0;
    double exits = 0;
  };
  std::vector<AtSize> at_size;
  // The terms that changed places, in the first `ticks_of_swaps` ticks.
  std::vector<std::pair<int, int>> swaps;
  std::int64_t ticks_of_swaps = 0;
  // The first few terms whose flip was proposed, each with the error of its estimated log odds.
  std::vector<std::pair<int, double>> misses;
  // For each jump, the sum of its chances of acceptance.
  std::vector<double> crossings;
  // Every `stride`-th tick's model and log score.
  std::vector<std::pair<Indices, double>> draws;
  std::int64_t stride = 1;
};

// Between two ticks a chain flips terms for one unit of time, as a jump process. At each it hands
// every term's place to a rival or back, and may try a jump or cross a gap. Its whole state is
// here, so any thread can continue it.
struct Chain {
  // Runs for so many ticks, or until the monitor stops it.
  void advance(const ChainPlan& plan, int tick_count, Walker& walker, Monitor& monitor);

  Indices model;
  Random random;
  std::int64_t steps = 0;
  ChainRecord record;
};

// For a walker whose ratios are estimates: sets the tilts and the chance of a swap.
void tune_proposals(const std::vector<Chain>& chains, ChainPlan& plan);

template <class A>
void fields(A& archive, ChainPlan& plan) {
  archive(plan.chance, plan.settled, plan.jumps, plan.gaps, plan.tilt, plan.swap_chance, plan.home);
}
template <class A>
void fields(A& archive, Chain& chain) {
  ChainRecord& record = chain.record;
  archive(chain.model, chain.random, chain.steps, record.time, record.ticks, record.sums,
          record.exposure, record.at_size, record.swaps, record.ticks_of_swaps, record.misses,
          record.crossings, record.draws, record.stride);
}

}  // namespace bayesleaps
