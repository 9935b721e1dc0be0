#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "bayesleaps/problem.hpp"
#include "search/assemble.hpp"
#include "search/branch_queue.hpp"
#include "search/local/walker.hpp"

namespace bayesleaps {

class Remote;

// One thread's part of the search for a window.
class TreeWorker {
 public:
  TreeWorker() = default;
  TreeWorker(const TreeWorker&) = delete;
  TreeWorker& operator=(const TreeWorker&) = delete;
  virtual ~TreeWorker() = default;

  // Offers every model of the branch that may be in the window, or queues parts of the branch.
  virtual void search(Branch branch) = 0;
  [[nodiscard]] virtual std::int64_t nodes() const = 0;
  // The cost so far, in nodes.
  [[nodiscard]] virtual std::int64_t work() const = 0;
  [[nodiscard]] virtual std::int64_t models_scored() const = 0;
};

struct Enumerated {
  Findings findings;
  Moments moments;
  double error = 0;
};

// All that `occam_window` and `average` ask of a likelihood under given priors. Threads share it.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  [[nodiscard]] virtual const ModelSpace& space() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Walker> make_walker(Monitor& monitor) const = 0;
  // The worker calls `keep_going` often, and stops once it returns false.
  [[nodiscard]] virtual std::unique_ptr<TreeWorker> make_worker(
      KeptModels& kept, BranchQueue& queue, Monitor& monitor,
      std::function<bool()> keep_going) const = 0;

  // Where the units of work go, or null for this process's threads.
  [[nodiscard]] virtual Remote* remote() const { return nullptr; }

  // Whether the tree could ever prove a window.
  [[nodiscard]] virtual bool is_within_reach() const = 0;
  // The work that the tree has to itself before local search takes turns with it. Negative where
  // local search goes first.
  [[nodiscard]] virtual std::int64_t head_start() const = 0;

  // Whether an enumeration could ever finish, and fits in memory.
  [[nodiscard]] virtual bool is_enumerable() const = 0;
  // In models: about what sampling to the default error costs, about a minute of one core, and the
  // largest factor that skipping is likely to save.
  struct Costs {
    double sampling, minute, saving;
  };
  [[nodiscard]] virtual Costs costs() const = 0;
  // The least that the sampler does before it trusts its errors.
  struct Effort {
    int random_starts, warm_up_ticks;
  };
  [[nodiscard]] virtual Effort sampling_effort() const { return {24, 128}; }
  // Sums over all models, skipping at most a share `tol` of the posterior. It gives up once it
  // expects more than `budget` work, counted in models, and stops in time to leave some for
  // sampling. It then returns sums whose error is above `tol`, or nothing.
  virtual std::optional<Enumerated> enumerate(double tol, double budget, std::uint64_t seed,
                                              Monitor& monitor) const = 0;

  // Throws if a criterion has chosen a model so large that it fits noise.
  virtual void check_best(const Indices& terms) const = 0;
  // Gives the posterior what it needs of the data, for models of these terms.
  virtual void add_data(const Indices& terms, Posterior& posterior) const = 0;
};

// The problem and the options must outlive the engine.
std::unique_ptr<const Engine> make_engine(const Problem& problem, const SearchOptions& options);

}  // namespace bayesleaps
