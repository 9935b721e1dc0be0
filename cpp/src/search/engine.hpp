#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "bayesleaps/problem.hpp"
#include "data/reduction.hpp"
#include "search/branch_queue.hpp"
#include "search/findings.hpp"
#include "search/kept_models.hpp"
#include "search/local/walker.hpp"

namespace bayesleaps {

class Runner;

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
  [[nodiscard]] virtual const Reduction& reduction() const = 0;
  // `space` is this engine's, or one merged from it, and must outlive the walker.
  [[nodiscard]] virtual std::unique_ptr<Walker> make_walker(const ModelSpace& space,
                                                            Monitor& monitor) const = 0;
  // Of a term of one column, in any units. Copies have the same evidence if they agree in this.
  [[nodiscard]] virtual double prior_precision(int term) const = 0;
  // Work that only a long walk repays, and that all later walkers share. It is done once.
  virtual void prepare_to_sample(Monitor& /*monitor*/) const {}
  // Sets of these open terms that may pay together, though no single flip from `best` points to
  // them.
  [[nodiscard]] virtual std::vector<Indices> leads(const Indices& open, const Indices& best,
                                                   Monitor& monitor) const = 0;
  // The worker calls `keep_going` often, and stops once it returns false.
  [[nodiscard]] virtual std::unique_ptr<TreeWorker> make_worker(
      KeptModels& kept, BranchQueue& queue, Monitor& monitor,
      std::function<bool()> keep_going) const = 0;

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
    // Pairs are tried among so many terms at most.
    int paired_terms;
    // What the window's tree may spend on finding modes, in TreeWorker's units.
    double tree_work;
    // Whether it can afford a few dozen steps among all the terms, through large models.
    bool overfits;
  };
  [[nodiscard]] virtual Effort sampling_effort() const = 0;
  // Sums over all models, skipping at most a share `tol` of the posterior. It gives up once it
  // expects more than `budget` work, counted in models, and stops in time to leave some for
  // sampling. It then returns sums whose error is above `tol`, or nothing.
  virtual std::optional<Enumerated> enumerate(double tol, double budget, std::uint64_t seed,
                                              const Runner& runner, Monitor& monitor) const = 0;
  // A worker's side of the tasks of TaskKind::kOwn that enumerate() runs.
  [[nodiscard]] virtual std::string serve(const std::string& task) const;

  // Throws if a criterion has chosen a model so large that it fits noise.
  virtual void check_best(const Indices& terms) const = 0;
  // The posterior, with the data that the models of `terms` need.
  [[nodiscard]] Posterior conclude(Findings findings, const Indices& terms, Monitor& monitor) const;

 private:
  virtual void add_data(const Indices& terms, Posterior& posterior, Monitor& monitor) const = 0;
};

// Data bound to a likelihood, whatever the priors. Threads share it.
class Regression {
 public:
  Regression() = default;
  Regression(const Regression&) = delete;
  Regression& operator=(const Regression&) = delete;
  virtual ~Regression() = default;

  [[nodiscard]] virtual std::string family() const = 0;
  [[nodiscard]] virtual const Reduction& reduction() const = 0;
  // What Evidence::usual() stands for.
  [[nodiscard]] virtual Evidence usual_evidence() const = 0;
  [[nodiscard]] virtual bool borrows_data() const { return reduction().borrows_data(); }
  // Sets what a posterior of all the terms would not hold.
  virtual void store(StoredProblem& /*stored*/) const {}
  // Where its engine searches a problem that stands for the data's, these lead there and back.
  virtual void adapt(SearchOptions& /*options*/) const {}
  virtual void finish(Posterior& /*posterior*/) const {}
  // Sets all of the data that models of these terms need.
  virtual void add_data(const Indices& terms, Posterior& posterior) const {
    reduction().add_data(terms, posterior);
  }
  // The regression and the options must outlive the engine.
  [[nodiscard]] virtual std::unique_ptr<const Engine> make_engine(
      const SearchOptions& options) const = 0;
  // What its class is constructed from on an executor's worker.
  [[nodiscard]] virtual std::string to_message() const = 0;
};

}  // namespace bayesleaps
