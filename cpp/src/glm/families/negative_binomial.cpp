// Counts, with a log link. The variance is the mean plus its square over the shape.

#include <map>
#include <utility>

#include "glm/families/parts/counts.hpp"
#include "glm/families/parts/shape.hpp"

namespace bayesleaps {
namespace {

constexpr double kLeastShape = 1e-8;
// Times the largest count. The counts are then Poisson, as far as any loss can tell.
constexpr double kMostShapeOverCount = 1e9;

class NegativeBinomialResponse final : public CountResponse {
 public:
  explicit NegativeBinomialResponse(GlmRows stored) : CountResponse(std::move(stored)) {
    std::map<double, double> tally;
    for (int i = 0; i < rows(); ++i) {
      if (y[i] > 0) tally[y[i]] += weight[i];
      largest = std::max(largest, y[i]);
    }
    tally_.assign(tally.begin(), tally.end());
    is_steady = false;
    least_shape = kLeastShape;
    most_shape = kMostShapeOverCount * largest;
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override;
  [[nodiscard]] kernels::ShapeSums saturated(double shape) const override {
    const GammaRest own = gamma_rest(shape);
    kernels::ShapeSums sums;
    for (const auto& [count, frequency] : tally_) {
      const GammaRest with = gamma_rest(shape + count);
      sums.value += frequency * (own.value - with.value);
      sums.first += frequency * (own.first - with.first);
      sums.second += frequency * (own.second - with.second);
    }
    return sums;
  }

  double largest = 1;

 private:
  std::vector<std::pair<double, double>> tally_;  // Each positive count, and its frequency.
};

// At one shape it is the logistic loss of y successes in y + shape trials.
class NegativeBinomialLikelihood final : public ShapedLikelihood {
 public:
  explicit NegativeBinomialLikelihood(const NegativeBinomialResponse& response)
      : ShapedLikelihood(response),
        counts_(response),
        means_(residual_),
        binomial_(3, response.rows()) {}

  void add_skew(const double* change, double* out) override {
    const double shape = expanded_shape();
    for (int i = 0; i < counts_.rows(); ++i)
      out[i] += curvature_[i] * square(change[i]) * (shape - means_[i]) / (shape + means_[i]);
  }
  kernels::Excess excess(const double* change) override {
    if (!std::exchange(knows_binomial_, true)) {
      line(binomial_[0]) = line(weights()) * (line(counts_.y.data()) + expanded_shape());
      line(binomial_[2]) = (line(means_.data()) + expanded_shape()).inverse();
      line(binomial_[1]) = line(means_.data()) * line(binomial_[2]);
      line(binomial_[2]) *= expanded_shape();
    }
    return families_.logit_excess(
        {{length(means_), nullptr, binomial_[0], nullptr, nullptr}, binomial_[1], binomial_[2]},
        change);
  }

 private:
  void prepare(const double* eta) override {
    line(means_.data()) = line(eta).max(-kLargestEta).min(kLargestEta);
    shapeless_ = (line(weights()) * line(counts_.y.data()) *
                  (line(counts_.log_y.data()) - line(eta).min(kLargestEta)))
                     .sum();
    beyond_range_ = (line(weights()) * (line(eta) - kLargestEta).max(0.0)).sum();
    families_.exponentials(means_.data(), length(means_));
    knows_binomial_ = false;
  }
  // By moments, with each row's squared residual weighted by little more than its inverse variance.
  double guess_shape() override {
    const auto mean = line(means_.data());
    const auto y = line(counts_.y.data());
    const auto shares = line(weights()) / (1 + mean).square();
    const double extra = (shares * ((y - mean).square() - y)).sum();
    return extra > 0 ? (shares * mean.square()).sum() / extra : kInfinity;
  }
  kernels::ShapeSums half_deviance(double shape) override {
    kernels::ShapeSums sums = families_.negative_binomial(rows(), means_.data(), shape);
    sums.value += shapeless_ + (shape * beyond_range_);
    sums.first += beyond_range_;
    return sums;
  }
  [[nodiscard]] double large_shape() const override { return counts_.largest; }

  const NegativeBinomialResponse& counts_;
  Buffer means_;
  double shapeless_ = 0;
  double beyond_range_ = 0;  // Each unit of it costs the shape.
  Block binomial_;           // The weighted trials, and the chances of a success and of a failure.
  bool knows_binomial_ = false;
};

std::unique_ptr<Likelihood> NegativeBinomialResponse::make_likelihood() const {
  return std::make_unique<NegativeBinomialLikelihood>(*this);
}

FamilyTraits negative_binomial_traits() {
  FamilyTraits traits;
  traits.name = traits.kind = "negative_binomial";
  traits.ratio = "rate_ratio";
  traits.shape = "one column of counts";
  traits.outcomes = "counts";
  traits.has_shape = true;
  return traits;
}

class NegativeBinomial final : public Family {
 public:
  NegativeBinomial() : Family(negative_binomial_traits()) {}

  void prepare(Cases& cases) const override { require_some_counts(cases); }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    return std::make_unique<NegativeBinomialResponse>(std::move(rows));
  }

  [[nodiscard]] double log_base_measure(double count, double /*dispersion*/) const override {
    return -log_factorial(count);
  }
  [[nodiscard]] double log_kernel(double count, double eta, double shape) const override {
    const double log_shape = std::log(shape);
    const double log_growth = log_add(0, eta - log_shape);
    return log_rising_factorial(shape, count) + (count * (eta - log_shape)) -
           ((count + shape) * log_growth);
  }
};

}  // namespace

const Family& negative_binomial_family() {
  static const auto* const family = new NegativeBinomial;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
