#include <deque>
#include <set>

#include "bayesleaps/executor.hpp"
#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

// Runs tasks in order as they are collected, cancelled or not.
struct Queue final : Executor {
  struct Task {
    std::int64_t id;
    std::string job;
    std::string task;
  };
  void submit(std::int64_t id, const std::string& job, const std::string& task) override {
    waiting.push_back({id, job, task});
  }
  std::optional<Result> collect() override {
    if (is_broken) throw InputError("broken");
    const Task next = std::move(waiting.front());
    waiting.pop_front();
    return Result{next.id, Job(next.job).run(next.task)};
  }
  void cancel(std::int64_t id) override { cancelled.insert(id); }

  bool is_broken = false;
  std::deque<Task> waiting;
  std::set<std::int64_t> cancelled;
};

template <class Options, class Search>
void check_reuse(Options options, const Search& search) {
  const Example first(60, 10, 2, 1);
  const Example second(60, 10, 6, 2);
  const Scores wanted = scores_of(search(Problem(second.data()), options));
  Queue queue;
  options.executor = &queue;
  queue.is_broken = true;
  CHECK_REFUSED("broken", search(Problem(first.data()), options));
  CHECK(!queue.waiting.empty() && queue.cancelled.size() == queue.waiting.size());
  queue.is_broken = false;
  CHECK(scores_of(search(Problem(second.data()), options)) == wanted);
}

TEST(abandoned_tasks_are_cancelled_and_reach_no_later_search) {
  check_reuse(untimed<WindowOptions>(1), occam_window);
  for (const Method method : {Method::kEnumerate, Method::kSample}) {
    auto options = untimed<AverageOptions>(1);
    options.method = method;
    check_reuse(options, average);
  }
}

}  // namespace
}  // namespace bayesleaps::testing
