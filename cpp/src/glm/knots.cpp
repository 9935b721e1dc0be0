#include "glm/knots.hpp"

#include <map>

namespace bayesleaps {
namespace {

// In the loss. More would widen each search, and less would add searches.
constexpr double kMostSlack = 1.5;
// A first stretch aims at this share of it, so that it and its doubles need no further halving.
constexpr double kAimedShare = 0.85;
constexpr double kKnotTolerance = 0.01;
constexpr int kMostKnotHalvings = 60;
// In the log of the shape. The error that it leaves is of its square.
constexpr double kShortStep = 1e-8;

class KnotFinder {
 public:
  KnotFinder(LossBounds& bounds, const Response& response, const Indices& columns, double most)
      : bounds_(bounds),
        response_(response),
        columns_(columns),
        most_(most),
        centre_(bounds.shape()) {
    first_stretch_ = std::sqrt(8 * kAimedShare * kMostSlack /
                               (square(centre_) * response.saturated(centre_).second));
  }

  std::vector<Knot> run() {
    const End centre = fit(centre_, bounds_.coefficients());
    // The deviance rises with the shape, so the ends of the range need no fit.
    cover(centre, {response_.least_shape, 0, centre.start});
    cover(centre, {response_.most_shape, centre.half_deviance, centre.start});
    std::vector<Knot> knots;
    for (auto& [shape, knot] : knots_) knots.push_back(std::move(knot));
    std::stable_sort(knots.begin(), knots.end(),
                     [](const Knot& a, const Knot& b) { return a.floor > b.floor; });
    return knots;
  }

 private:
  struct End {
    double shape;
    double half_deviance;  // A floor.
    Vector start;
  };

  [[nodiscard]] double saturated(double shape) const { return response_.saturated(shape).value; }

  End fit(double shape, const Vector& start) {
    bounds_.hold_shape(shape);
    if (!bounds_.approach(columns_, start)) return {shape, 0, start};
    return {shape, std::max(0.0, bounds_.floor() - saturated(shape)), bounds_.coefficients()};
  }

  // A floor under the saturated loss plus the line through two points, between them.
  [[nodiscard]] double least_with_line(double low, double at_low, double high,
                                       double at_high) const {
    const double origin = low;
    const double rise = (at_high - at_low) / (high - low);
    for (int halvings = 0;; ++halvings) {
      const kernels::ShapeSums own = response_.saturated(low);
      const double fall = std::min(0.0, own.first + rise) * (high - low);
      if (fall > -kKnotTolerance || halvings == kMostKnotHalvings)
        return own.value + at_low + (rise * (low - origin)) + fall;
      const double middle = std::sqrt(low * high);
      (response_.saturated(middle).first + rise < 0 ? low : high) = middle;
    }
  }

  // `near` is the end on the centre's side.
  void cover(const End& near, End far) {
    if (near.shape == far.shape) return;
    const bool rises = far.shape > near.shape;
    if (rises) far.half_deviance = std::max(far.half_deviance, near.half_deviance);
    const End& low = rises ? near : far;
    const End& high = rises ? far : near;
    if (least_with_line(low.shape, low.half_deviance, high.shape, high.half_deviance) > most_)
      return;
    const double slack =
        -least_with_line(low.shape, -saturated(low.shape), high.shape, -saturated(high.shape));
    if (slack <= kMostSlack) {
      for (const End* end : {&low, &high}) {
        Knot& knot =
            knots_.try_emplace(end->shape, Knot{end->shape, 0, 0, end->start}).first->second;
        knot.slack = std::max(knot.slack, slack);
        knot.floor = end->half_deviance + saturated(end->shape);
      }
      return;
    }
    const double stretch =
        std::min(std::abs(std::log(far.shape / near.shape)) / 2,
                 std::max(first_stretch_, std::abs(std::log(near.shape / centre_))));
    const End middle = fit(near.shape * std::exp(rises ? stretch : -stretch), near.start);
    cover(near, middle);
    cover(middle, far);
  }

  LossBounds& bounds_;
  const Response& response_;
  const Indices& columns_;
  double most_;
  double centre_;
  double first_stretch_;  // In the log of the shape.
  std::map<double, Knot> knots_;
};

}  // namespace

std::vector<Knot> find_knots(LossBounds& bounds, const Response& response, const Indices& columns,
                             double most) {
  if (response.scales_with_shape) return {{bounds.shape(), 0, 0, bounds.coefficients()}};
  return KnotFinder(bounds, response, columns, most).run();
}

// Newton's method finds the own shape of the worst such model, by a function that is convex in its
// log.
double most_loss_at(double shape, const Response& response, double most) {
  if (std::isinf(most)) return most;
  for (double own = shape, done = 0;; ++done) {
    const kernels::ShapeSums rest = response.saturated(own);
    const double step = (rest.value - (own * rest.first) - most) / (square(own) * rest.second);
    const double next = std::clamp(own * std::exp(step), response.least_shape, response.most_shape);
    if (std::abs(step) < kShortStep || next == own || done == kMostKnotHalvings)
      return (shape / own * (most - rest.value)) + response.saturated(shape).value;
    own = next;
  }
}

}  // namespace bayesleaps
