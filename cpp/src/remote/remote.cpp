#include "remote/remote.hpp"

#include "remote/messages.hpp"

namespace bayesleaps {
namespace {

// Tasks wait in the executor's queue with the limits of their time, so there are only so many.
constexpr int kMostWindowTasks = 256;
// What a task leaves is dealt into so many new ones, which lets idle workers fill up quickly.
constexpr int kWindowFanOut = 3;
constexpr int kEnumerationTasks = 32;

template <class Item>
std::vector<std::vector<Item>> deal(std::vector<Item> items, int most_hands) {
  std::vector<std::vector<Item>> hands(std::min(most_hands, length(items)));
  for (std::size_t i = 0; i < items.size(); ++i)
    hands[i % hands.size()].push_back(std::move(items[i]));
  return hands;
}

}  // namespace

Remote::Remote(const Reduction& reduction, const SearchOptions& options)
    : executor_(*options.executor) {
  Block columns;
  reduction.regressors.gather(index_range(0, reduction.regressors.response() + 1), columns);
  job_ = to_bytes(kProtocol, JobMessage{reduction, columns.matrix(), options.evidence,
                                        options.model_prior, options.max_size});
}

std::int64_t Remote::submit(const std::string& task) {
  executor_.submit(submitted_, job_, task);
  return submitted_++;
}

void Remote::run_all(const std::vector<std::string>& tasks, const std::function<bool()>& give_up,
                     const std::function<void(int, const std::string&)>& take) {
  const std::int64_t first = submitted_;
  for (const std::string& task : tasks) submit(task);
  for (int left = length(tasks); left > 0 && !give_up();) {
    const auto result = executor_.collect();
    if (!result || result->id < first) continue;
    take(static_cast<int>(result->id - first), result->bytes);
    --left;
  }
}

bool Remote::search_window(const WindowOptions& options, const Branch& root, KeptModels& kept,
                           Monitor& monitor, SearchReport& report,
                           const std::function<void()>& while_waiting) {
  std::vector<std::vector<Branch>> waiting{{root}};
  for (int running = 0; running > 0 || !waiting.empty(); while_waiting()) {
    if (monitor.should_stop()) return false;
    for (; running < kMostWindowTasks && !waiting.empty(); ++running, waiting.pop_back()) {
      submit(to_bytes(TaskKind::kWindow, WindowTask{options.ratio, options.nbest, kept.floor(),
                                                    std::move(waiting.back())}));
    }
    const auto finished = executor_.collect();
    if (!finished) continue;
    --running;
    WindowResult result;
    from_bytes(finished->bytes, result);
    kept.offer_all(result.models);
    for (auto& hand : deal(std::move(result.rest), kWindowFanOut))
      waiting.push_back(std::move(hand));
    report.nodes += result.nodes;
    report.models_scored += result.models_scored;
  }
  return true;
}

void Remote::enumerate(std::vector<EnumerationUnit>& units, const std::function<bool()>& give_up) {
  std::vector<std::string> tasks;
  for (const auto& hand : deal(units, kEnumerationTasks))
    tasks.push_back(to_bytes(TaskKind::kEnumeration, hand));
  run_all(tasks, give_up, [&](int task, const std::string& bytes) {
    std::vector<EnumerationUnit> hand;
    from_bytes(bytes, hand);
    for (std::size_t i = 0; i < hand.size(); ++i)
      units.at(task + (i * tasks.size())) = std::move(hand[i]);
  });
}

void Remote::advance(std::vector<Chain>& chains, const ChainPlan& plan, int ticks,
                     Monitor& monitor) {
  std::vector<std::string> tasks;
  tasks.reserve(chains.size());
  for (const Chain& chain : chains) {
    tasks.push_back(to_bytes(TaskKind::kChain,
                             ChainTask{plan, chain, ticks, monitor.on_one_thread().time_limit}));
  }
  run_all(
      tasks, [&] { return monitor.should_stop(); },
      [&](int chain, const std::string& bytes) { from_bytes(bytes, chains.at(chain)); });
}

}  // namespace bayesleaps
