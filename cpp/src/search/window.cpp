#include <cstdio>
#include <memory>

#include "bayesleaps/search.hpp"
#include "search/assemble.hpp"
#include "search/window_worker.hpp"
extern "C" {
double tune[32] = {0.2, 8, 3, 0.9, 1, 6, 0.5, 0.1, 1, 0.3, 5, 3, 0.4, 3, 12, 0.3, 0.1, 3};
}

namespace bayesleaps {

Posterior occam_window(const Problem& problem, const WindowOptions& options) {
  if (const char* t = getenv("TUNE")) {
    int i, n;
    double v;
    while (sscanf(t, "%d=%lf%n", &i, &v, &n) == 2) {
      tune[i] = v;
      t += n;
    }
  }
  tune[30] = tune[31] = 0;
  Monitor monitor(options);
  const LinearTarget target(problem.reduction(), options);
  KeptModels kept(options, target.space.terms());
  SearchReport report{"window", "complete"};
  bool complete = false;
  do {
    std::vector<std::unique_ptr<WindowWorker>> workers(monitor.threads());
    BranchQueue queue(monitor, [&](int index) {
      workers[index] = std::make_unique<WindowWorker>(target, kept, queue, monitor,
                                                      [&, index] { return queue.poll(index); });
      return [worker = workers[index].get()](Branch branch) { worker->search(std::move(branch)); };
    });
    complete = queue.run({target.space.root()});
    for (const auto& worker : workers) {
      report.nodes += worker ? worker->nodes() : 0;
      report.models_scored += worker ? worker->models_scored() : 0;
    }
  } while (kept.recover_from_overflow() && complete);
  if (getenv("TV"))
    printf("[diag %.1f ms bound %.1f ms] ", tune[30] / 3.5e6, tune[31] / 3.5e6), fflush(stdout);
  Findings findings = findings_of_window(kept.window(), target.space, complete);
  if (!complete) report.stop_reason = monitor.stop_reason();
  report.log_total = findings.search.log_total;
  report.seconds = monitor.seconds();
  findings.search = report;
  const Indices used = findings.used_terms();
  return assemble(std::move(findings), target, options.evidence, used);
}

}  // namespace bayesleaps
