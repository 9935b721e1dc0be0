#pragma once

// Two outcomes under a link that is not the canonical one.

#include <optional>

#include "glm/families/parts/logistic.hpp"

namespace bayesleaps {

struct Link {
  // Of one outcome's loss, whose slope has the size m and whose rate is r.
  struct Outcome {
    // As in kernels::Decay.
    double inward;
    // The derivative of r along the outward move, plus the curvature m r.
    double (*drift)(double m, double r);
  };

  double (*kernels::FamilyKernels::*evaluate)(const kernels::LinkRows&, const double*);
  Outcome success;
  Outcome failure;
};

// An outcome's rate rises as it is fitted better, so its curvature falls no faster than its slope
// does at the present rate.
class LinkLikelihood final : public Likelihood {
 public:
  LinkLikelihood(const Response& response, double saturated_loss, const Link& link)
      : Likelihood(response.weight),
        response_(response),
        saturated_loss_(saturated_loss),
        link_(link),
        parts_(4, response.rows()) {}

  void soften() override { most_rate_ = kSoftenedRate; }
  [[nodiscard]] double rate() const override { return most_rate_; }

  double evaluate(const double* eta) override {
    eta_ = eta;
    return evaluate(response_.y.data(), weights(), residual_.data(), curvature_.data(), parts_) -
           saturated_loss_;
  }

  // The odds of a success are the ratio of the two outcomes' slopes.
  Likelihood& canonical() override {
    const int rows = length(residual_);
    Block work(4, rows);
    Block parts(4, rows);
    line(work[0]).setConstant(0.5);
    evaluate(work[0], work[0], work[1], work[2], parts);
    line(work[3]) =
        (line(parts[2]) / line(parts[3])).log() - (line(parts[0]) / line(parts[1])).log();
    Indices released = index_range(0, response_.rows());
    erase_where(released, [&](int row) { return weights()[row] > 0; });
    canonical_.emplace(response_, response_.rows(), saturated_loss_).release(released);
    canonical_->evaluate(work[3]);
    return *canonical_;
  }

  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < response_.rows(); ++i) {
      const auto outward = [&](int part, double share, const Link::Outcome& outcome) {
        const double weight = weights()[i] * share;
        const double rate = parts_[part + 1][i];
        if (!(weight > 0)) return 0.0;
        const double slope = parts_[part][i] / weight / rate;
        return weight * slope * (outcome.drift(slope, rate) - (rate * (rate + slope)));
      };
      const double y = response_.y[i];
      out[i] +=
          square(change[i]) * (outward(0, y, link_.success) - outward(2, 1 - y, link_.failure));
    }
  }

  kernels::Excess excess(const double* change) override {
    const int rows = length(residual_);
    return families_.excess({rows, parts_[0], 1, parts_[1], link_.success.inward}, change) +
           families_.excess({rows, parts_[2], -1, parts_[3], link_.failure.inward}, change);
  }

 private:
  double evaluate(const double* y, const double* weight, double* residual, double* curvature,
                  Block& parts) const {
    return (families_.*link_.evaluate)({{length(residual_), y, weight, residual, curvature},
                                        most_rate_,
                                        {parts[0], parts[1]},
                                        {parts[2], parts[3]}},
                                       eta_);
  }

  const Response& response_;
  double saturated_loss_;
  const Link& link_;
  double most_rate_ = kInfinity;
  const double* eta_ = nullptr;
  Block parts_;  // The curvature and the rate of the successes, and then of the failures.
  std::optional<LogisticLikelihood> canonical_;
};

}  // namespace bayesleaps
