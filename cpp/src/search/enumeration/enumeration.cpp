#include "search/enumeration/enumeration.hpp"

#include <map>
#include <memory>

#include "search/enumeration/subtree_sums.hpp"
#include "search/linear_engine.hpp"

namespace bayesleaps {
namespace {

// So few models are quicker summed than bounded.
constexpr double kFewModels = 1 << 22;
constexpr double kShareOfTime = 0.9;
// Gram matrices serve while their rounding moves a log weight by less than this.
constexpr double kAccuracy = 1e-8;
constexpr double kMostUnitWork = 3e7;

// One unit of work: as much of a branch as its budget allows. The result depends on nothing else.
class Enumerator {
 public:
  explicit Enumerator(const LinearTarget& target)
      : target_(target), factor_(target), sums_(target) {}

  // Returns the branches that are left.
  std::vector<Branch> run(Branch first, const Pass& pass, double budget, Tally& tally,
                          Monitor& monitor) {
    const ModelSpace& space = target_.space;
    std::vector<Branch> waiting{std::move(first)};
    while (!waiting.empty() && tally.work <= budget) {
      Branch branch = std::move(waiting.back());
      waiting.pop_back();
      const int room = branch.most_columns - space.count_columns(branch.in);
      if (room == 0) branch.open.clear();
      const int columns = space.count_columns(branch.in) + space.count_columns(branch.open);
      tally.work += 5000 + (0.02 * square(columns + 10) * (columns + target_.regressors.rows())) +
                    static_cast<double>(tally.scatter.size());
      const bool fits = columns <= target_.data.sample.freedom();
      if (fits && !factor_.compute(branch, monitor)) continue;
      if (fits && is_accurate()) {
        sums_.add(branch, factor_, pass, budget, tally, waiting, monitor);
        continue;
      }
      const int term = fits ? factor_.term_to_split() : branch.open.back();
      waiting.push_back(space.without(branch, term));
      if (auto half = space.with(branch, term)) waiting.push_back(std::move(*half));
    }
    return waiting;
  }

 private:
  [[nodiscard]] bool is_accurate() const {
    if (factor_.has_dependent_column()) return false;
    const double error = kEpsilon * factor_.gram_sensitivity();
    const int k = std::min(factor_.in_columns() + 1, target_.space.most_columns());
    const auto evidence = [&](double rss) {
      return target_.evidence->log_bayes_factor(k, std::min(rss, 1.0));
    };
    // The variances need the RSS itself, which a bounded evidence may not.
    return factor_.is_benign() ||
           (error < kAccuracy * factor_.rss_all() &&
            evidence(factor_.rss_all()) - evidence(factor_.rss_all() + error) < kAccuracy);
  }

  const LinearTarget& target_;
  BranchFactor factor_;
  SubtreeSums sums_;
};

class Enumeration {
 public:
  Enumeration(const LinearTarget& target, Monitor& monitor)
      : target_(target), monitor_(monitor), enumerators_(monitor.threads()) {}

  // Units run in rounds and are merged in order, so the sums are the same on any number of threads.
  std::optional<Tally> run(const Pass& pass, double budget, double expected_work) {
    const int columns = target_.regressors.response();
    const int round_size = std::clamp(static_cast<int>(4e6 / (square(columns) + 1)), 2, 512);
    Tally total(target_.space.terms(), columns);
    std::vector<Branch> waiting{target_.space.root()};
    while (!waiting.empty()) {
      const int count = std::min(round_size, length(waiting));
      const std::size_t first = waiting.size() - count;
      const double unit_budget = std::clamp(total.work / 8, 3e5, kMostUnitWork);
      std::vector<Tally> tallies(count);
      std::vector<std::vector<Branch>> rests(count);
      // The largest branches were left last, and go first.
      parallel_for(monitor_, count, [&](int item, int worker) {
        if (out_of_time()) return;
        if (!enumerators_[worker]) enumerators_[worker] = std::make_unique<Enumerator>(target_);
        Tally& tally = tallies[item] = Tally(target_.space.terms(), columns);
        tally.best.bar = total.best.bar;
        tally.draws.bar = total.draws.bar;
        Pass own = pass;
        own.least_total = std::max(pass.least_total, total.weight);
        rests[item] = enumerators_[worker]->run(waiting[waiting.size() - 1 - item], own,
                                                unit_budget, tally, monitor_);
      });
      if (out_of_time()) return std::nullopt;
      waiting.resize(first);
      for (int item = count - 1; item >= 0; --item) {
        total.merge(std::move(tallies[item]));
        waiting.insert(waiting.end(), rests[item].begin(), rests[item].end());
      }
      total.best.trim();
      total.draws.trim();
      monitor_.report(total.work / expected_work);
      if (total.work > budget && !waiting.empty()) return std::nullopt;
    }
    return total;
  }

  bool out_of_time() { return monitor_.cancelled() || monitor_.share_of_time() > kShareOfTime; }

