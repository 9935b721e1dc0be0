#pragma once

#include "glm/response.hpp"

namespace bayesleaps {

// The logistic loss of a response's leading rows, whose y is a share of successes.
class LogisticLikelihood : public Likelihood {
 public:
  LogisticLikelihood(const Response& response, int rows, double saturated_loss)
      : Likelihood(response.weight),
        y_(response.y.data()),
        saturated_loss_(saturated_loss),
        chances_(2, rows) {}

  double evaluate(const double* eta) override {
    return families_.logit(rows(), eta) - saturated_loss_;
  }
  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < chances_.columns(); ++i)
      out[i] += curvature_[i] * square(change[i]) * (chances_[1][i] - chances_[0][i]);
  }
  kernels::Excess excess(const double* change) override {
    return families_.logit_excess(rows(), change);
  }
  std::optional<kernels::Bends> bends() override {
    return kernels::Bends{length(curvature_), curvature(), 1,      chances_[0],
                          chances_[1],        nullptr,     nullptr};
  }

 private:
  kernels::BinomialRows rows() {
    return {{chances_.stride(), y_, weights(), residual_.data(), curvature_.data()},
            chances_[0],
            chances_[1]};
  }

  const double* y_;
  double saturated_loss_;
  Block chances_;  // Of a success, and of a failure.
};

}  // namespace bayesleaps
