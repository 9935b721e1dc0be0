#include "search/window/window.hpp"

#include <memory>

#include "bayesleaps/search.hpp"
#include "search/assemble.hpp"
#include "search/local/explorer.hpp"
#include "search/local/linear_walker.hpp"
#include "search/window/window_worker.hpp"
namespace bayesleaps {
namespace {

// With no backward side the tree visits every model, at about a nanosecond each.
constexpr double kMostUnboundedModels = 1e12;
// From here the first factor takes longer than the first local search, which a stopped search
// needs.
constexpr int kExploreFirstColumns = 200;

bool is_within_reach(const LinearTarget& target) {
  const ModelSpace& space = target.space;
  if (can_be_bounded(target, space.root())) return true;
  const int room = space.most_columns() - space.count_columns(space.root().in);
  const int columns = target.regressors.response();
  const bool fits = columns <= kMostForwardColumns && !target.ridge.active();
  // A few columns too many are branched away, and the bounds hold from there on.
  const bool nearly_bounded = columns <= 64 && columns < target.data.sample.freedom() + 16;
  return nearly_bounded ||
         space.count_models() <
             (fits || (room <= 1 && !target.ridge.active()) ? kMostUnboundedModels : 1e6);
}

// Returns whether the search finished. `on_poll` is called with each worker's number and work.
bool search_tree(const LinearTarget& target, KeptModels& kept, Monitor& monitor,
                 SearchReport& report, const std::function<void(int, std::int64_t)>& on_poll) {
  std::vector<std::unique_ptr<WindowWorker>> workers(monitor.threads());
  BranchQueue queue(monitor, [&](int index) {
    workers[index] = std::make_unique<WindowWorker>(target, kept, queue, monitor, [&, index] {
      const bool keep_going = queue.poll(index);
      if (keep_going) on_poll(index, workers[index]->work());
      return keep_going;
    });
    return [worker = workers[index].get()](Branch branch) { worker->search(std::move(branch)); };
  });
  const bool finished = queue.run({target.space.root()});
  for (const auto& worker : workers) {
    report.nodes += worker ? worker->nodes() : 0;
    report.models_scored += worker ? worker->models_scored() : 0;
  }
  return finished;
}

}  // namespace

std::optional<ScoredModel> find_best_model(const LinearTarget& target, Monitor& monitor,
                                           double most_nodes,
                                           const std::function<bool()>& keep_going) {
  WindowOptions options;
  options.ratio = 1;
  KeptModels kept(options, target.space.terms());
  Monitor alone(monitor.on_one_thread());
  SearchReport report;
  const bool finished =
      search_tree(target, kept, alone, report, [&](int /*worker*/, std::int64_t nodes) {
        if (static_cast<double>(nodes) > most_nodes || !keep_going()) alone.cancel();
      });
  const std::vector<ScoredModel> best = kept.ranked();
  return finished && !best.empty() ? std::optional(best[0]) : std::nullopt;
}

Posterior occam_window(const Problem& problem, const WindowOptions& options) {
  Monitor monitor(options);
  const LinearTarget target(problem.reduction(), options);
  KeptModels kept(options, target.space.terms());
  Explorer explorer([&] { return std::make_unique<LinearWalker>(target); }, kept, monitor);
  SearchReport report{"window", "out_of_reach"};
  bool finished = false;
  try {
    if (is_within_reach(target)) {
      if (target.regressors.response() >= kExploreFirstColumns) explorer.step();
      do {
        finished =
            search_tree(target, kept, monitor, report, [&](int worker, std::int64_t /*nodes*/) {
              if (worker == 0) explorer.take_turn();
            });
      } while (kept.recover_from_overflow() && finished);
    } else {
      do {
        explorer.run_to_end();
      } while (kept.recover_from_overflow());
    }
    // However soon the time ran out, there is something to return.
    if (!finished && kept.version() == 0) explorer.step();
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the models found so far stand.
  }
  Findings findings = findings_of_window(kept.window(), target.space, finished);
  if (finished || monitor.should_stop())
    report.stop_reason = finished ? "complete" : monitor.stop_reason();
  report.log_total = findings.search.log_total;
  findings.search = report;
  const Indices used = findings.used_terms();
  Posterior posterior = assemble(std::move(findings), target, options.evidence, used);
  posterior.search.seconds = monitor.seconds();
  return posterior;
}

}  // namespace bayesleaps
