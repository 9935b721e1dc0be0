#include "glm/survival/baselines.hpp"

#include <utility>

#include "data/triangle.hpp"
#include "glm/results/fitter.hpp"
#include "glm/survival/times.hpp"

namespace bayesleaps {
namespace {

// Up to so many values, all are stored.
constexpr double kMostExactValues = 1 << 16;
// In log cumulative hazard: a survival probability moves by at most 0.37 of these. The first is for
// the average over the models, and the second for any one of them.
constexpr double kMeanError = 2.5e-4;
constexpr double kLargestError = 2.5e-3;
// Enough to repay handing them to a thread.
constexpr int kBaselinesAtOnce = 64;
// What intervals need of the columns is stored as means over runs of event times. A mean at one
// time could give a row away, so a run has several.
constexpr int kLeastRun = 5;
constexpr int kUsualRuns = 32;

struct Knots {
  Indices places;
  Vector values;
};

// Each piece goes on for as long as its chord stays within `error` of the values that it passes.
Knots knots_of(const Vector& values, double error) {
  Knots knots{{0}, {values[0]}};
  double low = -kInfinity;
  double high = kInfinity;
  for (int i = 1; i < length(values); ++i) {
    const auto slope = [&](int place, double shift) {
      return (values[place] + shift - knots.values.back()) / (place - knots.places.back());
    };
    low = std::max(low, slope(i, -error));
    high = std::min(high, slope(i, error));
    if (i + 1 < length(values) && slope(i + 1, 0) >= low && slope(i + 1, 0) <= high) continue;
    knots.places.push_back(i);
    knots.values.push_back(values[i]);
    low = -kInfinity;
    high = kInfinity;
  }
  return knots;
}

// A run ends early with its stratum, if it is long enough by then. Runs shorten towards a stratum's
// end, where the risk sets change fastest.
Indices run_ends(const Indices& first_event_time) {
  const int count = first_event_time.back();
  const int usual = std::max(kLeastRun, count / kUsualRuns);
  Indices ends;
  for (int end = 1, first = 0; end + kLeastRun <= count; ++end) {
    const auto next = std::lower_bound(first_event_time.begin(), first_event_time.end(), end);
    const int left = *next - end;
    const int wanted = *next - *(next - 1) < 2 * usual ? usual : std::min(usual, left);
    if (end - first >= std::max(kLeastRun, wanted) && (left == 0 || left >= kLeastRun))
      ends.push_back(first = end);
  }
  return joined(ends, {count});
}

// Each event time's share of its stratum's hazard so far.
Vector latest_shares(const Vector& log_total, const Indices& first_event_time) {
  Vector shares(log_total.size(), 1.0);
  for (int stratum = 0; stratum + 1 < length(first_event_time); ++stratum) {
    for (int i = first_event_time[stratum] + 1; i < first_event_time[stratum + 1]; ++i)
      shares[i] = -std::expm1(log_total[i - 1] - log_total[i]);
  }
  return shares;
}

// A mean so far moves towards that of the latest risk set, by that set's share.
Vector run_means(const Hazard& own, const Vector& shares, const GlmFits::Hazards& stored) {
  Vector out;
  int first = 0;
  for (const int end : stored.run_end) {
    double ratio = 0;
    double total = 0;
    Eigen::RowVectorXd sums = Eigen::RowVectorXd::Zero(own.means.cols());
    for (int i = first; i < end; ++i) {
      ratio += own.variance[i] / stored.variance[i] / (end - first);
      total += shares[i];
      sums += own.means.row(i) - ((1 - shares[i]) * own.means.row(std::max(0, i - 1)));
    }
    out.push_back(ratio);
    for (const double sum : sums)
      out.push_back(end - first < kLeastRun || total == 0 ? 0 : sum / total);
    first = end;
  }
  return out;
}

Vector stored_baseline(const Posterior& posterior, int model) {
  const GlmFits::Hazards& hazards = posterior.fits.hazards;
  Vector values = hazards.best;
  for (auto entry = hazards.start[model]; entry < hazards.start[model + 1]; ++entry) {
    const int knot = hazards.knot[entry];
    values[knot] += hazards.gap[entry];
    if (entry == hazards.start[model]) continue;
    const int before = hazards.knot[entry - 1];
    const double slope = (hazards.gap[entry] - hazards.gap[entry - 1]) / (knot - before);
    for (int i = before + 1; i < knot; ++i)
      values[i] += hazards.gap[entry - 1] + (slope * (i - before));
  }
  // A hazard never falls, and this moves no value further from the truth.
  const Indices& first = posterior.glm.first_event_time;
  for (int stratum = 0; stratum + 1 < length(first); ++stratum) {
    for (int i = first[stratum] + 1; i < first[stratum + 1]; ++i)
      values[i] = std::max(values[i], values[i - 1]);
  }
  return values;
}

}  // namespace

Baselines::Baselines(const Average& average, Monitor& monitor)
    : posterior_(average.posterior()), fits_(average.fits(monitor)) {
  if (posterior_.glm.has_rows()) design_.emplace(design_of(posterior_));
  const Vector& times = posterior_.glm.event_times;
  earliest_ = *std::min_element(times.begin(), times.end());
  latest_ = *std::max_element(times.begin(), times.end());
}

Hazard Baselines::from_rows(int model, bool with_errors) const {
  const kernels::Coefficients own = fits_.means_of(model);
  const HeldLines lines = design_->x->held({own.columns, own.columns + own.size});
  const kernels::ColumnList columns = design_->list_of(lines.values);
  Buffer eta = design_->response->offset;
  kernels::table().glm->combine(columns, own.mean, eta.data(), eta.data());
  return design_->response->baseline(eta.data(), with_errors ? &columns : nullptr);
}

Hazard Baselines::of(int model) const {
  return design_ ? from_rows(model, false) : Hazard{stored_baseline(posterior_, model), {}, {}};
}

Hazard Baselines::with_errors(int model, Fits::Reader& reader) const {
  const kernels::Coefficients own = reader(fits_, model);
  if (design_) {
    Hazard out = from_rows(model, true);
    RowMatrix root = RowMatrix::Zero(own.size, own.size);
    const double* row = own.root;
    for (int j = 0; j < own.size; row += ++j)
      root.col(j).head(j + 1) = Eigen::VectorXd::Map(row, j + 1);
    Block product(length(out.variance), own.size);
    add_product(product, Block::from(out.means), Block::from(root));
    out.means = product.matrix();
    return out;
  }
  const GlmFits::Hazards& stored = posterior_.fits.hazards;
  Hazard out{stored_baseline(posterior_, model), stored.variance,
             RowMatrix(length(stored.best), own.size)};
  const double* run = &stored.runs[(fits_.start(model) + model) * stored.run_end.size()];
  const Vector shares = latest_shares(out.log_total, posterior_.glm.first_event_time);
  Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(own.size);
  int i = 0;
  for (const int end : stored.run_end) {
    for (; i < end; ++i) {
      out.variance[i] *= run[0];
      out.means.row(i) = mean += shares[i] * (Eigen::RowVectorXd::Map(run + 1, own.size) - mean);
    }
    run += own.size + 1;
  }
  return out;
}

Indices Baselines::places_of(int stratum, const Vector& times) const {
  const Vector& events = posterior_.glm.event_times;
  const auto first = events.begin() + posterior_.glm.first_event_time[stratum];
  const auto end = events.begin() + posterior_.glm.first_event_time[stratum + 1];
  Indices places;
  for (const double time : times) {
    const auto next = std::upper_bound(first, end, time + rounding_of(time, latest_, earliest_));
    places.push_back(next == first ? -1 : static_cast<int>(next - events.begin()) - 1);
  }
  return places;
}

// A model's error may grow as its weight falls, so that the weighted mean stays small.
GlmFits::Hazards compact_baselines(const Average& average, const Average& median,
                                   Monitor& monitor) {
  const Baselines baselines(average, monitor);
  const Vector& weights = average.weights();
  const int count = length(weights);
  GlmFits::Hazards out;
  PerWorker<Fits::Reader> readers(monitor);
  Hazard best = baselines.with_errors(0, readers[0]);
  out.best = std::move(best.log_total);
  out.variance = std::move(best.variance);
  const Indices& first_event_time = average.posterior().glm.first_event_time;
  out.run_end = run_ends(first_event_time);
  const bool is_exact = 1.0 * count * length(out.best) <= kMostExactValues;
  const auto compact = [&](Hazard own, double weight) {
    Vector runs = run_means(own, latest_shares(own.log_total, first_event_time), out);
    for (int i = 0; i < length(out.best); ++i) own.log_total[i] -= out.best[i];
    return std::pair(
        knots_of(own.log_total,
                 is_exact ? 0 : std::min(kLargestError, kMeanError / (count * weight))),
        std::move(runs));
  };
  std::vector<std::pair<Knots, Vector>> all(count);
  for_each_part(monitor, 0, count, kBaselinesAtOnce, [&](auto from, auto to, int worker) {
    for (auto model = static_cast<int>(from); model < to && !monitor.cancelled(); ++model)
      all[model] = compact(baselines.with_errors(model, readers[worker]), weights[model]);
  });
  Fits::Reader reader;
  all.push_back(compact(Baselines(median, monitor).with_errors(0, reader), 1));
  out.start.push_back(0);
  for (const auto& [knots, runs] : all) {
    out.runs.insert(out.runs.end(), runs.begin(), runs.end());
    out.knot.insert(out.knot.end(), knots.places.begin(), knots.places.end());
    out.gap.insert(out.gap.end(), knots.values.begin(), knots.values.end());
    out.start.push_back(static_cast<std::int64_t>(out.knot.size()));
  }
  return out;
}

GlmFits::Hazards sole_baseline(const Posterior& posterior, int model, const Indices& sizes) {
  const GlmFits::Hazards& all = posterior.fits.hazards;
  GlmFits::Hazards out{
      stored_baseline(posterior, model), {0, 0, 0}, {}, {}, all.variance, all.run_end, {}};
  const std::ptrdiff_t runs = length(all.run_end);
  const auto first =
      all.runs.begin() +
      (runs * std::accumulate(sizes.begin(), sizes.begin() + model, std::ptrdiff_t{model}));
  for (int copy = 0; copy < 2; ++copy)
    out.runs.insert(out.runs.end(), first, first + (runs * (sizes[model] + 1)));
  return out;
}

}  // namespace bayesleaps
