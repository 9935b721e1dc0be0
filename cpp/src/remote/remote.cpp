#include "remote/remote.hpp"

#include <map>

#include "remote/messages.hpp"

namespace bayesleaps {
namespace {

// Tasks wait in the executor's queue with the limits of their time, so there are only so many.
constexpr int kMostWindowTasks = 256;
// What a task leaves is dealt into so many new ones, which lets idle workers fill up quickly.
constexpr int kWindowFanOut = 3;
constexpr int kEnumerationTasks = 32;
// Some 50 ms. A task that has begun cannot be cancelled, and delays what follows.
constexpr double kMostEnumerationWork = 3e7;

template <class Item>
std::vector<std::vector<Item>> deal(std::vector<Item> items, int most_hands) {
  std::vector<std::vector<Item>> hands(std::min(most_hands, length(items)));
  for (std::size_t i = 0; i < items.size(); ++i)
    hands[i % hands.size()].push_back(std::move(items[i]));
  return hands;
}

}  // namespace

// The tasks that are under way. It cancels those that are left when it ends.
class RemoteTasks {
 public:
  RemoteTasks(Executor& executor, const std::string& job) : executor_(executor), job_(job) {}
  RemoteTasks(const RemoteTasks&) = delete;
  RemoteTasks& operator=(const RemoteTasks&) = delete;
  ~RemoteTasks() {
    for (const auto& [id, place] : places_) {
      try {
        executor_.cancel(id);
      } catch (...) {  // NOLINT(bugprone-empty-catch): the task then runs, and is ignored.
      }
    }
  }

  [[nodiscard]] int running() const { return length(places_); }

  void submit(const std::string& task) {
    // The executor counts, since it may deliver one search's results to the next.
    const std::int64_t id = executor_.next_id_++;
    executor_.submit(id, job_, task);
    places_.emplace(id, submitted_++);
  }

  // A finished task's place in the order of submission, and its result.
  std::optional<std::pair<int, std::string>> collect() {
    auto result = executor_.collect();
    if (!result) return std::nullopt;
    const auto entry = places_.extract(result->id);
    if (!entry) return std::nullopt;
    return std::pair(entry.mapped(), std::move(result->bytes));
  }

 private:
  Executor& executor_;
  const std::string& job_;
  std::map<std::int64_t, int> places_;
  int submitted_ = 0;
};

Remote::Remote(const Reduction& reduction, const SearchOptions& options)
    : executor_(*options.executor) {
  Block columns;
  reduction.regressors.gather(index_range(0, reduction.regressors.response() + 1), columns);
  job_ = to_bytes(kProtocol, JobMessage{reduction, columns.matrix(), options.evidence,
                                        options.model_prior, options.max_size});
}

void Remote::run_all(const std::vector<std::string>& tasks, const std::function<bool()>& give_up,
                     const std::function<void(int, const std::string&)>& take) {
  if (give_up()) return;
  RemoteTasks sent(executor_, job_);
  for (const std::string& task : tasks) sent.submit(task);
  while (sent.running() > 0 && !give_up()) {
    if (const auto result = sent.collect()) take(result->first, result->second);
  }
}

bool Remote::search_window(const WindowOptions& options, const Branch& root, KeptModels& kept,
                           Monitor& monitor, SearchReport& report,
                           const std::function<void()>& while_waiting) {
  std::vector<std::vector<Branch>> waiting{{root}};
  for (RemoteTasks sent(executor_, job_); sent.running() > 0 || !waiting.empty(); while_waiting()) {
    if (monitor.should_stop()) return false;
    for (; sent.running() < kMostWindowTasks && !waiting.empty(); waiting.pop_back()) {
      sent.submit(to_bytes(TaskKind::kWindow, WindowTask{options.ratio, options.nbest, kept.floor(),
                                                         std::move(waiting.back())}));
    }
    const auto finished = sent.collect();
    if (!finished) continue;
    WindowResult result;
    from_bytes(finished->second, result);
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
  const auto hands = static_cast<int>(length(units) * units[0].budget / kMostEnumerationWork);
  for (const auto& hand : deal(units, std::max(kEnumerationTasks, hands)))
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
