// Each evidence is one class here and one line of make_formula.

#include "linear/evidence/evidence.hpp"

#include <utility>

#include "search/g_prior.hpp"
#include "search/price.hpp"
#include "support/common.hpp"

namespace bayesleaps {
namespace {

double log_rss(double r) { return std::log(std::max(r, kLeastRss)); }

double log_g_prior(const Sample& sample, int k, double r, double g) {
  // Two forms of one log, each of which keeps its digits at its own end of r.
  const double log_left =
      r > 0.5 ? std::log1p((r - 1) * g / (1 + g)) : std::log((1 + (g * r)) / (1 + g));
  return -0.5 * ((k * std::log1p(g)) + (sample.freedom() * log_left));
}

// The posterior of a g-prior, from the first two moments of 1 / (1 + g).
WithinModel within_g_prior(const Sample& sample, double r, double discount,
                           double discount_squared) {
  const double freedom = sample.freedom();
  return {discount, discount_squared,
          ((r * (1 - discount)) + ((1 - r) * (discount - discount_squared))) / freedom,
          (r + ((1 - r) * discount)) / freedom, freedom};
}

class Criterion final : public EvidenceFormula {
 public:
  Criterion(const Sample& sample, Price price) : EvidenceFormula(sample), price_(price) {}
  [[nodiscard]] double log_bayes_factor(int k, double r) const override {
    return (-0.5 * sample().rows * log_rss(r)) - price_.of(k);
  }
  [[nodiscard]] WithinModel within_model(int k, double r) const override {
    const double freedom = sample().freedom() - k;
    return {0, 0, r / freedom, r / freedom, freedom};
  }
  [[nodiscard]] double inflation() const override { return 1; }
  [[nodiscard]] bool asymptotic() const override { return true; }

  [[nodiscard]] double most_columns() const override { return price_.most_columns(); }

 private:
  Price price_;
};

class FixedG final : public EvidenceFormula {
 public:
  FixedG(const Sample& sample, double g) : EvidenceFormula(sample), g_(g) {}
  [[nodiscard]] double log_bayes_factor(int k, double r) const override {
    return log_g_prior(sample(), k, r, g_);
  }
  [[nodiscard]] WithinModel within_model(int /*k*/, double r) const override {
    return within_g_prior(sample(), r, 1 / (1 + g_), square(1 / (1 + g_)));
  }
  [[nodiscard]] bool unbounded() const override { return false; }

 private:
  double g_;
};

class EmpiricalBayes final : public EvidenceFormula {
 public:
  using EvidenceFormula::EvidenceFormula;
  [[nodiscard]] double log_bayes_factor(int k, double r) const override {
    return log_g_prior(sample(), k, std::max(r, kLeastRss), best_g(k, r));
  }
  [[nodiscard]] WithinModel within_model(int k, double r) const override {
    const double discount = 1 / (1 + best_g(k, r));
    return within_g_prior(sample(), r, discount, square(discount));
  }
  [[nodiscard]] bool adapts_shrinkage() const override { return true; }

 private:
  [[nodiscard]] double best_g(int k, double r) const {
    if (k == 0) return 0;
    return std::max(((1 - r) / std::max(r, kLeastRss) * (sample().freedom() - k) / k) - 1, 0.0);
  }
};

// The g-prior's Bayes factor, integrated over a prior on g.
class GMixture final : public EvidenceFormula {
 public:
  GMixture(const Sample& sample, PriorsOnG priors)
      : EvidenceFormula(sample), priors_(std::move(priors)) {}
  [[nodiscard]] double log_bayes_factor(int k, double r) const override {
    return both(k, r).log_bayes_factor;
  }
  [[nodiscard]] WithinModel within_model(int k, double r) const override {
    return both(k, r).within;
  }
  [[nodiscard]] Both both(int k, double r) const override {
    if (k == 0) return {0, within_g_prior(sample(), 1, 0, 0)};
    r = std::max(r, kLeastRss);
    const double freedom = sample().freedom();
    const GIntegral sum = integrate({priors_(k), static_cast<double>(k), freedom, (1 - r) / r});
    return {sum.log_value - (0.5 * freedom * std::log(r)),
            within_g_prior(sample(), r, sum.discount, sum.discount_squared)};
  }
  [[nodiscard]] bool adapts_shrinkage() const override { return true; }
  [[nodiscard]] bool is_integral() const override { return true; }

 private:
  PriorsOnG priors_;
};

class GaussianUnknownNoise final : public EvidenceFormula {
 public:
  GaussianUnknownNoise(const Sample& sample, double scale)
      : EvidenceFormula(sample), scale_(scale) {}
  [[nodiscard]] double log_bayes_factor(int /*k*/, double r) const override {
    return -0.5 * sample().freedom() * log_rss(r);
  }
  [[nodiscard]] WithinModel within_model(int /*k*/, double r) const override {
    return within_g_prior(sample(), r, 0, 0);
  }
  [[nodiscard]] bool unbounded() const override { return false; }
  [[nodiscard]] double ridge() const override { return 1 / scale_; }

 private:
  double scale_;
};

class GaussianKnownNoise final : public EvidenceFormula {
 public:
  GaussianKnownNoise(const Sample& sample, double scale, double noise)
      : EvidenceFormula(sample),
        ridge_(noise / scale),
        variance_(square(noise / sample.response_norm)) {}
  [[nodiscard]] double log_bayes_factor(int /*k*/, double r) const override {
    return 0.5 * (1 - r) / variance_;
  }
  [[nodiscard]] WithinModel within_model(int /*k*/, double /*r*/) const override {
    return {0, 0, variance_, variance_, kInfinity};
  }
  [[nodiscard]] double inflation() const override { return 1; }
  [[nodiscard]] bool unbounded() const override { return false; }
  [[nodiscard]] double ridge() const override { return ridge_; }

 private:
  double ridge_;
  double variance_;
};

}  // namespace

double EvidenceFormula::log_evidence(int k, double r, double log_determinant) const {
  return k == 0 ? 0 : log_bayes_factor(k, std::min(r, 1.0)) - (0.5 * log_determinant);
}

double EvidenceFormula::inflation() const {
  return sample_.freedom() > 2 ? sample_.freedom() / (sample_.freedom() - 2) : kInfinity;
}

std::unique_ptr<const EvidenceFormula> make_formula(const Evidence& evidence,
                                                    const Sample& sample) {
  using std::make_unique;
  const std::vector<double>& values = evidence.parameters;
  const double n = sample.rows;
  // The noise variance is a parameter too.
  if (const auto price = Price::named(evidence, n, sample.forced + 1))
    return make_unique<Criterion>(sample, *price);
  if (const auto g = fixed_g(evidence, n, sample.columns)) return make_unique<FixedG>(sample, *g);
  if (auto priors = priors_on_g(evidence, n, sample.forced))
    return make_unique<GMixture>(sample, std::move(priors));
  if (is_named(evidence, "empirical_bayes")) return make_unique<EmpiricalBayes>(sample);
  if (is_named(evidence, "gaussian", 1) || is_named(evidence, "gaussian", 2)) {
    for (const double value : values) {
      require(value > 0 && value < kInfinity, "scale and noise must be positive, finite numbers");
    }
    if (values.size() == 1) return make_unique<GaussianUnknownNoise>(sample, values[0]);
    return make_unique<GaussianKnownNoise>(sample, values[0], values[1]);
  }
  refuse_unknown(evidence);
}

}  // namespace bayesleaps
