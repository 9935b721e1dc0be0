#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "posterior/combinations.hpp"
#include "posterior/fits.hpp"
#include "posterior/source.hpp"
#include "support/lazy.hpp"

namespace bayesleaps {

// Which variance a model contributes. Under BIC and AIC a coefficient reports its squared standard
// error, where a prediction has the variance of its t.
enum class Spread : std::uint8_t { kCoefficient, kPrediction };

// What the models make of some combinations: a location and a squared scale for each pair.
struct Located {
  std::int64_t first;  // The combinations.
  std::int64_t end;
  const double* locations;
  const double* squares;
  std::ptrdiff_t tile_stride;
  int worker;

  // Successive models are kTileRows apart.
  [[nodiscard]] std::ptrdiff_t at(std::int64_t combination) const {
    return (((combination / kTileRows) - (first / kTileRows)) * tile_stride) +
           (combination % kTileRows);
  }
};

// A posterior's slopes, averaged over its models, in the basis's scaled units.
class Average {
 public:
  Average(std::shared_ptr<const Posterior> posterior, std::unique_ptr<const Refitter> refitter);

  [[nodiscard]] const Posterior& posterior() const { return *posterior_; }
  [[nodiscard]] const std::vector<double>& weights() const { return posterior_->models.weight; }
  [[nodiscard]] const Refitter& refitter() const { return *refitter_; }
  [[nodiscard]] const Axes& axes() const { return axes_; }
  const Fits& fits(Monitor& monitor) const;

  // One slope over the stored models.
  struct Slope {
    double in = 0;   // The weight of the models that hold it,
    double out = 0;  // and of the others: 1 - in would lose its digits.
    MeanAndVariance given;

    [[nodiscard]] double mean() const { return in * given.mean; }
  };
  const std::vector<Slope>& slopes(Monitor& monitor) const;

  // These use the exact moments, where the posterior has them.
  [[nodiscard]] bool has_moments() const { return !posterior_->moments.mean.empty(); }
  const std::vector<double>& mean(Monitor& monitor) const;
  double variance(int slope, Monitor& monitor) const;
  struct Covariance {
    Block slopes;
    double noise = 0;  // Infinite where variances do not exist, and `slopes` then means nothing.
    double row_noise = 0;
  };
  Covariance covariance(const Indices& slopes, Spread spread, Monitor& monitor) const;

  // In the data's units.
  std::vector<double> mean(const Combinations& combinations, Monitor& monitor) const;
  std::vector<double> mean_through(const Combinations& combinations,
                                   const MixtureSource::Transform& transform,
                                   Monitor& monitor) const;
  std::vector<double> sd(const Combinations& combinations, Spread spread, Monitor& monitor) const;

  // Hands `work` the combinations from `first` up to `end` in batches, under the leading `models`.
  void locate(const Combinations& combinations, std::int64_t first, std::int64_t end, int models,
              Monitor& monitor, const std::function<void(const Located&)>& work) const;
  // As MixtureSource::visit.
  void visit(const Combinations& combinations, std::int64_t first, std::int64_t end,
             Monitor& monitor, const MixtureSource::Work& work) const;

 private:
  [[nodiscard]] bool uses_moments(Spread spread) const;
  [[nodiscard]] bool worth_a_form(const Combinations& combinations, Spread spread,
                                  Monitor& monitor) const;
  // The covariance of all slopes, folded into its upper triangle.
  const Covariance& form(Spread spread, Monitor& monitor) const;
  double row_noise(Spread spread, Monitor& monitor) const;
  Covariance covariance_of_models(const Indices& slopes, Spread spread, Monitor& monitor) const;

  std::shared_ptr<const Posterior> posterior_;
  std::unique_ptr<const Refitter> refitter_;
  Axes axes_;
  Lazy<Fits> fits_;
  Lazy<std::vector<Slope>> slopes_;
  Lazy<std::vector<double>> mean_;
  Lazy<Covariance> coefficient_form_;
  Lazy<Covariance> prediction_form_;
};

inline double inflation_of(const FitFigures& figures, Spread spread) {
  return spread == Spread::kCoefficient ? figures.inflation : student_inflation(figures.freedom);
}

}  // namespace bayesleaps
