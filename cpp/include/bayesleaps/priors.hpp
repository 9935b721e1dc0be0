#pragma once

#include <string>
#include <utility>
#include <vector>

namespace bayesleaps {

// The prior on coefficients, which gives each model's Bayes factor. Formulas: docs/priors.md.
struct Evidence {
  std::string name = "bic";
  std::vector<double> parameters;

  // For an average: zellner_siow() in a linear model, and g_prior("n") in any other.
  static Evidence usual() { return {"usual", {}}; }
  static Evidence bic() { return {"bic", {}}; }
  static Evidence aic() { return {"aic", {}}; }
  static Evidence aicc() { return {"aicc", {}}; }
  static Evidence g_prior(double g) { return {"g", {g}}; }
  // `rule` is "n", "sqrt_n", "ric" or "bric".
  static Evidence g_prior(const std::string& rule) { return {"g_" + rule, {}}; }
  static Evidence hyper_g(double a = 3) { return {"hyper_g", {a}}; }
  static Evidence hyper_g_n(double a = 3) { return {"hyper_g_n", {a}}; }
  static Evidence zellner_siow() { return {"zellner_siow", {}}; }
  static Evidence robust() { return {"robust", {}}; }
  static Evidence empirical_bayes() { return {"empirical_bayes", {}}; }
  static Evidence gaussian(double scale) { return {"gaussian", {scale}}; }
  static Evidence gaussian(double scale, double noise) { return {"gaussian", {scale, noise}}; }
};

// The prior over which optional terms are in the model.
struct ModelPrior {
  std::string name = "uniform";
  std::vector<double> parameters;

  static ModelPrior uniform() { return {"uniform", {}}; }
  // One probability for all terms, one for each term, or one for each optional term.
  static ModelPrior bernoulli(std::vector<double> prob) { return {"bernoulli", std::move(prob)}; }
  // Without b, it grows from 1 to the number of terms as the columns go from n / 2 to n.
  static ModelPrior beta_binomial(double a = 1) { return {"beta_binomial", {a}}; }
  static ModelPrior beta_binomial(double a, double b) { return {"beta_binomial", {a, b}}; }
  // The beta-binomial whose mean number of terms is `size`.
  static ModelPrior expected_size(double size, double a = 1) {
    return {"expected_size", {a, size}};
  }
  // mass[t] is shared equally by the models of t terms. Sizes past its end get none.
  static ModelPrior size(std::vector<double> mass) { return {"size", std::move(mass)}; }
};

}  // namespace bayesleaps
