#pragma once

#include <cstdint>
#include <memory>

#include "bayesleaps/priors.hpp"
#include "data/sample.hpp"

namespace bayesleaps {

// The posterior within one model, in units where the RSS with no optional term is 1. With b and V
// the (ridge) least-squares coefficients and inverse Gram matrix, the coefficients have mean
// (1 - discount) b and covariance
//     inflation * coef_scale * V + (discount_squared - discount^2) b b'.
// The noise, and the forced coefficients given the others, have noise_scale for coef_scale.
struct WithinModel {
  double discount;          // The mean of 1 / (1 + g).
  double discount_squared;  // The mean of its square.
  double coef_scale;
  double noise_scale;
  double freedom;  // Of the Student t, which these scales are squared scales of. May be infinite.
};

// A Bayes factor as a function of a model's number of columns k and its RSS ratio r. The searches
// rely on its log being convex in r and never rising with it.
class EvidenceFormula {
 public:
  explicit EvidenceFormula(const Sample& sample) : sample_(sample) {}
  EvidenceFormula(const EvidenceFormula&) = delete;
  EvidenceFormula& operator=(const EvidenceFormula&) = delete;
  virtual ~EvidenceFormula() = default;

  // A model's final value, given SubsetFactor's figures.
  [[nodiscard]] double log_evidence(int k, double r, double log_determinant) const;
  // The part of that which depends on k and r.
  [[nodiscard]] virtual double log_bayes_factor(int k, double r) const = 0;
  [[nodiscard]] virtual WithinModel within_model(int k, double r) const = 0;
  struct Both {
    double log_bayes_factor;
    WithinModel within;
  };
  [[nodiscard]] virtual Both both(int k, double r) const {
    return {log_bayes_factor(k, r), within_model(k, r)};
  }

  // The variance of a coefficient over its squared scale. Infinite where it has none.
  [[nodiscard]] virtual double inflation() const;
  // Whether the Bayes factor grows without bound as r goes to 0.
  [[nodiscard]] virtual bool unbounded() const { return true; }
  // Whether `discount` depends on the model. If not, both scales are linear in r. If so, they are
  // those of a mixture of g-priors.
  [[nodiscard]] virtual bool adapts_shrinkage() const { return false; }
  // Whether each value is a numerical integral, which takes about a microsecond.
  [[nodiscard]] virtual bool is_integral() const { return false; }
  // Whether it is a large-sample criterion, which fits pure noise once k nears n.
  [[nodiscard]] virtual bool asymptotic() const { return false; }
  // The most for which it is defined, if it sets a limit of its own.
  [[nodiscard]] virtual double most_columns() const { return sample_.freedom(); }
  // The noise SD over the prior SD of a standardised slope, or 0 for no ridge.
  [[nodiscard]] virtual double ridge() const { return 0; }

  [[nodiscard]] const Sample& sample() const { return sample_; }

 private:
  Sample sample_;
};

std::unique_ptr<const EvidenceFormula> make_formula(const Evidence& evidence, const Sample& sample);

}  // namespace bayesleaps
