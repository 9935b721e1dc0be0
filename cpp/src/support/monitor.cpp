#include "support/monitor.hpp"

#include <exception>
#include <utility>

#include "support/cgroup.hpp"
#include "support/common.hpp"
#include "support/machine.hpp"

namespace bayesleaps {
namespace {

constexpr double kCallbackSeconds = 0.02;
constexpr int kMostThreads = 1024;

}  // namespace

Monitor::Monitor(const RunOptions& options, double grace)
    : options_(options),
      threads_(options.threads != 0 ? options.threads : std::min(allowed_threads(), kMostThreads)),
      next_callback_(kCallbackSeconds),
      deadline_(options.time_limit.value_or(kInfinity) + grace) {
  require(threads_ > 0 && threads_ <= kMostThreads, "threads must be from 1 to 1024");
  require(options.time_limit.value_or(1) > 0, "time_limit must be a positive number of seconds");
}

double Monitor::seconds() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

double Monitor::share_of_time() const {
  return options_.time_limit ? seconds() / *options_.time_limit : 0;
}

int Monitor::threads_to_run() const {
  if (options_.threads != 0 || threads_ == 1) return threads_;
  // Reading it takes longer than a small fit, so it is read once in a process.
  static const double kQuota = std::ceil(read_cgroup_limits().cores);
  return static_cast<int>(std::min(1.0 * threads_, kQuota));
}

bool Monitor::cancelled() {
  if (!cancelled_ && options_.progress && std::this_thread::get_id() == owner_ &&
      seconds() >= next_callback_) {
    if (!options_.progress(std::min(1.0, std::max(share_done_.load(), share_of_time())))) cancel();
    next_callback_ = seconds() + kCallbackSeconds;
  }
  return cancelled_ || (deadline_ < kInfinity && seconds() > deadline_);
}

RunOptions Monitor::on_one_thread() {
  RunOptions options = until_share(1);
  options.threads = 1;
  return options;
}

RunOptions Monitor::until_share(double share) {
  RunOptions options{options_.threads, options_.time_limit,
                     [this](double /*share_done*/) { return !cancelled(); }};
  if (options.time_limit)
    options.time_limit = std::max((share * *options.time_limit) - seconds(), 1e-9);
  return options;
}

void Monitor::throw_if_cancelled() {
  if (cancelled()) throw Cancelled();
}

Crew::~Crew() {
  // Threads are left only when an exception is passing. The futures wait for them.
  if (!running_.empty()) monitor_.cancel();
}

void Crew::spawn(std::function<void()> work) {
  running_.push_back(std::async(std::launch::async, [this, work = std::move(work)] {
    try {
      work();
    } catch (const Cancelled&) {
      throw;
    } catch (...) {
      monitor_.cancel();
      throw;
    }
  }));
}

void Crew::join(const std::function<void()>& own_work) {
  std::exception_ptr cancellation;
  const auto put_off_cancellation = [&](const auto& work) {
    try {
      work();
    } catch (const Cancelled&) {
      cancellation = std::current_exception();
    }
  };
  put_off_cancellation(own_work);
  for (auto& thread : running_) {
    while (thread.wait_for(std::chrono::milliseconds(10)) != std::future_status::ready) {
      monitor_.cancelled();
    }
  }
  for (auto& thread : std::exchange(running_, {})) put_off_cancellation([&] { thread.get(); });
  if (cancellation) std::rethrow_exception(cancellation);
}

void parallel_for(Monitor& monitor, int count, const std::function<void(int, int)>& work) {
  std::atomic<int> next{0};
  const auto take_items = [&](int worker) {
    for (int item = next++; item < count && !monitor.cancelled(); item = next++) work(item, worker);
  };
  Crew crew(monitor);
  for (int worker = 1; worker < count && worker < monitor.threads_to_run(); ++worker) {
    crew.spawn([&take_items, worker] { take_items(worker); });
  }
  crew.join([&] { take_items(0); });
}

}  // namespace bayesleaps
