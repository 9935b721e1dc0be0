#pragma once

namespace bayesleaps {

class SteadyExpansion;

// Moves the point to the minimum of its loss less half the log determinant of its Hessian, which is
// always finite (Firth 1993; for Cox models, Heinze and Schemper 2001), and factors it there.
void fit_firth(SteadyExpansion& fit);

}  // namespace bayesleaps
