#pragma once

#include <optional>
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
  // The variance of a count over the likelihood's. If unset, it is estimated where the data clearly
  // show it to be above 1.
  std::optional<double> dispersion = std::nullopt;
};

// What a caller needs to know of a family, to read its response and to label its results.
struct FamilyTraits {
  std::string name;
  // What exp of a coefficient is called.
  std::string ratio;
  // The columns of y: in words, and their number. The second is Glm::second.
  std::string shape;
  int least_columns = 1;
  int most_columns = 1;
  // Whether one column of y stands for two categories, coded 0 and 1.
  bool takes_levels = false;
  bool has_dispersion = false;
  // Whether y holds times, with a baseline hazard in place of the intercept and a rule for ties.
  bool has_baseline = false;
  // What BIC's n counts.
  std::string sample_unit = "cases";
  // How many linear predictors a row has.
  int predictors = 1;
};
std::vector<FamilyTraits> glm_families();

// Value by value: the linear predictor of a mean, which counts as the nearer end of its range if it
// is outside; the mean of a linear predictor; and that function's derivative, at a mean.
std::vector<double> link_of(const std::string& family, std::vector<double> means);
std::vector<double> mean_of(const std::string& family, std::vector<double> etas);
std::vector<double> slope_at(const std::string& family, std::vector<double> means);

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
// The mean alone, which takes a fraction of the time.
std::vector<double> response_mean(const Distributions& linear, const std::string& family,
                                  const RunOptions& options = {});

// The log of the averaged probability of each outcome: 0 or 1, or a count with the fit's
// dispersion. `y` has a row of outcomes for each row, and the result has its shape.
std::vector<double> log_probability(const Distributions& linear, const std::string& family,
                                    const MatrixView& y, const RunOptions& options = {});

}  // namespace bayesleaps
