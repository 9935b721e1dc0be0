// From the linear predictor to probabilities, counts and survival curves.

#include "bayesleaps/glm.hpp"
#include "glm/results/baselines.hpp"

namespace bayesleaps {
namespace {

// The square of its exp is still finite.
constexpr double kLargestEta = 300;
// Enough to repay handing them to a thread.
constexpr int kModelsAtOnce = 64;
// The most baseline hazards that are held at once: 128 MB.
constexpr std::int64_t kMostHazards = 1 << 24;

// Models by times.
Vector log_baselines(const Baselines& baselines, int models, const Vector& times,
                     Monitor& monitor) {
  const Indices places = baselines.places_of(times);
  Vector out(models * times.size());
  for_each_part(monitor, 0, models, kModelsAtOnce, [&](auto from, auto to, int /*worker*/) {
    for (auto model = static_cast<int>(from); model < to && !monitor.cancelled(); ++model) {
      const Vector hazards = baselines.of(model);
      double* own = &out[model * times.size()];
      for (const int place : places) *own++ = place < 0 ? -kInfinity : hazards[place];
    }
  });
  return out;
}

}  // namespace

Vector response_mean(const Distributions& linear, const std::string& family,
                     const RunOptions& options) {
  const Family& kind = family_named(family);
  Monitor monitor(options);
  Vector means = linear.source().mean_through(
      [&](double* etas, int count) { kind.find_means(etas, count); }, monitor);
  for (double& mean : means) mean = std::min(mean, kind.mean(kInfinity));
  return means;
}

ResponseMoments response_moments(const Distributions& linear, const std::string& family,
                                 const RunOptions& options) {
  const Family& kind = family_named(family);
  Monitor monitor(options);
  ResponseMoments out{Vector(linear.rows()), Vector(linear.rows())};
  linear.source().visit(0, linear.rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
    Vector weights(mixture.size());
    Vector means(mixture.size());
    Vector variances(mixture.size());
    for (int i = 0; i < mixture.size(); ++i) {
      const Mixture::Component part = mixture.component(i);
      const double eta = std::min(part.location, kLargestEta);
      weights[i] = part.weight;
      means[i] = kind.mean(eta);
      variances[i] = square(kind.slope(eta, means[i]) * part.scale);
    }
    const MeanAndVariance moments = mixture_moments(
        mixture.size(), 1, [&](int i) { return weights[i]; }, [&](int i) { return means[i]; },
        [&](int i) { return variances[i]; });
    out.mean[row] = std::clamp(moments.mean, kind.mean(-kInfinity), kind.mean(kInfinity));
    out.sd[row] = std::sqrt(moments.variance);
  });
  return out;
}

Vector log_probability(const Distributions& linear, const std::string& family, const MatrixView& y,
                       const RunOptions& options) {
  const Family& kind = family_named(family);
  const double dispersion = linear.source().dispersion();
  require(y.rows == linear.rows(), "y needs one row for each distribution");
  Vector out(y.rows * y.columns);
  for (std::ptrdiff_t cell = 0; cell < y.rows * y.columns; ++cell)
    out[cell] = kind.log_base_measure(y(cell / y.columns, cell % y.columns), dispersion);
  Monitor monitor(options);
  linear.source().visit(0, y.rows, monitor, [&](std::int64_t row, const Mixture& mixture) {
    for (std::ptrdiff_t j = 0; j < y.columns; ++j) {
      double total = -kInfinity;
      for (int i = 0; i < mixture.size(); ++i) {
        const Mixture::Component part = mixture.component(i);
        const double own = kind.log_kernel(y(row, j), part.location, dispersion);
        total = log_add(total, std::log(part.weight) + own);
      }
      out[(row * y.columns) + j] += total;
    }
  });
  return out;
}

Vector Results::survival(const MatrixView& x, const Vector& times,
                         const PredictOptions& options) const {
  const GlmRows& rows = average_->posterior().glm;
  require(rows.active() && family_named(rows.family).traits.has_baseline,
          "only a Cox model has survival curves");
  for (const double time : times) require(time >= 0, "times must not be negative or missing");
  Monitor monitor(options);
  const Baselines all(*average_, monitor);
  const Fits& fits = average_->fits(monitor);
  const Combinations combinations = average_->axes().new_rows(x, options, monitor);
  Vector out(x.rows * times.size());
  const int step = static_cast<int>(std::max<std::int64_t>(1, kMostHazards / fits.count()));
  for (int first = 0; first < length(times); first += step) {
    const Vector some(times.begin() + first, times.begin() + std::min(length(times), first + step));
    const Vector baselines = log_baselines(all, fits.count(), some, monitor);
    average_->locate(combinations, 0, x.rows, fits.count(), monitor, [&](const Located& located) {
      const kernels::GlmKernels& kernels = *kernels::table().glm;
      Buffer values = zeros(padded(length(some)));
      Buffer factors = values;
      for (std::int64_t i = located.first; i < located.end && !monitor.cancelled(); ++i) {
        double* curve = &out[(i * times.size()) + first];
        for (std::ptrdiff_t model = 0; model < fits.count(); ++model) {
          const double eta =
              combinations.origin(i) + located.locations[located.at(i) + (model * kTileRows)];
          for (int t = 0; t < length(some); ++t)
            values[t] = baselines[(model * some.size()) + t] + eta;
          std::fill(factors.begin(), factors.end(), -1.0);
          kernels.weighted_exp(values.data(), factors.data(), length(values));
          std::fill(factors.begin(), factors.end(), average_->weights()[model]);
          kernels.weighted_exp(values.data(), factors.data(), length(values));
          for (int t = 0; t < length(some); ++t) curve[t] = std::min(1.0, curve[t] + values[t]);
        }
      }
    });
  }
  return out;
}

}  // namespace bayesleaps
