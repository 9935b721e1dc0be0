#include "search/branch_queue.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// A few times what starting a thread takes.
constexpr double kSecondsAlone = 3e-4;
// An idle thread looks at the monitor this often, which is half of the callback's period.
constexpr std::chrono::milliseconds kIdleWait{10};

}  // namespace

bool BranchQueue::run(std::vector<Branch> branches) {
  waiting_ = std::move(branches);
  unfinished_ = length(waiting_);
  crew_.join([&] { work(0); });
  return !stopped_;
}

void BranchQueue::push(Branch branch) {
  const std::lock_guard lock(mutex_);
  waiting_.push_back(std::move(branch));
  ++unfinished_;
  hungry_ = idle_ > length(waiting_);
  changed_.notify_one();
}

bool BranchQueue::poll(int worker) {
  if (monitor_.should_stop()) stopped_ = true;
  if (worker == 0 && !crew_started_ && monitor_.seconds() > kSecondsAlone) {
    crew_started_ = true;
    for (int other = 1; other < monitor_.threads_to_run(); ++other)
      crew_.spawn([this, other] { work(other); });
  }
  return !stopped_;
}

bool BranchQueue::take(int worker, Branch& branch) {
  std::unique_lock lock(mutex_);
  while (unfinished_ > 0 && !draining_) {
    lock.unlock();
    if (!poll(worker)) return false;
    lock.lock();
    if (!waiting_.empty()) {
      branch = std::move(waiting_.back());
      waiting_.pop_back();
      hungry_ = idle_ > length(waiting_);
      return true;
    }
    ++idle_;
    hungry_ = true;
    changed_.wait_for(lock, kIdleWait, [&] { return !waiting_.empty() || unfinished_ == 0; });
    --idle_;
  }
  return false;
}

void BranchQueue::work(int worker) {
  const Worker search = make_worker_(worker);
  for (Branch branch; take(worker, branch);) {
    try {
      search(std::move(branch));
    } catch (const Cancelled&) {
      stopped_ = true;
    }
    const std::lock_guard lock(mutex_);
    assert(unfinished_ > 0);
    if (--unfinished_ == 0) changed_.notify_all();
  }
}

}  // namespace bayesleaps
