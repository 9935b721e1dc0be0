// From the linear predictor to probabilities, counts and survival curves.

#include "bayesleaps/glm.hpp"
#include "glm/cox.hpp"
#include "glm/fitter.hpp"
#include "posterior/average.hpp"

namespace bayesleaps {
namespace {

// std::lgamma writes to a global, so two threads cannot call it.
double log_factorial(double count) {
  if (count < 170) return std::log(std::tgamma(count + 1));
  const double stirling = (1 - (1 / (30 * count * count))) / (12 * count);
  return (count * (std::log(count) - 1)) + (std::log(2 * kPi * count) / 2) + stirling;
}

// The most baseline hazards that are held at once.
constexpr std::int64_t kMostHazards = 1 << 24;

// Models by times.
Vector log_baselines(const GlmBasis& basis, const Fits& fits, const Vector& times,
                     Monitor& monitor) {
  const GlmDesign& design = basis.design;
  const std::vector<RiskSet>& sets = design.risk_sets;
  Indices latest;
  for (const double time : times) {
    const auto is_later = [&](const RiskSet& set) { return design.y[set.tied] > time; };
    latest.push_back(
        static_cast<int>(std::partition_point(sets.begin(), sets.end(), is_later) - sets.begin()));
  }
  Vector out(fits.count() * times.size());
  for_each_part(monitor, 0, fits.count(), 64, [&](auto from, auto to, int /*worker*/) {
    CoxLikelihood likelihood(design);
    for (auto model = static_cast<int>(from); model < to && !monitor.cancelled(); ++model) {
      Buffer eta = design.offset;
      for (auto entry = fits.start(model); entry < fits.start(model + 1); ++entry) {
        for (int i = 0; i < design.rows(); ++i)
          eta[i] += fits.mean(entry) * design.x[fits.column(entry)][i];
      }
      likelihood.evaluate(eta.data());
      Vector hazards = likelihood.log_cumulative_hazard();
      hazards.push_back(-kInfinity);
      for (int t = 0; t < length(times); ++t) out[(model * times.size()) + t] = hazards[latest[t]];
    }
  });
  return out;
}

}  // namespace

ResponseMoments response_moments(const Distributions& linear, const std::string& family,
                                 const RunOptions& options) {
  const bool logistic = family_named(family) == Family::kBinomial;
  Monitor monitor(options);
  ResponseMoments out{Vector(linear.rows()), Vector(linear.rows())};
  linear.source().visit(0, linear.rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
    Vector weights(mixture.size());
    Vector means(mixture.size());
    Vector variances(mixture.size());
    for (int i = 0; i < mixture.size(); ++i) {
      const Mixture::Component part = mixture.component(i);
      const double odds = std::exp(std::min(part.location, 300.0));
      const double rest = logistic ? 1 / (1 + odds) : 1;
      weights[i] = part.weight;
      means[i] = odds * rest;
      variances[i] = square(means[i] * rest * part.scale);
    }
    const MeanAndVariance moments = mixture_moments(
        mixture.size(), 1, [&](int i) { return weights[i]; }, [&](int i) { return means[i]; },
        [&](int i) { return variances[i]; });
    out.mean[row] = std::clamp(moments.mean, 0.0, logistic ? 1 : kInfinity);
    out.sd[row] = std::sqrt(moments.variance);
  });
  return out;
}

Vector log_probability(const Distributions& linear, const std::string& family, const MatrixView& y,
                       const RunOptions& options) {
  require(family_named(family) != Family::kCox, "a Cox model gives no probability to a time");
  require(y.rows == linear.rows(), "y needs one row for each distribution");
  const bool logistic = family_named(family) == Family::kBinomial;
  Vector out(y.rows * y.columns);
  for (std::ptrdiff_t cell = 0; cell < y.rows * y.columns; ++cell) {
    const double outcome = y(cell / y.columns, cell % y.columns);
    require(
        outcome >= 0 && outcome == std::floor(outcome) && outcome < (logistic ? 2 : kInfinity),
        logistic ? "y must hold outcomes of 0 or 1" : "y must hold whole counts, none negative");
    out[cell] = -log_factorial(outcome);
  }
  Monitor monitor(options);
  linear.source().visit(0, y.rows, monitor, [&](std::int64_t row, const Mixture& mixture) {
    for (std::ptrdiff_t j = 0; j < y.columns; ++j) {
      double total = -kInfinity;
      for (int i = 0; i < mixture.size(); ++i) {
        const Mixture::Component part = mixture.component(i);
        const double eta = part.location;
        const double own =
            logistic ? -log_add(0, y(row, j) == 1 ? -eta : eta) : (y(row, j) * eta) - std::exp(eta);
        total = log_add(total, std::log(part.weight) + own);
      }
      out[(row * y.columns) + j] += total;
    }
  });
  return out;
}

Vector Results::survival(const MatrixView& x, const Vector& times,
                         const PredictOptions& options) const {
  require(average_->posterior().glm.family == "cox", "only a Cox model has survival curves");
  for (const double time : times) require(time >= 0, "times must not be negative or missing");
  Monitor monitor(options);
  const GlmBasis basis(average_->posterior());
  const Fits& fits = average_->fits(monitor);
  const Targets targets = average_->frame().new_rows(x, options, monitor);
  Vector out(x.rows * times.size());
  const int step = static_cast<int>(std::max<std::int64_t>(1, kMostHazards / fits.count()));
  for (int first = 0; first < length(times); first += step) {
    const Vector some(times.begin() + first, times.begin() + std::min(length(times), first + step));
    const Vector baselines = log_baselines(basis, fits, some, monitor);
    average_->locate(targets, 0, x.rows, fits.count(), monitor, [&](const Located& located) {
      const kernels::GlmKernels& kernels = *kernels::table().glm;
      Buffer values = zeros(padded(length(some)));
      Buffer factors = values;
      for (std::int64_t i = located.first; i < located.end && !monitor.cancelled(); ++i) {
        double* curve = &out[(i * times.size()) + first];
        for (std::ptrdiff_t model = 0; model < fits.count(); ++model) {
          const double eta =
              targets.origin(i) + located.locations[located.at(i) + (model * kTileRows)];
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
