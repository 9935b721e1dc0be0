#include "linear/enumeration/enumeration.hpp"

#include <map>
#include <memory>

#include "linear/enumeration/unit.hpp"
#include "linear/enumeration/wide_terms.hpp"
#include "search/window.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

// So few models are quicker summed than bounded.
constexpr double kFewModels = 1 << 22;
constexpr double kShareOfTime = 0.9;
// Some 50 ms. An executor's task that has begun cannot be cancelled, and delays what follows.
constexpr double kMostUnitWork = 3e7;
// A round goes to an executor in at least so many tasks, which keeps a small cluster busy.
constexpr int kLeastTasks = 32;
// Squares of the columns that a search holds at once: tallies, factors, inverses and moments.
constexpr double kSquaresHeld = 12;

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
    const int round_size = std::clamp(static_cast<int>(4e6 / (square(columns) + 1)), 2, 512);
    Tally total = start.tally;
    total.allocate(target_.space.terms(), columns);
    std::vector<Branch> waiting{start.branch};
    while (!waiting.empty()) {
      EnumerationUnit blank{{}, pass, std::clamp(total.work / 8, 3e5, kMostUnitWork), start.tally};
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

// The rounding in the weights is far inside the margin.
double error_of(const Tally& tally) {
  return 1.0001 * tally.skipped / (tally.weight + tally.skipped);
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
  return columns <= 128 || (narrow <= 2000 && space.count_models() < 1e13);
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

// The error and the work are both near powers of the threshold, so each pass is aimed by the last
// two.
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
  const auto best = find_best_model(engine, summing, budget / 1000);
  if (!best) return std::nullopt;
  target.check_best(best->terms);

  Enumeration enumeration(target, monitor, summing, runner);
  const Start start = choose_start(target, *best, tol, summing);
  const double few_models = std::max(kFewModels, work_to_factor(target, columns));
  Pass pass{best->score(), tol == 0 || models <= few_models ? 0 : 0.1, 1, seed,
            coefficients_of(target, best->terms, summing)};
  double expected_work = models;
  double error_power = 0.5;
  double work_power = 0.5;
  std::optional<Tally> last;
  for (double last_threshold = 0;;) {
    auto tally = enumeration.run(pass, start, last || models <= budget ? budget : budget / 30,
                                 expected_work);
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
