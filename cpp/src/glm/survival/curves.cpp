// Survival curves at new rows, and their intervals.

#include "glm/survival/curves.hpp"

#include "glm/results/derived.hpp"
#include "glm/survival/baselines.hpp"

namespace bayesleaps {
namespace {

// Enough to repay handing them to a thread.
constexpr int kModelsAtOnce = 64;
// The most values of baselines that are held at once: 128 MB.
constexpr double kMostCurveValues = 1 << 24;
// Nothing survives a larger cumulative hazard, and its square stays finite.
constexpr double kLargestLogHazard = 100;

Combinations checked_rows(const Average& average, const AnyMatrix& x, const Vector& times,
                          const PredictOptions& options, Monitor& monitor) {
  const int strata = length(average.posterior().glm.first_event_time) - 1;
  require(strata > 0, "only a Cox model has survival curves");
  for (const double time : times) require(time >= 0, "times must not be negative or missing");
  require(options.strata != nullptr || strata == 1,
          "the fit has strata, so new rows need them too");
  for (std::ptrdiff_t i = 0; i < x.rows() && options.strata != nullptr; ++i)
    require(options.strata[i] >= 0 && options.strata[i] < strata,
            "a new row has a stratum that the fit did not see");
  return average.axes().new_rows(x, options, monitor);
}

// The models' baselines at some times, in the strata of some new rows.
class Curves {
 public:
  // `strata` may be null.
  Curves(const Average& average, std::ptrdiff_t rows, const int* strata, const Vector& times,
         Monitor& monitor)
      : fits_(average.fits(monitor)),
        baselines_(average, monitor),
        times_(times),
        monitor_(monitor),
        stratum_(rows) {
    if (strata != nullptr) stratum_.assign(strata, strata + rows);
    strata_ = sorted(stratum_);
    for (int& own : stratum_)
      own =
          static_cast<int>(std::lower_bound(strata_.begin(), strata_.end(), own) - strata_.begin());
  }

  // Calls use(first time, how many) for one stretch of the times after another. `of` and `place`
  // then refer to that stretch.
  void for_each_stretch(bool with_errors, const std::function<void(int, int)>& use) {
    const double each =
        fits_.count() + (with_errors ? fits_.count() + 1.0 * fits_.start(fits_.count()) : 0);
    const auto step =
        static_cast<int>(std::max(1.0, kMostCurveValues / each / std::max(1, length(strata_))));
    for (int first = 0; first < length(times_); first += step) {
      count_ = std::min(step, length(times_) - first);
      Indices places;
      for (const int stratum : strata_)
        places = joined(std::move(places),
                        baselines_.places_of(
                            stratum, {times_.begin() + first, times_.begin() + first + count_}));
      held_.resize(fits_.count());
      PerWorker<Fits::Reader> readers(monitor_);
      for_each_part(monitor_, 0, fits_.count(), kModelsAtOnce, [&](auto from, auto to, int worker) {
        for (auto model = static_cast<int>(from); model < to && !monitor_.cancelled(); ++model)
          held_[model] = at_places(
              with_errors ? baselines_.with_errors(model, readers[worker]) : baselines_.of(model),
              places);
      });
      use(first, count_);
    }
  }
  [[nodiscard]] const Hazard& of(std::ptrdiff_t model) const { return held_[model]; }
  // Where the row's times start.
  [[nodiscard]] int place(std::int64_t row) const { return stratum_[row] * count_; }

 private:
  // Before the first event there is no hazard.
  static Hazard at_places(const Hazard& all, const Indices& places) {
    const bool with_errors = !all.variance.empty();
    Hazard out{Vector(places.size(), -kInfinity), Vector(with_errors ? places.size() : 0),
               RowMatrix::Zero(with_errors ? length(places) : 0, all.means.cols())};
    for (int i = 0; i < length(places); ++i) {
      if (places[i] < 0) continue;
      out.log_total[i] = all.log_total[places[i]];
      if (!with_errors) continue;
      out.variance[i] = all.variance[places[i]];
      out.means.row(i) = all.means.row(places[i]);
    }
    return out;
  }

  const Fits& fits_;
  Baselines baselines_;
  const Vector& times_;
  Monitor& monitor_;
  Indices strata_;   // Those that the rows have,
  Indices stratum_;  // and each row's place among them.
  int count_ = 0;
  std::vector<Hazard> held_;
};

// Within a model it is normal, with Tsiatis's (1981) variance.
class CumulativeHazards final : public MixtureSource {
 public:
  CumulativeHazards(const Average& average, Combinations rows, const Vector& times,
                    const int* strata)
      : average_(average), rows_(std::move(rows)), times_(times), strata_(strata) {}

