#include "search/runner.hpp"

#include <map>

namespace bayesleaps {
namespace {

// Tasks wait in the executor's queue with the limits of their time, so there are only so many.
constexpr int kMostRunningTasks = 256;
// What a slice of a tree leaves is dealt into so many new ones, which fills idle workers quickly.
constexpr int kFanOut = 3;
// A slice returns what it has left after so long, which dwarfs the trip to a worker, or once it
// holds so many models, some megabytes. It is polled so often first, so that it makes progress
// however long a branch takes to prepare.
constexpr double kSliceSeconds = 0.5;
constexpr std::int64_t kSliceModels = 100'000;
constexpr int kLeastPolls = 100;

struct Slice {
  double ratio = 0;
  std::optional<std::int64_t> nbest;
  // No model with a lower score is of use.
  double floor = 0;
  std::vector<Branch> branches;
};

struct SliceResult {
  std::vector<ScoredModel> models;
  std::vector<Branch> rest;
  std::int64_t nodes = 0;
  std::int64_t models_scored = 0;
};

template <class A>
void fields(A& archive, Slice& slice) {
  archive(slice.ratio, slice.nbest, slice.floor, slice.branches);
}
template <class A>
void fields(A& archive, SliceResult& result) {
  archive(result.models, result.rest, result.nodes, result.models_scored);
}

using OnPoll = std::function<void(int index, const TreeWorker& worker, BranchQueue& queue)>;

// Returns the branches that were left after a drain, or nothing if the monitor stopped it.
std::optional<std::vector<Branch>> search_on_threads(const Engine& engine,
                                                     std::vector<Branch> branches, KeptModels& kept,
                                                     Monitor& monitor, SearchReport& report,
                                                     const OnPoll& on_poll) {
  std::vector<std::unique_ptr<TreeWorker>> workers(monitor.threads());
  BranchQueue queue(monitor, [&](int index) {
    workers[index] = engine.make_worker(kept, queue, monitor, [&, index] {
      const bool keep_going = queue.poll(index);
      if (keep_going) on_poll(index, *workers[index], queue);
      return keep_going;
    });
    return [worker = workers[index].get()](Branch branch) { worker->search(std::move(branch)); };
  });
  const bool finished = queue.run(std::move(branches));
  for (const auto& worker : workers) {
    report.nodes += worker ? worker->nodes() : 0;
    report.models_scored += worker ? worker->models_scored() : 0;
  }
  return finished ? std::optional(queue.take_rest()) : std::nullopt;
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

bool Runner::exchange(const std::function<std::optional<std::string>()>& next,
                      const std::function<void(int, const std::string&)>& take,
                      const std::function<void()>& while_waiting, Monitor& monitor) const {
  for (RemoteTasks sent(*executor_, job_); !monitor.should_stop(); while_waiting()) {
    while (sent.running() < kMostRunningTasks) {
      const std::optional<std::string> task = next();
      if (!task) break;
      sent.submit(*task);
    }
    if (sent.running() == 0) return true;
    if (const auto result = sent.collect()) take(result->first, result->second);
  }
  return false;
}

bool Runner::search_tree(const Engine& engine, KeptModels& kept, Monitor& monitor,
                         SearchReport& report,
                         const std::function<void(int, std::int64_t)>& on_poll) const {
  if (executor_ == nullptr) {
    const auto poll = [&](int index, const TreeWorker& worker, BranchQueue& /*queue*/) {
      on_poll(index, worker.work());
    };
    return search_on_threads(engine, {engine.space().root()}, kept, monitor, report, poll)
        .has_value();
  }
  std::vector<std::vector<Branch>> waiting{{engine.space().root()}};
  const auto next = [&]() -> std::optional<std::string> {
    if (waiting.empty()) return std::nullopt;
    const Slice slice{kept.options().ratio, kept.options().nbest, kept.floor(),
                      std::move(waiting.back())};
    waiting.pop_back();
    return to_bytes(TaskKind::kTree, slice);
  };
  const auto take = [&](int /*task*/, const std::string& bytes) {
    SliceResult result;
    from_bytes(bytes, result);
    kept.offer_all(result.models);
    for (auto& hand : deal(std::move(result.rest), kFanOut)) waiting.push_back(std::move(hand));
    report.nodes += result.nodes;
    report.models_scored += result.models_scored;
  };
  return exchange(next, take, [&] { on_poll(0, report.nodes); }, monitor);
}

std::string serve_tree(const Engine& engine, const std::string& task) {
  TaskKind kind{};
  Slice slice;
  from_bytes(task, kind, slice);
  WindowOptions options;
  options.ratio = slice.ratio;
  options.nbest = slice.nbest;
  options.max_models = std::numeric_limits<std::int64_t>::max();
  KeptModels kept(options, engine.space().terms(), slice.floor);
  Monitor monitor({1, std::nullopt, {}});
  SearchReport report;
  int polls = 0;
  const auto poll = [&](int /*index*/, const TreeWorker& worker, BranchQueue& queue) {
    const bool is_spent =
        monitor.seconds() > kSliceSeconds || worker.models_scored() > kSliceModels;
    if (++polls > kLeastPolls && is_spent) queue.drain();
  };
  auto rest = search_on_threads(engine, std::move(slice.branches), kept, monitor, report, poll);
  return to_bytes(SliceResult{kept.ranked(), rest.value(), report.nodes, report.models_scored});
}

}  // namespace bayesleaps
