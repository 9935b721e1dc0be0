#pragma once

// With b the estimates and V their covariance by the jackknife over G clusters, a model's residual
// sum of squares is taken as G - 1 plus the Wald statistic of the optional columns that it lacks.
// That is a linear problem of G rows and one fixed column, whose Gram matrix is the inverse of V's
// block for the optional columns. Its forced rows give the forced coefficients, given the others.

#include "clusters/jackknife.hpp"

namespace bayesleaps {

struct WaldProblem {
  // Its columns are numbered as coefficients are.
  std::shared_ptr<const Reduction> reduction;
  Indices lone;  // As in Clusters.
};

// The same terms, with so many coefficients for each column.
TermGraph coefficient_graph(TermGraph graph, int blocks);

// In a GLM, whose columns are centred, coefficients come out in the units of its design. Otherwise
// they are in the data's.
WaldProblem make_wald_problem(const Reduction& plain, const Span& span, Jackknife fit, bool is_glm,
                              Monitor& monitor);

}  // namespace bayesleaps
