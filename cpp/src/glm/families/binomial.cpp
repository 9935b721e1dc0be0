// Logistic regression. The stored y is a share of successes, and the weight counts the trials.

#include <utility>

#include "glm/family.hpp"

namespace bayesleaps {
namespace {

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

class BinomialLikelihood final : public Likelihood {
 public:
  BinomialLikelihood(const Response& response, double saturated_loss)
      : Likelihood(response.weight),
        response_(response),
        saturated_loss_(saturated_loss),
        chances_(2, response.rows()) {}

  double evaluate(const double* eta) override {
    return kernels_.binomial(rows(), eta) - saturated_loss_;
  }
  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < response_.rows(); ++i)
      out[i] += curvature_[i] * square(change[i]) * (chances_[1][i] - chances_[0][i]);
  }
  kernels::Excess excess(const double* change) override {
    return kernels_.binomial_excess(rows(), change);
  }

 private:
  kernels::BinomialRows rows() {
    return {{response_.padded_rows(), response_.y.data(), weights(), residual_.data(),
             curvature_.data()},
            chances_[0],
            chances_[1]};
  }

  const Response& response_;
  double saturated_loss_;
  Block chances_;  // Of a success, and of a failure.
};

class BinomialResponse final : public Response {
 public:
  explicit BinomialResponse(GlmRows stored) : Response(std::move(stored)) {
    margins.side.resize(rows());
    for (int i = 0; i < rows(); ++i) {
      if (y[i] == 0 || y[i] == 1) {
        margins.side[i] = y[i] == 0 ? Margins::kFalling : Margins::kRising;
      } else {
        saturated_loss_ -= weight[i] * (x_log_x(y[i]) + x_log_x(1 - y[i]));
      }
    }
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return std::make_unique<BinomialLikelihood>(*this, saturated_loss_);
  }
  [[nodiscard]] double intercept_guess() const override {
    double successes = 0;
    double failures = 0;
    double offsets = 0;
    for (int i = 0; i < rows(); ++i) {
      successes += weight[i] * y[i];
      failures += weight[i] * (1 - y[i]);
      offsets += weight[i] * offset[i];
    }
    return std::log(successes / failures) - (offsets / (successes + failures));
  }

 private:
  double saturated_loss_ = 0;
};

FamilyTraits binomial_traits() {
  FamilyTraits traits;
  traits.name = "binomial";
  traits.ratio = "odds_ratio";
  traits.shape = "one column of two values, or two columns that count successes and failures";
  traits.most_columns = 2;
  traits.takes_levels = true;
  traits.has_dispersion = true;
  return traits;
}

class Binomial final : public Family {
 public:
  Binomial() : Family(binomial_traits()) {}

  void prepare(Cases& cases) const override {
    if (cases.second.empty()) {
      read_shares(cases);
    } else {
      read_counts(cases);
    }
    const Vector& y = cases.values.y;
    require_events(y, cases.values.weight);
    require(std::any_of(y.begin(), y.end(), [](double share) { return share < 1; }),
            "y has only events, so there is nothing to explain");
    cases.are_counts = std::any_of(cases.trials.begin(), cases.trials.end(),
                                   [](double trials) { return trials > 1; });
  }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    return std::make_unique<BinomialResponse>(std::move(rows));
  }

  [[nodiscard]] double link(double mean) const override {
    mean = std::clamp(mean, 0.0, 1.0);
    return std::log(mean) - std::log1p(-mean);
  }
  [[nodiscard]] double mean(double eta) const override { return 1 / (1 + std::exp(-eta)); }
  void find_means(double* etas, int count) const override {
    kernels::table().glm->logistics(etas, count);
  }
  [[nodiscard]] double slope(double /*eta*/, double mean) const override {
    return mean * (1 - mean);
  }

  // A new outcome is a single trial, which no dispersion can change.
  [[nodiscard]] double log_base_measure(double outcome, double /*dispersion*/) const override {
    require(outcome == 0 || outcome == 1, "y must hold outcomes of 0 or 1");
    return 0;
  }
  [[nodiscard]] double log_kernel(double outcome, double eta,
                                  double /*dispersion*/) const override {
    return -log_add(0, outcome == 1 ? -eta : eta);
  }

 private:
  // Beside shares the weights are the trials. Beside zeros and ones they are frequencies.
  static void read_shares(Cases& cases) {
    const Vector& y = cases.values.y;
    refuse_outcomes(
        y, [](double share) { return share < 0 || share > 1; }, "negative values or values above 1",
        ", but it must be 0 or 1, or counts of successes and failures");
    if (std::any_of(y.begin(), y.end(), [](double share) { return share > 0 && share < 1; }))
      cases.trials = cases.values.weight;
  }

  static void read_counts(Cases& cases) {
    for (const Vector* counts : {&cases.values.y, &cases.second})
      require_counts(*counts, "Its two columns count the successes and the failures");
    Indices tried;
    for (int i = 0; i < length(cases.row); ++i) {
      const double trials = cases.trials.emplace_back(cases.values.y[i] + cases.second[i]);
      if (trials == 0) continue;
      cases.values.y[i] /= trials;
      cases.values.weight[i] *= trials;
      tried.push_back(i);
    }
    cases.keep(tried);
  }
};

}  // namespace

const Family& binomial_family() {
  static const auto* const family = new Binomial;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
