#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "kernels/results.hpp"
#include "posterior/student.hpp"
#include "support/block.hpp"
#include "support/curve_table.hpp"

namespace bayesleaps {

// A mixture of Student t distributions. One thread reuses one for many rows.
//
// Components of scale 0 share a location, and make a spike there. One of scale NaN has an unknown
// shape, and makes NaN of every figure that depends on it.
class Mixture {
 public:
  Mixture();

  // The weights sum to 1.
  void set_shapes(const std::vector<double>& weight, const std::vector<double>& freedom);
  // Component i has location origin + unit * location[i * stride] and scale
  // unit * sqrt(squared_scale[i * stride]).
  void place(const double* location, const double* squared_scale, std::ptrdiff_t stride,
             double origin, double unit);

  [[nodiscard]] double cdf(double y) const;
  // The probability of a value above y.
  [[nodiscard]] double survival(double y) const;
  // Of the part beside the spike.
  [[nodiscard]] double log_density(double y) const;
  [[nodiscard]] double quantile(double probability) const;
  [[nodiscard]] double crps(double y) const;
  void draw(Random& random, std::int64_t count, double* out) const;

  struct Component {
    double weight, freedom, location, scale;
  };
  [[nodiscard]] int size() const { return length(curve_); }
  [[nodiscard]] Component component(int i) const;
  // The same object until they are set again.
  struct Shapes {
    std::vector<double> weight, freedom;
  };
  [[nodiscard]] const std::shared_ptr<const Shapes>& shapes() const { return shapes_; }
  void write(double* location, double* scale) const;

 private:
  // In scales. Unused pieces cost nothing, so the table reaches far past any ordinary value.
  static constexpr double kFarthestInTable = 0x1p63;

  // The log probability that sign * Y is below a point, and its derivatives in steps of
  // `narrowest_`: the first, and the second over the first.
  struct Tail {
    double log_probability, rate, bend;
  };

  // These work before `origin_` and `unit_` apply, and leave out the spike.
  [[nodiscard]] kernels::Components components() const;
  [[nodiscard]] Tail tail(double y, double sign) const;
  [[nodiscard]] double far_log_density(double y) const;
  [[nodiscard]] double solve(double probability, double sign) const;
  [[nodiscard]] double probability_beyond(double y, double sign) const;
  [[nodiscard]] double squared_tail_integral(double y, double sign) const;
  // None unless the components are alike, with light tails.
  [[nodiscard]] std::optional<double> crps_on_a_grid(double y) const;
  [[nodiscard]] double reduced(double y) const { return (y - origin_) / unit_; }

  std::map<double, int> curve_of_freedom_;
  std::vector<Student> students_;
  kernels::CurveTable table_;

  std::shared_ptr<const Shapes> shapes_;
  Buffer all_weight_;
  Indices curve_;
  std::vector<std::int64_t, AlignedAllocator<std::int64_t>> origins_;
  Buffer weight_;  // Zero for the spike.
  Buffer location_;
  Buffer precision_;
  Buffer over_freedom_;
  double least_freedom_ = 0;

  double origin_ = 0;
  double unit_ = 1;
  double spike_ = 0;
  double spike_location_ = 0;
  double unknown_ = 0;
  double smooth_ = 0;
  double centre_ = 0;
  double spread_ = 0;
  double narrowest_ = 0;
  // Bounds a component's distance from the centre, plus its scale.
  double reach_ = 0;
};

// Draws positions in proportion to weights.
class WeightedChoice {
 public:
  explicit WeightedChoice(std::vector<double> weights) : sums_(std::move(weights)) {
    std::partial_sum(sums_.begin(), sums_.end(), sums_.begin());
  }
  int operator()(Random& random) const {
    const double drawn = random.uniform() * sums_.back();
    return static_cast<int>(std::lower_bound(sums_.begin(), sums_.end(), drawn) - sums_.begin());
  }

 private:
  std::vector<double> sums_;
};

}  // namespace bayesleaps
