#include "linear/engine.hpp"

#include <utility>

#include "linear/enumeration/enumeration.hpp"
#include "linear/local/leads.hpp"
#include "linear/local/walker.hpp"
#include "linear/window/window_worker.hpp"

namespace bayesleaps {
namespace {

// With no backward side the tree visits every model, at about a nanosecond each.
constexpr double kMostUnboundedModels = 1e12;
// So many can be visited even if each needs a factor of its own.
constexpr double kMostFactoredModels = 1e6;
// A few columns more than the rows allow are branched away, and the bounds hold from there on. Each
// such column can double the branches, so they must be few, and each branch a quick search.
constexpr int kSurplusColumns = 16;
constexpr int kMostNearlyBoundedColumns = 64;
// From here the first factor takes longer than the first local search, which a stopped search
// needs.
constexpr int kExploreFirstColumns = 200;
// Beside wide terms a step of local search takes seconds, so the tree has about a second to itself.
constexpr std::int64_t kNodesBesideWideTerm = 10'000'000;

// In models of an enumeration, at about a nanosecond each. See Engine::Costs.
constexpr double kCostOfSampling = 3e8;
constexpr double kCostOfMinute = 7e10;
constexpr double kMostSaving = 1e6;
// Sampling takes some 1e5 steps, and each factors every term's block: width^3 / 6 products, at a
// few to the nanosecond.
constexpr double kCostOfCubedWidth = 1e4;

// A step costs microseconds, so the sampler can afford as many starts and as long a warm-up as the
// coverage suite needs for honest errors.
constexpr Engine::Effort kSamplingEffort{/*random_starts=*/24, /*warm_up_ticks=*/16,
                                         /*paired_terms=*/512, /*tree_work=*/1e4,
                                         /*overfits=*/false};
// A step among all the columns is a pass over them, which takes a millisecond at this size.
constexpr double kMostValuesToOverfit = 2e6;

class LinearEngine final : public Engine {
 public:
  LinearEngine(const Reduction& reduction, const SearchOptions& options)
      : target_(reduction, options), evidence_(options.evidence) {
    // Only a bounded search allows for the distance between copies, which under a ridge need not be
    // all that tells them apart.
    if (reduction.copies.empty() || !target_.scores_by_size_and_rss()) return;
    StandIns stand_ins(*this);
    if (can_be_bounded(target_, stand_ins.without_copies(space().root())))
      stand_ins_ = std::move(stand_ins);
  }

  [[nodiscard]] const ModelSpace& space() const override { return target_.space; }
  [[nodiscard]] const Reduction& reduction() const override { return target_.data; }
  [[nodiscard]] std::unique_ptr<Walker> make_walker(const ModelSpace& space,
                                                    Monitor& monitor) const override {
    return std::make_unique<LinearWalker>(target_, whole_gram_, space, monitor);
  }
  [[nodiscard]] double prior_precision(int term) const override {
    const int column = target_.regressors.first[term];
    return target_.ridge.product(column, column);
  }
  void prepare_to_sample(Monitor& monitor) const override { whole_gram_.fill_if_cheap(monitor); }
  [[nodiscard]] std::vector<Indices> leads(const Indices& open, const Indices& best,
                                           Monitor& monitor) const override {
    return find_leads(target_, whole_gram_.matrix(), open, best, monitor);
  }
  [[nodiscard]] std::unique_ptr<TreeWorker> make_worker(
      KeptModels& kept, BranchQueue& queue, Monitor& monitor,
      std::function<bool()> keep_going) const override {
    return std::make_unique<WindowWorker>(target_, stand_ins_, kept, queue, monitor,
                                          std::move(keep_going));
  }
  [[nodiscard]] bool is_within_reach() const override;
  [[nodiscard]] std::int64_t head_start() const override;
  [[nodiscard]] bool is_enumerable() const override { return bayesleaps::is_enumerable(target_); }
  [[nodiscard]] Costs costs() const override;
  [[nodiscard]] Effort sampling_effort() const override {
    Effort effort = kSamplingEffort;
    effort.overfits =
        1.0 * target_.regressors.response() * target_.regressors.rows() < kMostValuesToOverfit &&
        space().count_wide_columns(space().root().open) == 0;
    return effort;
  }
  std::optional<Enumerated> enumerate(double tol, double budget, std::uint64_t seed,
                                      const Runner& runner, Monitor& monitor) const override {
    return bayesleaps::enumerate(*this, target_, tol, budget, seed, runner, monitor);
  }
  [[nodiscard]] std::string serve(const std::string& task) const override {
    return serve_units(target_, task);
  }
  void check_best(const Indices& terms) const override { target_.check_best(terms); }

 private:
  void add_data(const Indices& terms, Posterior& posterior, Monitor& /*monitor*/) const override {
    target_.data.add_data(terms, posterior);
    posterior.evidence = evidence_;
  }

  LinearTarget target_;
  mutable WholeGram whole_gram_{target_.regressors};
  Evidence evidence_;
  StandIns stand_ins_;
};

bool LinearEngine::is_within_reach() const {
  const ModelSpace& space = target_.space;
  if (can_be_bounded(target_, stand_ins_.without_copies(space.root()))) return true;
  const int room = space.most_columns() - space.count_columns(space.root().in);
  if (space.count_models() < kMostFactoredModels) return true;
  const int columns = target_.regressors.response();
  if (columns <= kMostNearlyBoundedColumns &&
      columns < target_.data.sample.freedom() + kSurplusColumns)
    return true;
  const int narrow = columns - space.count_wide_columns(space.root().open);
  return can_search_forward(target_, narrow, room) && space.count_models() < kMostUnboundedModels;
}

std::int64_t LinearEngine::head_start() const {
  const Branch& root = space().root();
  const bool few_and_wide =
      space().count_wide_columns(root.open) > 0 && space().count_models() < kMostFactoredModels;
  if (few_and_wide || space().dominant_term(root)) return kNodesBesideWideTerm;
  return target_.regressors.response() >= kExploreFirstColumns ? -1 : 0;
}

Engine::Costs LinearEngine::costs() const {
  double sampling = kCostOfSampling;
  for (const int term : space().root().open) {
    if (space().width(term) > 1) sampling += kCostOfCubedWidth * std::pow(space().width(term), 3);
  }
  return {sampling, std::max(kCostOfMinute, sampling), kMostSaving};
}

}  // namespace

std::unique_ptr<const Engine> make_linear_engine(const Reduction& reduction,
                                                 const SearchOptions& options) {
  return std::make_unique<LinearEngine>(reduction, options);
}

}  // namespace bayesleaps
