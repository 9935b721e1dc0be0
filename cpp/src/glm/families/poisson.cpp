// Counts, with a log link.

#include <utility>

#include "glm/families/parts/counts.hpp"

namespace bayesleaps {
namespace {

class PoissonLikelihood final : public Likelihood {
 public:
  PoissonLikelihood(const Response& response, const Buffer& log_y)
      : Likelihood(response.weight), response_(response), log_y_(log_y) {}

  double evaluate(const double* eta) override {
    return families_.poisson(rows(), log_y_.data(), eta);
  }
  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < response_.rows(); ++i) out[i] += curvature_[i] * square(change[i]);
  }
  kernels::Excess excess(const double* change) override {
    return families_.excess({length(curvature_), curvature(), -1, nullptr, -1}, change);
  }

 private:
  kernels::IndependentRows rows() {
    return {response_.padded_rows(), response_.y.data(), weights(), residual_.data(),
            curvature_.data()};
  }

  const Response& response_;
  const Buffer& log_y_;
};

class PoissonResponse final : public CountResponse {
 public:
  using CountResponse::CountResponse;

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return std::make_unique<PoissonLikelihood>(*this, log_y);
  }
};

FamilyTraits poisson_traits() {
  FamilyTraits traits;
  traits.name = traits.kind = "poisson";
  traits.outcomes = "counts";
  traits.ratio = "rate_ratio";
  traits.shape = "one column of counts";
  traits.has_dispersion = true;
  return traits;
}

class Poisson final : public Family {
 public:
  Poisson() : Family(poisson_traits()) {}

  void prepare(Cases& cases) const override {
    require_some_counts(cases);
    cases.are_counts = true;
  }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    return std::make_unique<PoissonResponse>(std::move(rows));
  }

  // With a dispersion above 1, a new count is the negative binomial of that many times its mean
  // in variance. Its size is then the mean over (dispersion - 1).
  [[nodiscard]] double log_base_measure(double count, double dispersion) const override {
    require(dispersion >= 1, "a dispersion below 1 gives no probability to a count");
    return -log_factorial(count) - (count * std::log(dispersion));
  }
  [[nodiscard]] double outcome_shape(double mean, double dispersion) const override {
    require(dispersion >= 1, "a dispersion below 1 gives no probability to a count");
    return dispersion == 1 ? kInfinity : mean / (dispersion - 1);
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
