#include "glm/families/parts/shape.hpp"

namespace bayesleaps {
namespace {

// Enough to halve the whole range down to rounding.
constexpr int kMostShapeSteps = 100;
// In the log of the shape.
constexpr double kLongestStep = 2;
constexpr double kShortShapeStep = 1e-7;
// In the loss.
constexpr double kFlatGain = 1e-13;

}  // namespace

double ShapedLikelihood::evaluate(const double* eta) {
  prepare(eta);
  double loss = 0;
  if (held_ > 0) {
    shape_ = held_;
    loss = half_deviance(held_).value + response_.saturated(held_).value;
  } else {
    loss = minimise();
  }
  finish(shape_);
  return loss;
}

// Newton's method in the log, within a bracket.
double ShapedLikelihood::minimise() {
  const double least = response_.least_shape;
  const double most = response_.most_shape;
  if (!(shape_ > 0)) shape_ = guess_shape();
  shape_ = shape_ > least ? std::min(shape_, most) : least;
  double low = 0;
  double high = kInfinity;
  for (int iteration = 0;; ++iteration) {
    const kernels::ShapeSums own = half_deviance(shape_);
    const kernels::ShapeSums rest = response_.saturated(shape_);
    const double loss = own.value + rest.value;
    const double slope = shape_ * (own.first + rest.first);
    const double bend = slope + (square(shape_) * (own.second + rest.second));
    best_ = shape_;
    if (!std::isfinite(slope) || shape_ == (slope < 0 ? most : least) ||
        iteration == kMostShapeSteps)
      return loss;
    const double step = bend > 0 ? -slope / bend : std::copysign(kLongestStep, -slope);
    if (std::abs(step) < kShortShapeStep || (bend > 0 && -slope * step < kFlatGain)) {
      best_ =
          std::clamp(shape_ * std::exp(std::abs(step) < kShortShapeStep ? step : 0), least, most);
      return loss + (slope * step / 2);
    }
    (slope < 0 ? low : high) = shape_;
    double next = shape_ * std::exp(std::clamp(step, -kLongestStep, kLongestStep));
    if (shape_ > large_shape()) {
      const double growth = bend + slope > 0 ? 1 + (slope / (bend + slope)) : 0;
      if (growth > 0 || slope < 0) next = growth > 0 ? shape_ / growth : most;
    }
    if (!(next > low && next < high)) next = std::sqrt(std::max(low, least) * std::min(high, most));
    shape_ = std::clamp(next, least, most);
  }
}

}  // namespace bayesleaps
