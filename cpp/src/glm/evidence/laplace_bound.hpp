#pragma once

// Ceilings on Laplace's approximation, from the posterior mode of the model with every column.
//
// Let F be the penalised loss, F* its value there, and w the rows' curvatures there. A model's own
// mode moves each eta by some d, and F - F* is at least the sum of w (exp(-|d|) + |d| - 1), since a
// row's curvature falls by at most the factor exp(-|d|). The log determinant is convex in the log
// curvatures, so it falls by at most the sum of h |d|, where the leverage h is at most w q, and q
// is the variance of eta in the full model. For any rate above every q, that sum is at most rate (F
// - F*), plus the sum of h psi(q / rate), where psi(u) = 1 + (1 - u) log(1 - u) / u. What is left
// is the log determinant at w, which for k columns is at least that of the k least eigenvalues.
//
// A Cox model's Hessian is a sum over pairs of rows in a risk set, as a multinomial one is over
// pairs of classes, so the same holds with each row's share of the risk for w, the largest variance
// of a difference for q, and twice the leverage.

#include <memory>
#include <vector>

#include "glm/evidence/slope_prior.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// A model of k columns has at most the log evidence  top[k] - slope (F - least),  and F is at least
// `least`. Past the end of `top`, its last entry holds.
struct LaplaceBound {
  double least;
  double slope;
  Vector top;
};

// None if the columns are too many to fit together, or the response is not steady.
std::vector<LaplaceBound> laplace_bounds(const NullFit& null, const SlopePrior& prior,
                                         Monitor& monitor);

std::unique_ptr<Ceiling> make_laplace_ceiling(std::vector<LaplaceBound> bounds, int most_columns);

}  // namespace bayesleaps
