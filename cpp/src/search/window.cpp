#include "search/window.hpp"

#include <memory>

#include "search/local/explorer.hpp"
#include "search/strict.hpp"

namespace bayesleaps {
namespace {

// The best models that a stopped search returns: as many as it can sort and copy in the time that
// is promised.
constexpr std::size_t kMostAfterInterrupt = 20'000;
constexpr std::size_t kMostAfterTimeLimit = 500'000;

// On this thread alone. Returns whether it finished within so much work.
bool search_briefly(const Engine& engine, KeptModels& kept, Monitor& monitor, double most_work) {
  Monitor alone(monitor.on_one_thread());
  SearchReport report;
  const auto poll = [&](int /*worker*/, std::int64_t work) {
    if (static_cast<double>(work) > most_work) alone.cancel();
  };
  return Runner().search_tree(engine, kept, alone, report, poll);
}

}  // namespace

std::optional<ScoredModel> find_best_model(const Engine& engine, Monitor& monitor,
                                           double most_work) {
  WindowOptions options;
  options.ratio = 1;
  KeptModels kept(options, engine.space().terms());
  const bool finished = search_briefly(engine, kept, monitor, most_work);
  const std::vector<ScoredModel> best = kept.ranked();
  return finished && !best.empty() ? std::optional(best[0]) : std::nullopt;
}

std::vector<ScoredModel> best_of_each_size(const Engine& engine, double least_score,
                                           Monitor& monitor, double most_work) {
  WindowOptions options;
  options.ratio = kInfinity;
  options.nbest = 1;
  KeptModels kept(options, engine.space().terms(), least_score);
  search_briefly(engine, kept, monitor, most_work);
  return kept.window();
}

Posterior search_window(const Engine& engine, const Runner& runner, const WindowOptions& options,
                        Monitor& monitor) {
  KeptModels kept(options, engine.space().terms());
  Explorer explorer([&] { return engine.make_walker(engine.space(), monitor); }, kept, monitor);
  const std::int64_t head_start = engine.head_start();
  const auto explore = [&](int worker, std::int64_t work) {
    if (worker == 0 && work >= head_start) explorer.take_turn();
  };
  SearchReport report{"window", "out_of_reach"};
  bool finished = false;
  try {
    if (engine.is_within_reach()) {
      if (head_start < 0) explorer.step();
      do {
        finished = runner.search_tree(engine, kept, monitor, report, explore);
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
          ? kept.window(monitor.threads_to_run())
          : kept.best_of_window(monitor.interrupted() ? kMostAfterInterrupt : kMostAfterTimeLimit,
                                monitor.threads_to_run());
  if (options.strict && !drop_beaten_by_submodels(window, monitor)) finished = false;
  Findings findings = findings_of_window(std::move(window), engine.space(), finished);
  if (finished || monitor.should_stop())
    report.stop_reason = finished ? "complete" : monitor.stop_reason();
  report.log_total = findings.search.log_total;
  findings.search = std::move(report);
  const Indices used = findings.used_terms();
  return engine.conclude(std::move(findings), used, monitor);
}

}  // namespace bayesleaps
