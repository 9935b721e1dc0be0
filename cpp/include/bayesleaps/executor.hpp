#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

namespace bayesleaps {

class JobState;

// Carries a search's units of work to other processes. The strings are opaque bytes, for the same
// build of this library. All calls come from the thread that started the search, and may throw.
class Executor {
 public:
  struct Result {
    std::int64_t id;
    std::string bytes;
  };

  Executor() = default;
  Executor(const Executor&) = delete;
  Executor& operator=(const Executor&) = delete;
  virtual ~Executor() = default;

  // Starts Job(job).run(task) somewhere. `job` is the same throughout a search, so a worker needs
  // it once. A task may be run again after a failure: it has no side effects. No id comes
  // twice, even in different searches.
  virtual void submit(std::int64_t id, const std::string& job, const std::string& task) = 0;
  // Some finished task's result, waiting at most about 20 ms for one.
  virtual std::optional<Result> collect() = 0;
  // The search no longer wants this task, which need not run. A result that comes anyway is
  // ignored.
  virtual void cancel(std::int64_t /*id*/) {}

 private:
  friend class RemoteTasks;
  std::int64_t next_id_ = 0;
};

// A worker's side of a search: the reduced data and the priors. Threads may share it.
class Job {
 public:
  explicit Job(const std::string& job);
  [[nodiscard]] std::string run(const std::string& task) const;

 private:
  std::shared_ptr<const JobState> state_;
};

}  // namespace bayesleaps
