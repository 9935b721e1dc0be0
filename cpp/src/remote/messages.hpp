#pragma once

// What passes between a search and its workers.

#include <cstdint>
#include <optional>
#include <vector>

#include "remote/archive.hpp"
#include "search/enumeration/unit.hpp"
#include "search/local/chain.hpp"

namespace bayesleaps {

// Raise it with any change to a message, so that mixed versions refuse each other.
inline constexpr int kProtocol = 2;

enum class TaskKind : std::uint8_t { kWindow, kEnumeration, kChain };

struct JobMessage {
  Reduction reduction;
  RowMatrix columns;  // The regressors, the response last.
  Evidence evidence;
  ModelPrior model_prior;
  std::optional<int> max_size;
};

struct WindowTask {
  double ratio = 0;
  std::optional<std::int64_t> nbest;
  // No model with a lower score is of use.
  double floor = 0;
  std::vector<Branch> branches;
};

struct WindowResult {
  std::vector<ScoredModel> models;
  std::vector<Branch> rest;
  std::int64_t nodes = 0;
  std::int64_t models_scored = 0;
};

struct ChainTask {
  ChainPlan plan;
  Chain chain;
  int ticks = 0;
  std::optional<double> time_limit;
};

template <class A>
void fields(A& archive, JobMessage& job) {
  Reduction& data = job.reduction;
  TermGraph& graph = data.graph;
  archive(graph.all_terms, graph.optional, graph.columns, graph.ancestors, graph.descendants,
          graph.has_heredity);
  archive(data.regressors.position, data.regressors.first, data.regressors.forced_part,
          data.regressors.has_intercept);
  archive(data.sample, data.magnitudes, data.independent, data.independent_columns, data.least_rss,
          job.columns, job.max_size);
  archive(job.evidence.name, job.evidence.parameters, job.model_prior.name,
          job.model_prior.parameters);
}
template <class A>
void fields(A& archive, Branch& branch) {
  archive(branch.in, branch.open, branch.most_columns);
}
template <class A>
void fields(A& archive, ScoredModel& model) {
  archive(model.terms, model.log_evidence, model.log_prior);
}
template <class A>
void fields(A& archive, WindowTask& task) {
  archive(task.ratio, task.nbest, task.floor, task.branches);
}
template <class A>
void fields(A& archive, WindowResult& result) {
  archive(result.models, result.rest, result.nodes, result.models_scored);
}
template <class A>
void fields(A& archive, Shortlist& list) {
  archive(list.capacity, list.bar, list.entries);
}
template <class A>
void fields(A& archive, Tally& tally) {
  archive(tally.weight, tally.skipped, tally.inclusion, tally.size, tally.first, tally.second,
          tally.noise, tally.best, tally.draws, tally.nodes, tally.models, tally.work);
}
template <class A>
void fields(A& archive, EnumerationUnit& unit) {
  archive(unit.branches, unit.budget, unit.tally);
  archive(unit.pass.reference, unit.pass.threshold, unit.pass.least_total, unit.pass.seed,
          unit.pass.centre);
}
template <class A>
void fields(A& archive, Chain& chain) {
  archive(chain.model, chain.random, chain.time, chain.sums, chain.size_ticks, chain.draws,
          chain.stride, chain.ticks, chain.steps);
}
template <class A>
void fields(A& archive, ChainTask& task) {
  archive(task.plan.chance, task.plan.pace, task.plan.jumps, task.plan.tick_rate, task.chain,
          task.ticks, task.time_limit);
}

}  // namespace bayesleaps
