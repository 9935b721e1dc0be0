#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bayesleaps/executor.hpp"
#include "search/engine.hpp"
#include "search/messages.hpp"

namespace bayesleaps {

// Deals items into at most so many hands, as cards are dealt.
template <class Item>
std::vector<std::vector<Item>> deal(std::vector<Item> items, int most_hands) {
  std::vector<std::vector<Item>> hands(std::min(most_hands, length(items)));
  for (std::size_t i = 0; i < items.size(); ++i)
    hands[i % hands.size()].push_back(std::move(items[i]));
  return hands;
}

// Runs all of a search's parallel work, on threads or through an executor, with the same result.
// Work that is under way when the monitor stops is abandoned.
class Runner {
 public:
  Runner() = default;
  // `job` is what a worker needs to make the search's engine.
  Runner(Executor& executor, std::string job) : executor_(&executor), job_(std::move(job)) {}

  // Changes each item in place: here by run(item, worker), or in at most so many tasks, each of
  // which is the kind, some items and `shared`, and returns those items.
  template <class Item, class... Shared>
  void run_all(std::vector<Item>& items, const std::function<void(int, int)>& run, Monitor& monitor,
               TaskKind kind, int most_tasks, const Shared&... shared) const;

  // Offers `kept` every model that may be in its window, adds to the report's counters, and returns
  // whether it finished. `on_poll` is called often with a worker's number and its work so far.
  bool search_tree(const Engine& engine, KeptModels& kept, Monitor& monitor, SearchReport& report,
                   const std::function<void(int, std::int64_t)>& on_poll) const;

 private:
  // Submits whatever `next` has, and hands `take` each result with its task's place in that order,
  // until neither has more. Returns false if the monitor stopped it first.
  bool exchange(const std::function<std::optional<std::string>()>& next,
                const std::function<void(int, const std::string&)>& take,
                const std::function<void()>& while_waiting, Monitor& monitor) const;

  Executor* executor_ = nullptr;
  std::string job_;
};

// A worker's side of Runner::search_tree.
std::string serve_tree(const Engine& engine, const std::string& task);

template <class Item, class... Shared>
void Runner::run_all(std::vector<Item>& items, const std::function<void(int, int)>& run,
                     Monitor& monitor, TaskKind kind, int most_tasks,
                     const Shared&... shared) const {
  if (executor_ == nullptr) {
    try {
      parallel_for(monitor, length(items), run);
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the caller asks the monitor.
    }
    return;
  }
  const std::vector<std::vector<Item>> hands = deal(items, most_tasks);
  std::size_t sent = 0;
  const auto next = [&]() -> std::optional<std::string> {
    if (sent == hands.size()) return std::nullopt;
    return to_bytes(kind, hands[sent++], shared...);
  };
  const auto take = [&](int task, const std::string& bytes) {
    std::vector<Item> hand;
    from_bytes(bytes, hand);
    for (std::size_t i = 0; i < hand.size(); ++i)
      items.at(task + (i * hands.size())) = std::move(hand[i]);
  };
  exchange(next, take, [] {}, monitor);
}

}  // namespace bayesleaps
