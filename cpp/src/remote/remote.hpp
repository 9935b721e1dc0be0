#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bayesleaps/executor.hpp"
#include "search/enumeration/unit.hpp"
#include "search/local/chain.hpp"

namespace bayesleaps {

// The searches' units of work, run through an executor. Those that are under way when the monitor
// stops are cancelled.
class Remote {
 public:
  Remote(const Reduction& reduction, const SearchOptions& options);

  // Returns whether the search finished. `while_waiting` is called often.
  bool search_window(const WindowOptions& options, const Branch& root, KeptModels& kept,
                     Monitor& monitor, SearchReport& report,
                     const std::function<void()>& while_waiting);
  // Runs each unit in place, unless `give_up` returns true first.
  void enumerate(std::vector<EnumerationUnit>& units, const std::function<bool()>& give_up);
  void advance(std::vector<Chain>& chains, const ChainPlan& plan, int ticks, Monitor& monitor);

 private:
  // Calls `take` with each task's place and result.
  void run_all(const std::vector<std::string>& tasks, const std::function<bool()>& give_up,
               const std::function<void(int, const std::string&)>& take);

  Executor& executor_;
  std::string job_;
};

}  // namespace bayesleaps
