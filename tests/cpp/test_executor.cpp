#include <deque>
#include <set>

#include "bayesleaps/executor.hpp"
#include "check.hpp"
#include "example.hpp"
#include "glm_example.hpp"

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
  CHECK(!queue.waiting.empty());
  CHECK_EQUAL(queue.cancelled.size(), queue.waiting.size());
  queue.is_broken = false;
  CHECK_EQUAL(scores_of(search(Problem(second.data()), options)), wanted);
}

TEST(abandoned_tasks_are_cancelled_and_reach_no_later_search) {
  check_reuse(untimed<WindowOptions>(1), occam_window);
  for (const Method method : {Method::kEnumerate, Method::kSample}) {
    auto options = untimed<AverageOptions>(1);
    options.method = method;
    check_reuse(options, average);
  }
}

// Runs the newest task first, so that results come out of order. Like a worker in another process,
// it knows only the bytes that it is sent.
struct Stack final : Executor {
  void submit(std::int64_t id, const std::string& job, const std::string& task) override {
    waiting.push_back({id, &jobs.try_emplace(job, job).first->second, task});
    ++submitted;
  }
  std::optional<Result> collect() override {
    const Task next = std::move(waiting.back());
    waiting.pop_back();
    return Result{next.id, next.job->run(next.task)};
  }

  struct Task {
    std::int64_t id;
    const Job* job;
    std::string task;
  };
  std::map<std::string, Job> jobs;
  std::vector<Task> waiting;
  int submitted = 0;
};

template <class Options, class Search>
void check_remote(const Problem& problem, Options options, const Search& search) {
  const Posterior local = search(problem, options);
  CHECK(local.exact || local.search.stop_reason == "converged");
  Stack stack;
  options.executor = &stack;
  check_same_bits(search(problem, options), local);
  CHECK_LESS(0, stack.submitted);
}

void check_remote_searches(const Problem& problem, const Evidence& evidence,
                           std::optional<int> max_size = {}) {
  auto window = untimed<WindowOptions>(2);
  auto whole = untimed<AverageOptions>(2);
  window.evidence = whole.evidence = evidence;
  window.max_size = whole.max_size = max_size;
  check_remote(problem, window, occam_window);
  whole.method = Method::kEnumerate;
  check_remote(problem, whole, average);
  whole.method = Method::kSample;
  whole.tol = 0.03;
  check_remote(problem, whole, average);
}

TEST(remote_linear_searches_give_the_local_answer) {
  const Example tall(80, 16, 5, 3);
  check_remote_searches(Problem(tall.data()), Evidence::bic());
  const Terms terms{{0, 1, 1, 2, 3, 3, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, {8}, {{2, 5}}};
  check_remote_searches(Problem(tall.data(), terms), Evidence::gaussian(0.5));
  const Example wide(30, 70, 2, 4);
  check_remote_searches(Problem(wide.data()), Evidence::g_prior("n"), 2);
}

TEST(remote_glm_searches_give_the_local_answer) {
  for (const char* family : kFamilies)
    check_remote_searches(GlmExample(family, 60, 6, 5).problem(), Evidence::bic());
}

TEST(remote_glm_searches_keep_the_rule_for_ties_and_an_estimated_dispersion) {
  GlmExample times("cox", 60, 5, 6);
  times.breslow = true;
  check_remote_searches(times.problem(), Evidence::aic());

  GlmExample counts("poisson", 60, 5, 6);
  for (double& count : counts.y) count *= 4;
  counts.dispersion.reset();
  CHECK_LESS(2, occam_window(counts.problem()).glm.dispersion);
  check_remote_searches(counts.problem(), Evidence::bic());
}

}  // namespace
}  // namespace bayesleaps::testing
