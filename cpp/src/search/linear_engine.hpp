#pragma once

#include "search/engine.hpp"
#include "search/linear_target.hpp"

namespace bayesleaps {

class LinearEngine final : public Engine {
 public:
  LinearEngine(const Reduction& reduction, const SearchOptions& options);

  [[nodiscard]] const ModelSpace& space() const override { return target_.space; }
  [[nodiscard]] std::unique_ptr<Walker> make_walker(Monitor& monitor) const override;
  [[nodiscard]] std::unique_ptr<TreeWorker> make_worker(
      KeptModels& kept, BranchQueue& queue, Monitor& monitor,
      std::function<bool()> keep_going) const override;
  [[nodiscard]] Remote* remote() const override { return remote_.get(); }
  [[nodiscard]] bool is_within_reach() const override;
  [[nodiscard]] std::int64_t head_start() const override;
  [[nodiscard]] bool is_enumerable() const override;
  [[nodiscard]] Costs costs() const override;
  std::optional<Enumerated> enumerate(double tol, double budget, std::uint64_t seed,
                                      Monitor& monitor) const override;
  void check_best(const Indices& terms) const override;
  void add_data(const Indices& terms, Posterior& posterior) const override;

 private:
  LinearTarget target_;
  Evidence evidence_;
  std::shared_ptr<Remote> remote_;
};

// The proven best model, found on this thread by a search that does not depend on the clock.
// Nothing if that takes over `most_nodes`, or once the monitor stops.
std::optional<ScoredModel> find_best_model(const LinearTarget& target, Monitor& monitor,
                                           double most_nodes);

}  // namespace bayesleaps
