// A worker's side of remote.cpp. Each task runs on the calling thread alone.

#include <utility>

#include "bayesleaps/executor.hpp"
#include "remote/messages.hpp"
#include "search/local/linear_walker.hpp"
#include "search/window/window_worker.hpp"

namespace bayesleaps {
namespace {

// A window task returns what it has left after so long, or once it holds so many models.
constexpr double kSliceSeconds = 0.5;
constexpr std::int64_t kSliceModels = 100'000;

// Keeps the columns' positions in the data, by which errors name them.
class DeliveredColumns final : public Columns {
 public:
  DeliveredColumns(const RowMatrix& values, const Indices& positions)
      : stored_(Block::from(values)), place_(positions.back() + 1) {
    for (int i = 0; i < length(positions); ++i) place_[positions[i]] = i;
  }
  [[nodiscard]] int rows() const override { return stored_.rows(); }
  void gather(const Indices& columns, Block& out) const override {
    Indices places = columns;
    for (int& place : places) place = place_[place];
    stored_.gather(places, out);
  }

 private:
  StoredColumns stored_;
  Indices place_;
};

Reduction with_columns(JobMessage& job) {
  Regressors& regressors = job.reduction.regressors;
  regressors.source = std::make_shared<DeliveredColumns>(job.columns, regressors.position);
  return std::move(job.reduction);
}

SearchOptions options_of(const JobMessage& job) {
  SearchOptions options;
  options.evidence = job.evidence;
  options.model_prior = job.model_prior;
  options.max_size = job.max_size;
  return options;
}

WindowResult search_window(const LinearTarget& target, WindowTask task) {
  WindowOptions options;
  options.ratio = task.ratio;
  options.nbest = task.nbest;
  options.max_models = std::numeric_limits<std::int64_t>::max();
  KeptModels kept(options, target.space.terms(), task.floor);
  Monitor monitor({1, std::nullopt, {}});
  std::optional<WindowWorker> worker;
  BranchQueue queue(monitor, [&](int /*index*/) {
    return [&](Branch branch) { worker->search(std::move(branch)); };
  });
  // Some progress comes first, however long a branch takes to prepare.
  int polls = 0;
  worker.emplace(target, kept, queue, monitor, [&] {
    if (++polls > 100 &&
        (monitor.seconds() > kSliceSeconds || worker->models_scored() > kSliceModels))
      queue.drain();
    return true;
  });
  queue.run(std::move(task.branches));
  return {kept.ranked(), queue.take_rest(), worker->nodes(), worker->models_scored()};
}

}  // namespace

class JobState {
 public:
  explicit JobState(JobMessage job)
      : reduction_(with_columns(job)), target_(reduction_, options_of(job)) {}
  [[nodiscard]] const LinearTarget& target() const { return target_; }

 private:
  Reduction reduction_;
  LinearTarget target_;
};

Job::Job(const std::string& job) {
  int protocol = 0;
  from_bytes(job, protocol);
  require(protocol == kProtocol, "the executor's workers run another version of bayesleaps");
  JobMessage message;
  from_bytes(job, protocol, message);
  state_ = std::make_shared<JobState>(std::move(message));
}

std::string Job::run(const std::string& task) const {
  const LinearTarget& target = state_->target();
  TaskKind kind{};
  from_bytes(task, kind);
  if (kind == TaskKind::kWindow) {
    WindowTask window;
    from_bytes(task, kind, window);
    return to_bytes(search_window(target, std::move(window)));
  }
  if (kind == TaskKind::kEnumeration) {
    std::vector<EnumerationUnit> units;
    from_bytes(task, kind, units);
    Monitor monitor({1, std::nullopt, {}});
    Enumerator enumerator(target, monitor);
    for (EnumerationUnit& unit : units) enumerator.run(unit);
    return to_bytes(units);
  }
  ChainTask steps;
  from_bytes(task, kind, steps);
  Monitor monitor({1, steps.time_limit, {}}, kGraceSeconds);
  LinearWalker walker(target, monitor);
  steps.chain.advance(steps.plan, steps.ticks, walker, monitor);
  return to_bytes(steps.chain);
}

}  // namespace bayesleaps
