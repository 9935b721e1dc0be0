#include "search/window/window.hpp"

#include <memory>

#include "bayesleaps/search.hpp"
#include "remote/remote.hpp"
#include "search/assemble.hpp"
#include "search/local/explorer.hpp"
#include "search/window/strict.hpp"

namespace bayesleaps {
namespace {

// The best models that a stopped search returns: as many as it can sort and copy in the time that
// is promised.
constexpr std::size_t kMostAfterInterrupt = 20'000;
constexpr std::size_t kMostAfterTimeLimit = 500'000;

}  // namespace

bool search_tree(const WorkerFactory& make_worker, const Branch& root, Monitor& monitor,
                 SearchReport& report, const std::function<void(int, std::int64_t)>& on_poll) {
  std::vector<std::unique_ptr<TreeWorker>> workers(monitor.threads());
  BranchQueue queue(monitor, [&](int index) {
    workers[index] = make_worker(queue, [&, index] {
      const bool keep_going = queue.poll(index);
      if (keep_going) on_poll(index, workers[index]->work());
      return keep_going;
    });
    return [worker = workers[index].get()](Branch branch) { worker->search(std::move(branch)); };
  });
  const bool finished = queue.run({root});
  for (const auto& worker : workers) {
    report.nodes += worker ? worker->nodes() : 0;
    report.models_scored += worker ? worker->models_scored() : 0;
  }
  return finished;
}

Posterior occam_window(const Problem& problem, const WindowOptions& options) {
  Monitor monitor(options, kGraceSeconds);
  const auto engine = make_engine(problem, options);
  KeptModels kept(options, engine->space().terms());
  Explorer explorer([&] { return engine->make_walker(monitor); }, kept, monitor);
  const auto make_worker = [&](BranchQueue& queue, std::function<bool()> keep_going) {
    return engine->make_worker(kept, queue, monitor, std::move(keep_going));
  };
  const std::int64_t head_start = engine->head_start();
  const auto explore = [&](int worker, std::int64_t work) {
    if (worker == 0 && work >= head_start) explorer.take_turn();
  };
  SearchReport report{"window", "out_of_reach"};
  bool finished = false;
  try {
    if (engine->is_within_reach()) {
      if (head_start < 0) explorer.step();
      do {
        const Branch& root = engine->space().root();
        finished = engine->remote() == nullptr
                       ? search_tree(make_worker, root, monitor, report, explore)
                       : engine->remote()->search_window(options, root, kept, monitor, report,
                                                         [&] { explore(0, report.nodes); });
      } while (kept.recover_from_overflow() && finished);
    } else {
      do {
        explorer.run_to_end();
      } while (kept.recover_from_overflow());
    }
    // However soon the time ran out, there is something to return.
    if (!finished && kept.version() == 0) explorer.step();
  } catch (const Cancelled&) {
    finished = false;
  }
  if (!finished && kept.version() == 0 && monitor.cancelled()) explorer.offer_any_model();
  std::vector<ScoredModel> window =
      finished
          ? kept.window()
          : kept.best_of_window(monitor.interrupted() ? kMostAfterInterrupt : kMostAfterTimeLimit);
  if (options.strict && !drop_beaten_by_submodels(window, monitor)) finished = false;
  Findings findings = findings_of_window(std::move(window), engine->space(), finished);
  if (finished || monitor.should_stop())
    report.stop_reason = finished ? "complete" : monitor.stop_reason();
  report.log_total = findings.search.log_total;
  findings.search = std::move(report);
  const Indices used = findings.used_terms();
  Posterior posterior = assemble(std::move(findings), *engine, used);
  posterior.search.seconds = monitor.seconds();
  return posterior;
}

}  // namespace bayesleaps