 private:
  const LinearTarget& target_;
  Monitor& monitor_;
  std::vector<std::unique_ptr<Enumerator>> enumerators_;
};

// The rounding in the weights is far inside the margin.
double error_of(const Tally& tally) {
  return 1.0001 * tally.skipped / (tally.weight + tally.skipped);
}

// The best models at their own weights, and the draws that fell on other models at what is left.
void list_models(const LinearTarget& target, const Tally& tally, Monitor& monitor, Findings& out) {
  std::map<Indices, int> draws;
  for (const auto& [time, terms] : tally.draws.entries) ++draws[sorted(terms)];
  for (const auto& [key, terms] : tally.best.entries) draws[sorted(terms)] = 0;
  std::vector<std::pair<Indices, int>> wanted(draws.begin(), draws.end());
  std::vector<std::optional<ScoredModel>> scored(wanted.size());
  constexpr int kBatch = 256;
  parallel_for(monitor, (length(wanted) + kBatch - 1) / kBatch, [&](int batch, int /*worker*/) {
    Scorer scorer(target);
    for (int i = batch * kBatch; i < std::min(length(wanted), (batch + 1) * kBatch); ++i) {
      scored[i] = scorer.score(wanted[i].first);
    }
  });
  monitor.throw_if_cancelled();
  std::vector<ScoredModel> listed;
  std::vector<std::pair<ScoredModel, double>> rest;
  for (int i = 0; i < length(wanted); ++i) {
    if (!scored[i]) continue;
    if (wanted[i].second == 0) {
      listed.push_back(std::move(*scored[i]));
    } else {
      rest.emplace_back(std::move(*scored[i]), wanted[i].second);
    }
  }
  out.set_models(std::move(listed), std::move(rest));
}

Enumerated conclude(const LinearTarget& target, const Pass& pass, const Tally& tally,
                    Monitor& monitor) {
  const auto shares = [&](const auto& sums) {
    std::vector<double> values(sums.data(), sums.data() + sums.size());
    for (double& value : values) value /= tally.weight;
    return values;
  };
  Enumerated out;
  out.error = error_of(tally);
  Findings& findings = out.findings;
  findings.inclusion = shares(tally.inclusion);
  findings.inclusion_error.resize(findings.inclusion.size());
  for (const int term : target.space.root().open) findings.inclusion_error[term] = out.error;
  findings.size_probability = shares(tally.size);
  findings.search = {"enumerate",  "complete", tally.nodes,
                     tally.models, 0,          pass.reference + std::log(tally.weight)};
  list_models(target, tally, monitor, findings);
  if (target.evidence->inflation() < kInfinity) {
    out.moments = {
        {tally.mean.begin(), tally.mean.end()}, shares(tally.scatter), tally.noise / tally.weight};
  }
  return out;
}

}  // namespace

bool is_enumerable(const LinearTarget& target) {
  const int columns = target.regressors.response();
  return columns <= 128 || (columns <= 2000 && target.space.count_models() < 1e13);
}

// The error and the work are both near powers of the threshold, so each pass is aimed by the last
// two.
std::optional<Enumerated> enumerate(const LinearTarget& target, double tol, double budget,
                                    std::uint64_t seed, Monitor& monitor) {
  const double models = target.space.count_models();
  if (tol == 0 && models > budget) return std::nullopt;
  Enumeration enumeration(target, monitor);
  const auto best =
      find_best_model(target, monitor, budget / 100, [&] { return !enumeration.out_of_time(); });
  if (!best) return std::nullopt;
  target.check_best(best->terms);

  Pass pass{best->score(), tol == 0 || models <= kFewModels ? 0 : 0.1, 1, seed};
  double expected_work = models;
  double error_power = 0.5;
  double work_power = 0.5;
  std::optional<Tally> last;
  for (double last_threshold = 0;;) {
    auto tally =
        enumeration.run(pass, last || models <= budget ? budget : budget / 30, expected_work);
    if (!tally) break;
    const double error = error_of(*tally);
    if (last && error > tol) {
      const double stride = std::log(last_threshold / pass.threshold);
      error_power = std::clamp(
          std::log((last->skipped / last->weight) / (tally->skipped / tally->weight)) / stride, 0.2,
          1.0);
      work_power = std::clamp(std::log(tally->work / last->work) / stride, 0.05, 1.0);
    }
    last = std::move(tally);
    if (error <= tol) break;
    const double needed =
        std::max(std::log(last->skipped / last->weight / (0.8 * tol)) / error_power, 0.3);
    const double final_work = last->work * std::exp(work_power * needed);
    // Early passes overrate the work, so a cheap one more is worth making before giving up.
    if (std::min(final_work, models) > budget && last->work > budget / 200) break;
    const double stride =
        final_work < 60 * last->work
            ? needed
            : std::min({needed - (std::log(25) / work_power), std::log(10) / work_power, 7.0});
    last_threshold = pass.threshold;
    pass.least_total = last->weight;
    pass.threshold *= std::exp(-stride);
    expected_work = last->work * std::exp(work_power * stride);
    if (expected_work > models / 2 && models <= budget)
      std::tie(pass.threshold, expected_work) = std::pair(0, models);
  }
  if (!last || monitor.cancelled()) return std::nullopt;
  return conclude(target, pass, *last, monitor);
}

}  // namespace bayesleaps
