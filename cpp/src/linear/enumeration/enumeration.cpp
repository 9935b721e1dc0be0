#include "linear/enumeration/enumeration.hpp"

#include <map>
#include <memory>

#include "linear/enumeration/pass_planner.hpp"
#include "linear/enumeration/unit.hpp"
#include "linear/enumeration/wide_terms.hpp"
#include "search/window.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

// So few models are quicker summed than bounded.
constexpr double kFewModels = 1 << 22;
// Of the time limit. The rest is for a sample, should the sums not finish.
constexpr double kShareOfTime = 0.9;
// The best model only scales and centres the sums. If it is hard to find, they are hopeless.
constexpr double kBestSearchesInBudget = 1000;
// Where nothing can be skipped: the most narrow columns, whose moments each unit holds as a square,
// and the most models, which take hours.
constexpr int kMostColumns = 2000;
constexpr double kMostModels = 1e13;
// A unit may do a part of the work so far, so that a short pass is still shared among threads and a
// long one is not all fresh factors. The least repays a small factor many times over.
constexpr double kUnitsInWorkSoFar = 8;
constexpr double kLeastUnitWork = 3e5;
// Some 50 ms. An executor's task that has begun cannot be cancelled, and delays what follows.
constexpr double kMostUnitWork = 3e7;
// A round's units hold a square of moments each, some 32 MB in all. Within that, a large round has
// fewer waits for its last unit.
constexpr double kMomentsInRound = 4e6;
constexpr int kLeastUnitsInRound = 2;
constexpr int kMostUnitsInRound = 512;
// A round goes to an executor in at least so many tasks, which keeps a small cluster busy.
constexpr int kLeastTasks = 32;
// Squares of the columns that a search holds at once: tallies, factors, inverses and moments.
constexpr double kSquaresHeld = 12;
// On a bound's weight. The error of the weights, about a relative 1e-7, is far inside it.
constexpr double kErrorMargin = 1.0001;

class Enumeration {
 public:
  // `monitor` has the share of the time, and `whole` shows the progress.
  Enumeration(const LinearTarget& target, Monitor& whole, Monitor& monitor, const Runner& runner)
      : target_(target),
        whole_(whole),
        monitor_(monitor),
        runner_(runner),
        enumerators_(monitor, [&] { return std::make_unique<Enumerator>(target, monitor); }) {}

  // Units run in rounds and are merged in order, so the sums are the same on any number of threads.
  std::optional<Tally> run(const Pass& pass, const Start& start, double budget,
                           double expected_work) {
    const int columns = target_.regressors.response();
    const int round_size = std::clamp(static_cast<int>(kMomentsInRound / (square(columns) + 1)),
                                      kLeastUnitsInRound, kMostUnitsInRound);
    Tally total = start.tally;
    total.allocate(target_.space.terms(), columns);
    std::vector<Branch> waiting{start.branch};
    while (!waiting.empty()) {
      EnumerationUnit blank{
          {},
          pass,
          std::clamp(total.work / kUnitsInWorkSoFar, kLeastUnitWork, kMostUnitWork),
          start.tally};
      blank.tally.skipped = 0;
      blank.pass.least_total = std::max(pass.least_total, total.weight);
      blank.tally.best.bar = total.best.bar;
      blank.tally.draws.bar = total.draws.bar;
      // The largest branches were left last, and go first.
      std::vector<EnumerationUnit> units(std::min(round_size, length(waiting)), blank);
      for (EnumerationUnit& unit : units) {
        unit.branches.push_back(std::move(waiting.back()));
        waiting.pop_back();
      }
      run_round(units);
      if (monitor_.cancelled()) return std::nullopt;
      for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
        total.merge(std::move(unit->tally));
        waiting.insert(waiting.end(), unit->branches.begin(), unit->branches.end());
      }
      total.best.trim();
      total.draws.trim();
      whole_.report(total.work / expected_work);
      if (total.work > budget && !waiting.empty()) return std::nullopt;
    }
    return total;
  }

 private:
  void run_round(std::vector<EnumerationUnit>& units) {
    const auto run = [&](int item, int worker) { enumerators_[worker].run(units[item]); };
    const auto tasks = static_cast<int>(length(units) * units[0].budget / kMostUnitWork);
    runner_.run_all(units, run, monitor_, TaskKind::kOwn, std::max(kLeastTasks, tasks));
  }

  const LinearTarget& target_;
  Monitor& whole_;
  Monitor& monitor_;
  const Runner& runner_;
  PerWorker<Enumerator> enumerators_;
};

Eigen::VectorXd coefficients_of(const LinearTarget& target, const Indices& terms,
                                Monitor& monitor) {
  SubsetFactor factor(target.regressors, target.ridge);
  factor.compute(terms, &monitor);
  const int size = factor.size();
  const auto r = factor.triangle().matrix();
  const Eigen::VectorXd own =
      r.topLeftCorner(size, size).triangularView<Eigen::Upper>().solve(r.col(size).head(size));
  Eigen::VectorXd all = Eigen::VectorXd::Zero(target.regressors.response());
  all(target.regressors.columns_of(terms)) = own;
  return all;
}

