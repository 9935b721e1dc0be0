#include "posterior/student.hpp"

namespace bayesleaps {
namespace {

// Stands for the normal, from which it parts only where a log density is near overflow.
constexpr double kMostFreedom = 1e300;
// From here three terms of Stirling's series are exact to rounding. std::tgamma overflows near 340.
constexpr double kLeastFreedomForStirling = 200;
// The series is subtracted from a half, which within 3 scales costs under three digits.
constexpr double kMostSquareForSeries = 9;

double log_peak(double freedom) {
  if (freedom < kLeastFreedomForStirling) {
    return std::log(std::tgamma((freedom + 1) / 2) / std::tgamma(freedom / 2) /
                    std::sqrt(freedom * kPi));
  }
  // Stirling's series, where a difference of log gammas would cancel.
  const double inverse = 1 / square(freedom);
  return (-0.5 * std::log(2 * kPi)) - ((0.25 - (inverse * ((1. / 24) - (inverse / 20)))) / freedom);
}

// Marsaglia and Tsang 2000.
double draw_gamma(double shape, Random& random) {
  const double boost = shape < 1 ? std::pow(random.uniform(), 1 / shape) : 1;
  const double d = (shape < 1 ? shape + 1 : shape) - (1. / 3);
  for (;;) {
    const double z = draw_normal(random);
    const double root = 1 + (z / std::sqrt(9 * d));
    const double v = root * root * root;
    if (v > 0 && -random.exponential() < (0.5 * z * z) + (d * (1 - v + std::log(v)))) {
      return boost * d * v;
    }
  }
}

}  // namespace

Student::Student(double freedom)
    : freedom_(std::min(freedom, kMostFreedom)), log_peak_(log_peak(freedom_)) {}

double Student::log_density(double distance) const {
  const double z = distance / std::sqrt(freedom_);
  return log_peak_ - ((freedom_ + 1) * (z < 1e100 ? 0.5 * std::log1p(z * z) : std::log(z)));
}

// The incomplete beta function, in two forms whose terms are all positive at any freedom.
double Student::log_survival(double distance) const {
  const double squared = square(distance);
  if (squared <= std::min(freedom_, kMostSquareForSeries)) {
    const double x = squared / (freedom_ + squared);
    double total = 1;
    double term = 1;
    for (int n = 0; term > kEpsilon * total; ++n) {
      term *= x * (((freedom_ + 1) / 2) + n) / (1.5 + n);
      total += term;
    }
    return std::log(0.5 - (distance * std::exp(log_density(distance)) * total));
  }
  if (!(distance < kInfinity)) return -distance;
  // Gauss's continued fraction for 2F1(1/2, 1; half + 1; -w), by Lentz's method.
  const double half = freedom_ / 2;
  const double w = freedom_ / squared;
  double fraction = 1;
  double c = 1;
  double d = 0;
  for (int n = 1; n == 1 || std::abs((c * d) - 1) > 4 * kEpsilon; ++n) {
    const double rising = half + ((n - 1) / 2.0);
    const double term = w / (half + n) * (n / 2.0) * (rising / (half + n - 1));
    d = 1 / (1 + (term * d));
    c = 1 + (term / c);
    fraction *= c * d;
  }
  return log_density(distance) + std::log(((1 / distance) + (distance / freedom_)) / fraction);
}

// Abramowitz and Stegun 26.2.23 and 26.7.5.
double rough_student_quantile(double freedom, double log_probability) {
  const double t = std::sqrt(-2 * log_probability);
  const double z = ((2.515517 + (t * (0.802853 + (t * 0.010328)))) /
                    (1 + (t * (1.432788 + (t * (0.189269 + (t * 0.001308))))))) -
                   t;
  const double s = z * z;
  return z * (1 + ((((s + 1) / 4) + (((((5 * s) + 16) * s) + 3) / (96 * freedom))) / freedom));
}

double draw_normal(Random& random) {
  const double radius = std::sqrt(2 * random.exponential());
  return radius * std::cos(2 * kPi * random.uniform());
}

double draw_student_factor(double freedom, Random& random) {
  return freedom > 1 / kEpsilon ? 1 : std::sqrt(freedom / 2 / draw_gamma(freedom / 2, random));
}

}  // namespace bayesleaps
