#pragma once

namespace bayesleaps {

// Of a positive number. std::lgamma writes to a global, so two threads cannot call it.
double log_gamma(double x);
// log(x (x + 1) ... (x + count - 1)), which keeps its digits when x dwarfs the count.
double log_rising_factorial(double x, double count);

// log(Gamma(x)) - x log(x) + x, which is convex, with its first two derivatives.
struct GammaRest {
  double value, first, second;
};
GammaRest gamma_rest(double x);

// A distribution's probability up to a point and above it, each to its own precision.
struct Tails {
  double lower, upper;
  // Of a gamma, x times its density. 0 where it is not worked out.
  double height = 0;
};
// The regularised incomplete functions. `rest` is 1 - x.
Tails gamma_tails(double shape, double x);
Tails beta_tails(double a, double b, double x, double rest);

}  // namespace bayesleaps
