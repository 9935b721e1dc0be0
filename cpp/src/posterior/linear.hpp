#pragma once

#include <memory>

#include "factor/reduction.hpp"
#include "factor/subset_factor.hpp"
#include "posterior/fits.hpp"

namespace bayesleaps {

// What it takes to fit any set of a linear posterior's terms again.
struct LinearBasis {
  explicit LinearBasis(const Posterior& posterior);

  Regressors regressors;
  std::unique_ptr<const EvidenceFormula> formula;
  std::unique_ptr<const EvidenceFormula> bic;
  Ridge ridge;
  Ridge no_ridge;
  // For each of the user's terms, -1 if it is always in or the basis lacks it.
  Indices place;
  // The sum of squares that R^2 is a share of.
  double total_squares;
};

std::unique_ptr<Fitter> make_linear_fitter(const Posterior& posterior);

}  // namespace bayesleaps
