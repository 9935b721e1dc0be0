#pragma once

namespace bayesleaps {

// Of a positive number. std::lgamma writes to a global, so two threads cannot call it.
double log_gamma(double x);
// log(x (x + 1) ... (x + count - 1)), which keeps its digits when x dwarfs the count.
double log_rising_factorial(double x, double count);

}  // namespace bayesleaps
