#pragma once

#include <string>
#include <vector>

#include "bayesleaps/distributions.hpp"

namespace bayesleaps {

// Makes Data a generalised linear or Cox regression. Its weights are then frequencies. Each array
// has a number for each row, and is copied.
struct Glm {
  // "binomial": y is 0 or 1, or a count of successes. "poisson": y is a count. "cox": y is a time.
  std::string family;
  // For "binomial", null or the failures. For "cox", 1 for an event and 0 for a censored time.
  const double* second = nullptr;
  // Null, or a known part of the linear predictor.
  const double* offset = nullptr;
  // Breslow's rule for tied times, in place of Efron's.
  bool breslow = false;
};

// A GLM's predictions are distributions of the linear predictor. These take them to the response
// scale: a probability, an expected count, or a hazard relative to that at the mean of X.
struct ResponseMoments {
  // The average of the models' fitted values.
  std::vector<double> mean;
  // By the delta method within each model, with the spread between models.
  std::vector<double> sd;
};
ResponseMoments response_moments(const Distributions& linear, const std::string& family,
                                 const RunOptions& options = {});

// The log of the averaged probability of each outcome: 0 or 1, or a count. `y` has a row of
// outcomes for each row, and the result has its shape.
std::vector<double> log_probability(const Distributions& linear, const std::string& family,
                                    const MatrixView& y, const RunOptions& options = {});

}  // namespace bayesleaps
