#include "search/linear_engine.hpp"

#include <utility>

#include "remote/remote.hpp"
#include "search/enumeration/enumeration.hpp"
#include "search/local/linear_walker.hpp"
#include "search/window/window.hpp"
#include "search/window/window_worker.hpp"

namespace bayesleaps {
namespace {

// With no backward side the tree visits every model, at about a nanosecond each.
constexpr double kMostUnboundedModels = 1e12;
// So many can be visited even if each needs a factor of its own.
constexpr double kMostFactoredModels = 1e6;
// From here the first factor takes longer than the first local search, which a stopped search
// needs.
constexpr int kExploreFirstColumns = 200;
// Beside wide terms a step of local search takes seconds, so the tree gets about one to
// itself.
constexpr std::int64_t kNodesBesideWideTerm = 10'000'000;

// In models of an enumeration, at about a nanosecond each. See Engine::Costs.
constexpr double kCostOfSampling = 3e8;
constexpr double kCostOfMinute = 7e10;
constexpr double kMostSaving = 1e6;
// Sampling takes some 1e5 steps, and each factors every term's block: width^3 / 6 products, at a
// few to the nanosecond.
constexpr double kCostOfCubedWidth = 1e4;

}  // namespace

LinearEngine::LinearEngine(const Reduction& reduction, const SearchOptions& options)
    : target_(reduction, options), evidence_(options.evidence) {
  if (options.executor != nullptr) remote_ = std::make_shared<Remote>(reduction, options);
}

std::unique_ptr<Walker> LinearEngine::make_walker(Monitor& monitor) const {
  return std::make_unique<LinearWalker>(target_, monitor);
}

std::unique_ptr<TreeWorker> LinearEngine::make_worker(KeptModels& kept, BranchQueue& queue,
                                                      Monitor& monitor,
                                                      std::function<bool()> keep_going) const {
  return std::make_unique<WindowWorker>(target_, kept, queue, monitor, std::move(keep_going));
}

bool LinearEngine::is_within_reach() const {
  const ModelSpace& space = target_.space;
  if (can_be_bounded(target_, space.root())) return true;
  const int room = space.most_columns() - space.count_columns(space.root().in);
  if (space.count_models() < kMostFactoredModels) return true;
  const int columns = target_.regressors.response();
  const bool fits = columns - space.count_wide_columns(space.root().open) <= kMostForwardColumns &&
                    !target_.ridge.active();
  // A few columns too many are branched away, and the bounds hold from there on.
  const bool nearly_bounded = columns <= 64 && columns < target_.data.sample.freedom() + 16;
  return nearly_bounded || ((fits || (room <= 1 && !target_.ridge.active())) &&
                            space.count_models() < kMostUnboundedModels);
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

bool LinearEngine::is_enumerable() const { return bayesleaps::is_enumerable(target_); }

std::optional<Enumerated> LinearEngine::enumerate(double tol, double budget, std::uint64_t seed,
                                                  Monitor& monitor) const {
  return bayesleaps::enumerate(target_, tol, budget, seed, monitor, remote());
}

void LinearEngine::check_best(const Indices& terms) const { target_.check_best(terms); }

void LinearEngine::add_data(const Indices& terms, Posterior& posterior) const {
  posterior.basis = target_.data.basis(terms);
  posterior.evidence = evidence_;
  posterior.dependencies = target_.data.dependencies;
}

std::optional<ScoredModel> find_best_model(const LinearTarget& target, Monitor& monitor,
                                           double most_nodes) {
  WindowOptions options;
  options.ratio = 1;
  KeptModels kept(options, target.space.terms());
  Monitor alone(monitor.on_one_thread());
  SearchReport report;
  const auto make_worker = [&](BranchQueue& queue, std::function<bool()> poll) {
    return std::make_unique<WindowWorker>(target, kept, queue, alone, std::move(poll));
  };
  const bool finished = search_tree(make_worker, target.space.root(), alone, report,
                                    [&](int /*worker*/, std::int64_t nodes) {
                                      if (static_cast<double>(nodes) > most_nodes) alone.cancel();
                                    });
  const std::vector<ScoredModel> best = kept.ranked();
  return finished && !best.empty() ? std::optional(best[0]) : std::nullopt;
}

}  // namespace bayesleaps
