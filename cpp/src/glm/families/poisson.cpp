// Counts, with a log link.

#include <utility>

#include "glm/family.hpp"
#include "support/special.hpp"

namespace bayesleaps {
namespace {

class PoissonLikelihood final : public Likelihood {
 public:
  PoissonLikelihood(const Response& response, const Buffer& log_y)
      : Likelihood(response.weight), response_(response), log_y_(log_y) {}

  double evaluate(const double* eta) override {
    return kernels_.poisson(rows(), log_y_.data(), eta);
  }
  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < response_.rows(); ++i) out[i] += curvature_[i] * square(change[i]);
  }
  kernels::Excess excess(const double* change) override {
    return kernels_.poisson_excess(rows(), change);
  }

 private:
  kernels::IndependentRows rows() {
    return {response_.padded_rows(), response_.y.data(), weights(), residual_.data(),
            curvature_.data()};
  }

  const Response& response_;
  const Buffer& log_y_;
};

class PoissonResponse final : public Response {
 public:
  explicit PoissonResponse(GlmRows stored)
      : Response(std::move(stored)), log_y_(zeros(padded_rows())) {
    margins.side.assign(rows(), Margins::kFalling);
    for (int i = 0; i < rows(); ++i) {
      if (y[i] == 0) continue;
      margins.side[i] = Margins::kPinned;
      log_y_[i] = std::log(y[i]);
      loss_scale += weight[i] * y[i] * (1 + std::abs(log_y_[i]));
    }
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return std::make_unique<PoissonLikelihood>(*this, log_y_);
  }
  [[nodiscard]] double intercept_guess() const override {
    const double highest = *std::max_element(offset.begin(), offset.begin() + rows());
    double events = 0;
    double exposure = 0;
    for (int i = 0; i < rows(); ++i) {
      events += weight[i] * y[i];
      exposure += source.offset.empty() ? weight[i] : weight[i] * std::exp(offset[i] - highest);
    }
    return std::log(events / exposure) - highest;
  }

 private:
  Buffer log_y_;  // 0 for a count of 0.
};

FamilyTraits poisson_traits() {
  FamilyTraits traits;
  traits.name = "poisson";
  traits.ratio = "rate_ratio";
  traits.shape = "one column of counts";
  traits.has_dispersion = true;
  return traits;
}

class Poisson final : public Family {
 public:
  Poisson() : Family(poisson_traits()) {}

  void prepare(Cases& cases) const override {
    require_counts(cases.values.y, "For rates, pass the counts with offset=log(exposure)");
    require_events(cases.values.y, cases.values.weight);
    cases.are_counts = true;
  }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    return std::make_unique<PoissonResponse>(std::move(rows));
  }

  // With a dispersion above 1, a new count is the negative binomial of that many times its mean
  // in variance. Its size is then the mean over (dispersion - 1).
  [[nodiscard]] double log_base_measure(double count, double dispersion) const override {
    require(count >= 0 && count == std::floor(count) && count < kInfinity,
            "y must hold whole counts, none negative");
    require(dispersion >= 1, "a dispersion below 1 gives no probability to a count");
    return -log_gamma(count + 1) - (count * std::log(dispersion));
  }
  [[nodiscard]] double log_kernel(double count, double eta, double dispersion) const override {
    const double mean = std::exp(eta);
    const double excess = dispersion - 1;
    if (excess == 0) return (count * eta) - mean;
    const double of_zero = -mean * std::log1p(excess) / excess;
    if (count == 0 || mean == kInfinity) return of_zero;
    // The product of mean + j * excess for j below the count. The first factor may underflow.
    return of_zero + eta + ((count - 1) * std::log(excess)) +
           log_rising_factorial((mean / excess) + 1, count - 1);
  }
};

}  // namespace

const Family& poisson_family() {
  static const auto* const family = new Poisson;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