  [[nodiscard]] std::int64_t rows() const override { return rows_.count() * length(times_); }
  Vector mean(Monitor& /*monitor*/) const override { throw InputError(kOnlyQuantiles); }
  Vector sd(Monitor& /*monitor*/) const override { throw InputError(kOnlyQuantiles); }

  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    const std::int64_t each = std::max(1, length(times_));
    const std::int64_t top = first / each;
    const std::int64_t count_of_rows = ((end + each - 1) / each) - top;
    // Part of one row needs only its own times.
    const std::int64_t early = count_of_rows == 1 ? first % each : 0;
    const Vector times(times_.begin() + early,
                       count_of_rows == 1 ? times_.begin() + (end - (top * each)) : times_.end());
    Curves curves(average_, count_of_rows, strata_ != nullptr ? strata_ + top : nullptr, times,
                  monitor);
    curves.for_each_stretch(true, [&](int start, int count) {
      const Derived hazards{count, [&](auto&&... what) { derive(curves, top, count, what...); }};
      visit_derived(average_, rows_, top, top + count_of_rows, hazards, monitor,
                    [&](std::int64_t cell, const Mixture& mixture) {
                      const std::int64_t own =
                          (cell / count * each) + early + start + (cell % count);
                      if (own >= first && own < end) work(own, mixture);
                    });
    });
  }

 private:
  static constexpr const char* kOnlyQuantiles = "cumulative hazards have only quantiles";

  static void derive(const Curves& curves, std::int64_t top, int count, int model,
                     const kernels::Coefficients& own, const RowLines& lines, double* means,
                     double* variances) {
    const Hazard& baseline = curves.of(model);
    Vector row(own.size);
    Eigen::RowVectorXd along(own.size);
    for (int i = 0; i < lines.lines.columns(); ++i) {
      for (int j = 0; j < own.size; ++j) row[j] = lines.lines[own.columns[j]][i];
      multiply_root(own.root, row, along.data());
      const double eta = std::inner_product(row.begin(), row.end(), own.mean, lines.offsets[i]);
      for (int t = curves.place(lines.first + i - top), end = t + count; t < end; ++t) {
        const double log_total = baseline.log_total[t];
        const double total = *means++ =
            log_total == -kInfinity
                ? 0
                : std::exp(std::clamp(log_total + eta, -kLargestLogHazard, kLargestLogHazard));
        *variances++ =
            square(total) * (baseline.variance[t] + (along - baseline.means.row(t)).squaredNorm());
      }
    }
  }

  const Average& average_;
  Combinations rows_;
  const Vector& times_;
  const int* strata_;
};

}  // namespace

Vector Results::survival(const AnyMatrix& x, const Vector& times,
                         const PredictOptions& options) const {
  Monitor monitor(options);
  const Combinations rows = checked_rows(*average_, x, times, options, monitor);
  Curves curves(*average_, x.rows(), options.strata, times, monitor);
  const int models = length(average_->weights());
  Vector out(x.rows() * times.size());
  curves.for_each_stretch(false, [&](int first, int count) {
    average_->locate(rows, 0, x.rows(), models, monitor, [&](const Located& located) {
      const kernels::GlmKernels& kernels = *kernels::table().glm;
      Buffer values = zeros(padded(count));
      Buffer factors = values;
      for (std::int64_t i = located.first; i < located.end && !monitor.cancelled(); ++i) {
        double* curve = &out[(i * times.size()) + first];
        for (std::ptrdiff_t model = 0; model < models; ++model) {
          const double eta =
              rows.origin(i) + located.locations[located.at(i) + (model * kTileRows)];
          const double* baseline = &curves.of(model).log_total[curves.place(i)];
          for (int t = 0; t < count; ++t) values[t] = baseline[t] + eta;
          std::fill(factors.begin(), factors.end(), -1.0);
          kernels.weighted_exp(values.data(), factors.data(), length(values));
          std::fill(factors.begin(), factors.end(), average_->weights()[model]);
          kernels.weighted_exp(values.data(), factors.data(), length(values));
          for (int t = 0; t < count; ++t) curve[t] = std::min(1.0, curve[t] + values[t]);
        }
      }
    });
  });
  return out;
}

Distributions cumulative_hazards(const Average& average, const AnyMatrix& x, const Vector& times,
                                 const PredictOptions& options) {
  const Clusters& clusters = average.posterior().clusters;
  require(!clusters.active() || clusters.are_rows,
          "with clusters, survival curves have no intervals, since the baseline's error would take "
          "the rows as independent. Hazard ratios have them");
  Monitor monitor(options);
  return Distributions(std::make_shared<CumulativeHazards>(
      average, checked_rows(average, x, times, options, monitor), times, options.strata));
}

Vector quantiles_of_survival(const Distributions& hazards, Vector probabilities,
                             const RunOptions& options) {
  for (double& each : probabilities) {
    require(each >= 0 && each <= 1, "q must hold probabilities from 0 to 1");
    each = 1 - each;
  }
  Vector out = hazards.quantile(probabilities, options);
  for (double& each : out) each = std::exp(-std::max(0.0, each));
  return out;
}

Vector Results::survival_quantiles(const AnyMatrix& x, const Vector& times,
                                   const Vector& probabilities,
                                   const PredictOptions& options) const {
  return quantiles_of_survival(cumulative_hazards(*average_, x, times, options), probabilities,
                               options);
}

}  // namespace bayesleaps
