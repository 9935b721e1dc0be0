#include "support/special.hpp"

#include <utility>

#include "support/common.hpp"

namespace bayesleaps {
namespace {

// std::tgamma overflows at 171, and from here two terms of Stirling's series are good to 1e-14.
constexpr double kLeastForStirling = 170;

// From here five terms are good to the last bit.
constexpr double kLeastForLongSeries = 15;
// Past this shape a cube root is normal to 1e-8, and a series would take thousands of terms.
constexpr double kMostShapeForSeries = 1e6;
// Only a guard against a cycle of rounding errors.
constexpr int kMostTerms = 100'000;

// b0 + a1 / (b1 + a2 / (b2 + ...)), by Lentz's method. term(i) gives a_i and b_i.
template <class Term>
double continued_fraction(double first, const Term& term) {
  const auto nonzero = [](double x) { return std::abs(x) < 1e-300 ? 1e-300 : x; };
  double value = nonzero(first);
  double upper = value;
  double lower = 0;
  for (int i = 1; i < kMostTerms; ++i) {
    const auto [a, b] = term(i);
    lower = 1 / nonzero(b + (a * lower));
    upper = nonzero(b + (a / upper));
    value *= upper * lower;
    if (!(std::abs((upper * lower) - 1) > 4 * kEpsilon)) break;
  }
  return value;
}

// shape * (log(ratio) - ratio + 1), for the ratio of x to the shape.
double log_kernel(double shape, double x) {
  const double gap = (x - shape) / shape;
  return shape * ((gap > -0.5 ? std::log1p(gap) : std::log(x / shape)) - gap);
}

double stirling_remainder(double x) { return (1 - (1 / (30 * x * x))) / (12 * x); }

}  // namespace

double log_gamma(double x) {
  if (x < kLeastForStirling) return std::log(std::tgamma(x));
  return ((x - 0.5) * std::log(x)) - x + (std::log(2 * kPi) / 2) + stirling_remainder(x);
}

double log_rising_factorial(double x, double count) {
  if (x < kLeastForStirling) return log_gamma(x + count) - log_gamma(x);
  return ((x - 0.5) * std::log1p(count / x)) + (count * (std::log(x + count) - 1)) +
         stirling_remainder(x + count) - stirling_remainder(x);
}

GammaRest gamma_rest(double x) {
  GammaRest out{0, 0, 0};
  double z = x;
  if (x < kLeastForLongSeries) {
    double product = 1;
    for (; z < kLeastForLongSeries; z += 1) {
      const double inverse = 1 / z;
      product *= z;
      out.first -= inverse;
      out.second += square(inverse);
    }
    const double log_ratio = std::log(z / x);
    out.value = (z * log_ratio) + ((z - x) * (std::log(x) - 1)) - std::log(product);
    out.first += log_ratio;
    out.second += (1 / z) - (1 / x);
  }
  const double u = 1 / z;
  const double v = u * u;
  out.value +=
      (std::log(2 * kPi * u) / 2) +
      (u * ((1.0 / 12) -
            (v * ((1.0 / 360) - (v * ((1.0 / 1260) - (v * ((1.0 / 1680) - (v / 1188)))))))));
  out.first -=
      (u / 2) + (v * ((1.0 / 12) -
                      (v * ((1.0 / 120) - (v * ((1.0 / 252) - (v * ((1.0 / 240) - (v / 132)))))))));
  out.second +=
      (v / 2) + (u * v * ((1.0 / 6) - (v * ((1.0 / 30) - (v * ((1.0 / 42) - (v / 30)))))));
  return out;
}

Tails gamma_tails(double shape, double x) {
  if (!(x > 0)) return {0, 1};
  if (x == kInfinity) return {1, 0};
  if (shape > kMostShapeForSeries) {
    const double variance = 1 / (9 * shape);
    const double deviate = (std::cbrt(x / shape) - 1 + variance) / std::sqrt(2 * variance);
    return {std::erfc(-deviate) / 2, std::erfc(deviate) / 2};
  }
  const double height = std::exp(log_kernel(shape, x) - gamma_rest(shape).value);
  if (x < shape + 1) {
    double term = 1 / shape;
    double total = term;
    for (int i = 1; term > kEpsilon * total; ++i) total += term *= x / (shape + i);
    const double lower = std::min(1.0, height * total);
    return {lower, 1 - lower, height};
  }
  const double upper = height / continued_fraction(x + 1 - shape, [&](int i) {
                         return std::pair(i * (shape - i), x + 1 - shape + (2 * i));
                       });
  return {1 - upper, upper, height};
}

Tails beta_tails(double a, double b, double x, double rest) {
  if (!(x > 0)) return {0, 1};
  if (!(rest > 0)) return {1, 0};
  const bool is_upper = x * (b + 1) > rest * (a + 1);
  if (is_upper) {
    std::swap(a, b);
    std::swap(x, rest);
  }
  const double height =
      std::exp(log_kernel(a, x * (a + b)) + log_kernel(b, rest * (a + b)) +
               gamma_rest(a + b).value - gamma_rest(a).value - gamma_rest(b).value);
  const double tail = std::min(1.0, height / a / continued_fraction(1, [&](int i) {
                                      const int m = i / 2;
                                      const double top =
                                          i % 2 == 0 ? m * (b - m) : -(a + m) * (a + b + m);
                                      return std::pair(top * x / ((a + i - 1) * (a + i)), 1.0);
                                    }));
  return is_upper ? Tails{1 - tail, tail} : Tails{tail, 1 - tail};
}

}  // namespace bayesleaps
