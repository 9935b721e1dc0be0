#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "search/model_space.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// Shares the branches of one tree among threads. The calling thread starts alone, since most
// searches end sooner than a thread starts.
class BranchQueue {
 public:
  // Searches one branch, and may push parts of it back.
  using Worker = std::function<void(Branch)>;

  // `make_worker` is called once on each thread, with 0 on the calling one.
  BranchQueue(Monitor& monitor, std::function<Worker(int)> make_worker)
      : monitor_(monitor), make_worker_(std::move(make_worker)), crew_(monitor) {}

  // Returns whether every branch was searched to its end.
  bool run(std::vector<Branch> branches);

  void push(Branch branch);
  // Workers call this often. Returns false once they must stop.
  bool poll(int worker);
  // Whether a thread has nothing to do.
  [[nodiscard]] bool hungry() const { return hungry_; }

  // Asks the workers to push all that they have left. run() then returns, and take_rest() has it.
  void drain() { draining_ = true; }
  [[nodiscard]] bool draining() const { return draining_; }
  std::vector<Branch> take_rest() { return std::move(waiting_); }

 private:
  void work(int worker);
  bool take(int worker, Branch& branch);

  Monitor& monitor_;
  std::function<Worker(int)> make_worker_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Branch> waiting_;
  int unfinished_ = 0;
  int idle_ = 0;
  bool crew_started_ = false;
  std::atomic<bool> hungry_{false};
  std::atomic<bool> draining_{false};
  std::atomic<bool> stopped_{false};
  Crew crew_;  // Last, so that its threads end before the rest is destroyed.
};

}  // namespace bayesleaps
