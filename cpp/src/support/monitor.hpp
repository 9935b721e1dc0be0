#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <future>
#include <limits>
#include <memory>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "bayesleaps/options.hpp"

namespace bayesleaps {

// How long a search may go on past its time limit to reach a tidy end. It is a quarter of the
// second that is promised, which leaves the rest for the longest step and for the result.
inline constexpr double kGraceSeconds = 0.25;

// The clock, the progress callback and the stop signal of one call.
class Monitor {
 public:
  // It cancels itself `grace` seconds after the time limit, so that whatever heeds Ctrl-C heeds the
  // clock too. By default it never does: a pass over the data, or a result, has to be whole.
  explicit Monitor(const RunOptions& options,
                   double grace = std::numeric_limits<double>::infinity());

  // Safe on any thread. On the thread that made the monitor it also runs the callback.
  bool cancelled();
  bool should_stop() { return cancelled() || share_of_time() >= 1; }
  void throw_if_cancelled();
  void cancel() { cancelled_ = true; }
  void report(double share_done) { share_done_ = share_done; }

  [[nodiscard]] double seconds() const;
  // The share of the time limit that has passed: 0 if there is none.
  [[nodiscard]] double share_of_time() const;
  // No worker has this number or more.
  [[nodiscard]] int threads() const { return threads_; }
  // How many to run: by default, no more than a cgroup's quota. The first call reads files, so
  // ask only when about to start a thread.
  [[nodiscard]] int threads_to_run() const;
  // For a monitor of its own on this thread alone, which ends when this one does.
  RunOptions on_one_thread();
  // The same on all the threads, for a phase that must end at this share of the time limit.
  RunOptions until_share(double share);
  // Whether something other than the clock has cancelled it.
  [[nodiscard]] bool interrupted() const { return cancelled_; }
  // Why work that did not finish stopped.
  [[nodiscard]] std::string stop_reason() const { return cancelled_ ? "cancelled" : "time_limit"; }

 private:
  RunOptions options_;
  int threads_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::thread::id owner_ = std::this_thread::get_id();
  double next_callback_;
  double deadline_;
  std::atomic<double> share_done_{0};
  std::atomic<bool> cancelled_{false};
};

// Threads that end within the call that started them, so that a process can fork afterwards.
// An exception on any of them cancels the others, and reaches the caller of join() ahead of
// the Cancelled that it causes in them.
class Crew {
 public:
  explicit Crew(Monitor& monitor) : monitor_(monitor) {}
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  void spawn(std::function<void()> work);
  // Does the calling thread's own work, and then waits for the others.
  void join(const std::function<void()>& own_work);

 private:
  Monitor& monitor_;
  std::vector<std::future<void>> running_;
};

// Runs work(item, worker) for each item below `count`, with workers below monitor.threads().
// Items that have not begun when the monitor is cancelled are skipped.
void parallel_for(Monitor& monitor, int count, const std::function<void(int, int)>& work);

// A workspace for each worker, made when that worker first asks.
template <class T>
class PerWorker {
 public:
  using Factory = std::function<std::unique_ptr<T>()>;

  PerWorker(const Monitor& monitor, Factory make)
      : make_(std::move(make)), items_(monitor.threads()) {}
  explicit PerWorker(const Monitor& monitor)
      : PerWorker(monitor, [] { return std::make_unique<T>(); }) {}
  T& operator[](int worker) {
    if (!items_[worker]) items_[worker] = make_();
    return *items_[worker];
  }

 private:
  Factory make_;
  std::vector<std::unique_ptr<T>> items_;
};

}  // namespace bayesleaps
