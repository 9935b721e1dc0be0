#include "support/special.hpp"

#include "support/common.hpp"

namespace bayesleaps {
namespace {

// std::tgamma overflows at 171, and from here two terms of Stirling's series are good to 1e-14.
constexpr double kLeastForStirling = 170;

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

}  // namespace bayesleaps
