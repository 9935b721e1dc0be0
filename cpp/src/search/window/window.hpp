#pragma once

#include <functional>

#include "search/engine.hpp"

namespace bayesleaps {

// As Engine::make_worker.
using WorkerFactory = std::function<std::unique_ptr<TreeWorker>(BranchQueue& queue,
                                                                std::function<bool()> keep_going)>;

// Searches a branch on the monitor's threads, adds to the report's counters, and returns whether it
// finished. `on_poll` is called often with each worker's number and work.
bool search_tree(const WorkerFactory& make_worker, const Branch& root, Monitor& monitor,
                 SearchReport& report, const std::function<void(int, std::int64_t)>& on_poll);

}  // namespace bayesleaps
