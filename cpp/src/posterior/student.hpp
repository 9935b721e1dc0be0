#pragma once

#include "support/common.hpp"
#include "support/random.hpp"

namespace bayesleaps {

// Student's t in logs, since its tails outlast float64. Infinite freedom is the normal.
class Student {
 public:
  explicit Student(double freedom);

  // Both take the distance from the centre.
  [[nodiscard]] double log_density(double distance) const;
  [[nodiscard]] double log_survival(double distance) const;

 private:
  double freedom_;
  double log_peak_;
};

// The variance over the squared scale.
inline double student_inflation(double freedom) {
  return freedom > 2 ? 1 / (1 - (2 / freedom)) : kInfinity;
}

// The variance of a t with that inflation. A point has none, whatever its freedom.
inline double inflated(double inflation, double squared_scale) {
  return squared_scale == 0 ? 0 : inflation * squared_scale;
}

// A first guess at the quantile of a lower tail of exp(log_probability).
double rough_student_quantile(double freedom, double log_probability);

double draw_normal(Random& random);
// The factor that turns standard normals into a joint t.
double draw_student_factor(double freedom, Random& random);

}  // namespace bayesleaps
