#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "kernels/weights.hpp"
#include "search/local/walker.hpp"
#include "support/monitor.hpp"
#include "support/random.hpp"

namespace bayesleaps {

// What the chains share. It is fixed while they run, so that each leaves the posterior invariant.
struct ChainPlan {
  // For each term: the chance that it joins a working set while it is out of the model, or empty
  // if all terms always do. A term that is in the model always joins.
  std::vector<double> chance;
  // For each term, how eagerly it is flipped.
  std::vector<double> pace;
  // Sets of terms that are now and then flipped together, to cross between modes. Their chance
  // is 1.
  std::vector<Indices> jumps;
  // The rate of "ticks", at which the state is a draw from the posterior.
  double tick_rate = 1;
};

// A chain keeps fewer draws than this. Half of the chains then have twice the listed models.
inline constexpr std::size_t kMostDraws = 1024;

// Weighted tempered Gibbs sampling (Zanella and Roberts 2019) as a jump process. Its whole state is
// here, so any thread can continue it.
struct Chain {
  Indices model;
  Random random;

  double time = 0;
  // For each term, time integrals of each kernels::StepSum.
  std::array<std::vector<double>, kernels::kStepSums> sums;
  std::vector<double> size_ticks;
  // Every `stride`-th tick's model and log score.
  std::vector<std::pair<Indices, double>> draws;
  std::int64_t stride = 1;
  std::int64_t ticks = 0;
  std::int64_t steps = 0;

  void clear_sums(int terms);
  // Keeps every second draw.
  void halve_draws();
  // Runs for so many ticks, or until the monitor stops it.
  void advance(const ChainPlan& plan, int tick_count, Walker& walker, Monitor& monitor);

 private:
  void advance_in_one_set(const ChainPlan& plan, int tick_count, Walker& walker, Monitor& monitor);
  Indices choose_working_set(const ChainPlan& plan, const ModelSpace& space);
  void record_tick(Walker& walker);
  void try_jump(const Indices& terms, Walker& walker);
};

template <class A>
void fields(A& archive, ChainPlan& plan) {
  archive(plan.chance, plan.pace, plan.jumps, plan.tick_rate);
}
template <class A>
void fields(A& archive, Chain& chain) {
  archive(chain.model, chain.random, chain.time, chain.sums, chain.size_ticks, chain.draws,
          chain.stride, chain.ticks, chain.steps);
}

}  // namespace bayesleaps
