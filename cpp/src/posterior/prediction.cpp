#include <utility>

#include "posterior/average.hpp"

namespace bayesleaps {
namespace {

class Predictions : public MixtureSource {
 public:
  Predictions(std::shared_ptr<const Average> average, Combinations combinations)
      : average_(std::move(average)), combinations_(std::move(combinations)) {}

  [[nodiscard]] std::int64_t rows() const override { return combinations_.count(); }
  std::vector<double> spreads(Monitor& monitor) const override {
    const Fits& fits = average_->fits(monitor);
    std::vector<double> each(fits.count(), average_->posterior().glm.dispersion);
    for (int model = 0; model < fits.count(); ++model) {
      if (fits.figures(model).shape > 0) each[model] = fits.figures(model).shape;
    }
    return each;
  }
  std::vector<double> mean(Monitor& monitor) const override {
    return average_->mean(combinations_, monitor);
  }
  std::vector<double> sd(Monitor& monitor) const override {
    return average_->sd(combinations_, Spread::kPrediction, monitor);
  }
  std::vector<double> mean_through(const Transform& transform, Monitor& monitor) const override {
    return average_->mean_through(combinations_, transform, monitor);
  }
  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    average_->visit(combinations_, first, end, monitor, work);
  }

 protected:
  [[nodiscard]] const Average& average() const { return *average_; }
  [[nodiscard]] const Combinations& combinations() const { return combinations_; }

 private:
  std::shared_ptr<const Average> average_;
  Combinations combinations_;
};

double full_model_freedom(const Basis& basis) {
  return static_cast<double>(basis.rows - basis.fixed - basis.optional_columns);
}

// R's predict.bicreg. The variance is the mean RSS over the full model's degrees of freedom, plus
// the variance between models. Each model is a normal with that whole variance.
class BicregPredictions final : public Predictions {
 public:
  using Predictions::Predictions;

  std::vector<double> sd(Monitor& monitor) const override {
    std::vector<double> out(rows());
    with_variances(0, rows(), monitor, [&](const Located&, std::int64_t i, double variance) {
      out[i] = combinations().unit(i) * std::sqrt(variance);
    });
    return out;
  }

  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    const std::vector<double>& weights = average().weights();
    PerWorker<Mixture> mixtures(monitor);
    PerWorker<std::vector<double>> buffers(monitor);
    with_variances(first, end, monitor,
                   [&](const Located& located, std::int64_t i, double variance) {
                     Mixture& mixture = mixtures[located.worker];
                     if (mixture.size() == 0) {
                       mixture.set_shapes(weights, std::vector<double>(weights.size(), kInfinity));
                     }
                     std::vector<double>& squares = buffers[located.worker];
                     squares.assign(weights.size() * kTileRows, variance);
                     mixture.place(located.locations + located.at(i), squares.data(), kTileRows,
                                   combinations().origin(i), combinations().unit(i));
                     work(i, mixture);
                   });
  }

 private:
  template <class Use>
  void with_variances(std::int64_t first, std::int64_t end, Monitor& monitor, Use use) const {
    const Fits& fits = average().fits(monitor);
    const std::vector<double>& weights = average().weights();
    double noise = 0;
    for (int model = 0; model < fits.count(); ++model) {
      noise += weights[model] * fits.figures(model).rss;
    }
    noise /= full_model_freedom(average().posterior().basis);
    average().locate(
        combinations(), first, end, fits.count(), monitor, [&](const Located& located) {
          for (std::int64_t i = located.first; i < located.end; ++i) {
            const double* locations = located.locations + located.at(i);
            const MeanAndVariance between = mixture_moments(
                fits.count(), 1, [&](int model) { return weights[model]; },
                [&](std::ptrdiff_t model) { return locations[model * kTileRows]; },
                [](int /*model*/) { return 0.0; });
            use(located, i, between.variance + (noise * combinations().row_leverage(i)));
          }
        });
  }
};

}  // namespace

Distributions Results::predict(const AnyMatrix& x, const PredictOptions& options) const {
  require(average_->posterior().glm.classes == 0,
          "a fit of classes has no single linear predictor; use predict_classes");
  average_->refitter().check(options);
  require(!options.mean_response || options.weights == nullptr,
          "weights do not apply to the mean response, which has no noise; leave them out");
  require(!options.bicreg || !options.mean_response,
          "the bicreg method has no distribution for the mean response; use the default method");
  require(!options.bicreg || full_model_freedom(average_->posterior().basis) > 0,
          "the bicreg method needs more rows than the full model has coefficients; use the default "
          "method");
  Monitor monitor(options);
  Combinations combinations = average_->axes().new_rows(x, options, monitor);
  if (options.bicreg) {
    return Distributions(std::make_shared<BicregPredictions>(average_, std::move(combinations)));
  }
  return Distributions(std::make_shared<Predictions>(average_, std::move(combinations)));
}

}  // namespace bayesleaps
