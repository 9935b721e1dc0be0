#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bayesleaps/distributions.hpp"

namespace bayesleaps {

// Makes Data a generalised linear or Cox regression. Its weights are then frequencies. Each array
// has a number for each row, and is copied.
struct Glm {
  // "binomial", "probit" and "cloglog": y is 0 or 1, or a count of successes. "poisson" and
  // "negative_binomial": a count. "gamma": a positive amount. "ordinal" and "multinomial": the
  // number of a class, from 0. "cox": a time.
  std::string family;
  // For two outcomes, null or the failures. For "cox", 1 for an event and 0 for a censored time.
  const double* second = nullptr;
  // Null, or a known part of the linear predictor.
  const double* offset = nullptr;
  // Breslow's rule for tied times, in place of Efron's.
  bool breslow = false;
  // The variance of a count over the likelihood's. If unset, it is estimated where the data clearly
  // show it to be above 1.
  std::optional<double> dispersion = std::nullopt;
  // For "cox". Null, or the time after which each row is at risk.
  const double* entry = nullptr;
  // For "cox". Null, or the number of each row's stratum, from 0.
  const int* strata = nullptr;
};

// What a caller needs to know of a family, to read its response and to label its results.
struct FamilyTraits {
  std::string name;
  // Families of one kind differ only in their link.
  std::string kind;
  std::string link = "log";
  // What exp of a coefficient is called. Empty if it means nothing.
  std::string ratio;
  // The columns of y: in words, and their number. The second is Glm::second.
  std::string shape;
  int least_columns = 1;
  int most_columns = 1;
  // Whether one column of y stands for categories: two, coded 0 and 1, or else any number of
  // classes.
  bool takes_levels = false;
  bool has_classes = false;
  bool is_ordered = false;
  // "counts" or "amounts" where Outcomes has their distribution, and otherwise empty.
  std::string outcomes;
  // Whether each model has its own shape.
  bool has_shape = false;
  bool has_dispersion = false;
  // Whether y holds times, with a baseline hazard in place of the intercept and a rule for ties.
  bool has_baseline = false;
  // What BIC's n counts.
  std::string sample_unit = "cases";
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

// The log of the averaged probability of each outcome: 0 or 1, or a count; or of an amount's
// density. `y` has a row of outcomes for each row, and the result has its shape.
std::vector<double> log_probability(const Distributions& linear, const std::string& family,
                                    const MatrixView& y, const RunOptions& options = {});

// The distribution of each new count or amount: the mixture of the models' own, at their fitted
// means and shapes. The members are as those of Distributions.
class Outcomes {
 public:
  Outcomes(Distributions linear, std::string family);

  [[nodiscard]] std::int64_t rows() const { return linear_.rows(); }
  [[nodiscard]] std::vector<double> mean(const RunOptions& options = {}) const;
  [[nodiscard]] std::vector<double> sd(const RunOptions& options = {}) const;
  // For counts, the least whose cdf reaches each probability.
  [[nodiscard]] std::vector<double> quantile(const std::vector<double>& probabilities,
                                             const RunOptions& options = {}) const;
  // kLogDensity is log_probability, and there is no kCrps.
  [[nodiscard]] std::vector<double> evaluate(Distributions::Function function, const MatrixView& y,
                                             const RunOptions& options = {}) const;
  [[nodiscard]] std::vector<double> sample(std::int64_t size, std::uint64_t seed,
                                           const RunOptions& options = {}) const;

 private:
  Distributions linear_;
  std::string family_;
};

// The log partial likelihood of some rows' times under a Cox model, given each one's linear
// predictor in `glm.offset`. `weights` may be null.
double log_partial_likelihood(std::int64_t rows, const double* times, const double* weights,
                              const Glm& glm);

}  // namespace bayesleaps
