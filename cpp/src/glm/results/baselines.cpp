#include "glm/results/baselines.hpp"

#include <utility>

#include "glm/results/fitter.hpp"
#include "glm/times.hpp"

namespace bayesleaps {
namespace {

// Up to so many values, all are stored.
constexpr double kMostExactValues = 1 << 16;
// In log cumulative hazard: a survival probability moves by at most 0.37 of these. The first is for
// the average over the models, and the second for any one of them.
constexpr double kMeanError = 2.5e-4;
constexpr double kLargestError = 2.5e-3;
// Enough to repay handing them to a thread.
constexpr int kModelsAtOnce = 64;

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

}  // namespace

Baselines::Baselines(const Average& average, Monitor& monitor)
    : posterior_(average.posterior()), fits_(average.fits(monitor)) {
  if (posterior_.glm.has_rows()) design_.emplace(design_of(posterior_));
}

Vector Baselines::of(int model) const {
  if (!design_) return stored_baseline(posterior_.fits.hazards, model);
  Indices columns;
  Vector coefficients;
  for (auto entry = fits_.start(model); entry < fits_.start(model + 1); ++entry) {
    columns.push_back(fits_.column(entry));
    coefficients.push_back(fits_.mean(entry));
  }
  Buffer eta = design_->response->offset;
  kernels::table().glm->combine(design_->list_of(design_->x->held(columns).values),
                                coefficients.data(), eta.data(), eta.data());
  return design_->response->log_baseline(eta.data());
}

Indices Baselines::places_of(const Vector& times) const {
  const Vector& events = posterior_.glm.event_times;
  Indices places;
  for (const double time : times) {
    const double reached = time + rounding_of(time, events.back(), events.front());
    places.push_back(
        static_cast<int>(std::upper_bound(events.begin(), events.end(), reached) - events.begin()) -
        1);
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
  out.best = baselines.of(0);
  const bool is_exact = 1.0 * count * length(out.best) <= kMostExactValues;
  const auto compact = [&](Vector values, double weight) {
    for (int i = 0; i < length(values); ++i) values[i] -= out.best[i];
    return knots_of(values, is_exact ? 0 : std::min(kLargestError, kMeanError / (count * weight)));
  };
  std::vector<Knots> all(count);
  for_each_part(monitor, 0, count, kModelsAtOnce, [&](auto from, auto to, int /*worker*/) {
    for (auto model = static_cast<int>(from); model < to && !monitor.cancelled(); ++model)
      all[model] = compact(baselines.of(model), weights[model]);
  });
  all.push_back(compact(Baselines(median, monitor).of(0), 1));
  out.start.push_back(0);
  for (const Knots& knots : all) {
    out.knot.insert(out.knot.end(), knots.places.begin(), knots.places.end());
    out.gap.insert(out.gap.end(), knots.values.begin(), knots.values.end());
    out.start.push_back(static_cast<std::int64_t>(out.knot.size()));
  }
  return out;
}

Vector stored_baseline(const GlmFits::Hazards& hazards, int model) {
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
  for (int i = 1; i < length(values); ++i) values[i] = std::max(values[i], values[i - 1]);
  return values;
}

GlmFits::Hazards sole_baseline(Vector values) { return {std::move(values), {0, 0, 0}, {}, {}}; }

}  // namespace bayesleaps