double error_of(const Tally& tally) {
  return kErrorMargin * tally.skipped / (tally.weight + tally.skipped);
}

// Gives the shortlisted models their final scores.
void report_models(const LinearTarget& target, const Tally& tally, Monitor& monitor,
                   Findings& out) {
  std::map<Indices, int> draws;
  for (const auto& [time, terms] : tally.draws.entries) ++draws[sorted(terms)];
  std::vector<Shortlist::Entry> best = tally.best.entries;
  std::sort(best.begin(), best.end());
  for (int rank = 0; rank < length(best); ++rank) {
    const auto& [key, terms] = best[rank];
    if (is_worth_listing(target.space, terms, rank, -key)) draws[sorted(terms)] = 0;
  }
  std::vector<std::pair<Indices, int>> wanted(draws.begin(), draws.end());
  std::vector<std::optional<ScoredModel>> scored(wanted.size());
  // Enough to repay a scorer's workspace, and to leave a full list dozens of batches.
  constexpr int kBatch = 256;
  parallel_for(monitor, (length(wanted) + kBatch - 1) / kBatch, [&](int batch, int /*worker*/) {
    LinearScorer scorer(target, monitor);
    for (int i = batch * kBatch; i < std::min(length(wanted), (batch + 1) * kBatch); ++i) {
      monitor.throw_if_cancelled();
      scored[i] = scorer.score(wanted[i].first);
    }
  });
  monitor.throw_if_cancelled();
  std::vector<ScoredModel> listed;
  std::vector<DrawnModel> rest;
  for (int i = 0; i < length(wanted); ++i) {
    if (!scored[i]) continue;
    if (wanted[i].second == 0) {
      listed.push_back(std::move(*scored[i]));
    } else {
      rest.push_back({std::move(*scored[i]), static_cast<double>(wanted[i].second)});
    }
  }
  list_models(std::move(listed), std::move(rest), out.search.log_total, out);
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
  report_models(target, tally, monitor, findings);
  if (target.evidence->inflation() < kInfinity) {
    const Eigen::VectorXd mean = pass.centre + (tally.first / tally.weight);
    const Eigen::MatrixXd scatter =
        tally.second - (tally.first * (tally.first / tally.weight).transpose());
    out.moments = {{mean.begin(), mean.end()}, shares(scatter), tally.noise / tally.weight};
  }
  return out;
}

}  // namespace

bool is_enumerable(const LinearTarget& target) {
  const ModelSpace& space = target.space;
  const int columns = target.regressors.response();
  const int narrow = columns - space.count_wide_columns(joined(space.root().in, space.root().open));
  return columns <= kMostColumnsToSkip ||
         (narrow <= kMostColumns && space.count_models() < kMostModels);
}

std::string serve_units(const LinearTarget& target, const std::string& task) {
  TaskKind kind{};
  std::vector<EnumerationUnit> units;
  from_bytes(task, kind, units);
  Monitor monitor({1, std::nullopt, {}});
  Enumerator enumerator(target, monitor);
  for (EnumerationUnit& unit : units) enumerator.run(unit);
  return to_bytes(units);
}

std::optional<Enumerated> enumerate(const Engine& engine, const LinearTarget& target, double tol,
                                    double budget, std::uint64_t seed, const Runner& runner,
                                    Monitor& monitor) {
  const double models = target.space.count_models();
  const bool can_skip = tol > 0 && target.regressors.response() < target.data.sample.freedom();
  if (!can_skip && models > budget) return std::nullopt;
  const int columns = target.regressors.response();
  if (columns > kMostColumnsToSkip && work_of_groups(target.space) > budget) return std::nullopt;
  require_memory(kSquaresHeld * square(columns), "X has too many columns to enumerate");
  Monitor summing(monitor.until_share(kShareOfTime), 0);
  const auto best = find_best_model(engine, summing, budget / kBestSearchesInBudget);
  if (!best) return std::nullopt;
  target.check_best(best->terms);

  Enumeration enumeration(target, monitor, summing, runner);
  const Start start = choose_start(target, *best, tol, summing);
  const double few_models = std::max(kFewModels, work_to_factor(target, columns));
  PassPlanner planner(models, tol, budget, /*skips=*/tol != 0 && models > few_models);
  Pass pass;
  pass.reference = best->score();
  pass.seed = seed;
  pass.centre = coefficients_of(target, best->terms, summing);
  std::optional<Tally> last;
  for (;;) {
    pass.threshold = planner.threshold();
    auto tally = enumeration.run(pass, start, planner.budget(), planner.expected_work());
    if (!tally) break;
    last = std::move(tally);
    if (error_of(*last) <= tol || !planner.aim_after(last->skipped / last->weight, last->work))
      break;
    pass.least_total = last->weight;
  }
  if (!last || monitor.cancelled()) return std::nullopt;
  return conclude(target, pass, *last, monitor);
}

}  // namespace bayesleaps
