// Each evidence is one class here and one line of make_formula.

#include "linear/evidence/evidence.hpp"

#include "linear/evidence/g_mixture.hpp"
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

class Criterion final : public EvidenceFormula {
 public:
  Criterion(const Sample& sample, double penalty) : EvidenceFormula(sample), penalty_(penalty) {}
  [[nodiscard]] double log_bayes_factor(int k, double r) const override {
    return -0.5 * ((sample().rows * log_rss(r)) + (k * penalty_));
  }
  [[nodiscard]] WithinModel within_model(int k, double r) const override {
    const double freedom = sample().freedom() - k;
    return {0, 0, r / freedom, r / freedom, freedom};
  }
  [[nodiscard]] double inflation() const override { return 1; }
  [[nodiscard]] bool asymptotic() const override { return true; }

 private:
  double penalty_;
};

class FixedG final : public EvidenceFormula {
 public:
  FixedG(const Sample& sample, double g) : EvidenceFormula(sample), g_(g) {
    require(g > 0 && g < kInfinity, "g must be a positive, finite number");
  }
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

// Liang et al. 2008. `unit` is 1 for hyper-g and n for hyper-g/n.
class HyperG final : public GMixture {
 public:
  HyperG(const Sample& sample, double a, double unit) : GMixture(sample), a_(a), unit_(unit) {
    require(a > 2 && a < kInfinity, "a must be a finite number above 2");
  }

 protected:
  [[nodiscard]] kernels::PriorOnG prior(int /*k*/) const override {
    kernels::PriorOnG prior{};
    prior.log_normaliser = std::log((a_ - 2) / (2 * unit_));
    prior.power = a_ / 2;
    prior.offset = 1;
    prior.unit = unit_;
    return prior;
  }

 private:
  double a_;
  double unit_;
};

// g is inverse gamma with shape 1/2 and scale n/2.
class ZellnerSiow final : public GMixture {
 public:
  using GMixture::GMixture;

 protected:
  [[nodiscard]] kernels::PriorOnG prior(int /*k*/) const override {
    kernels::PriorOnG prior{};
    prior.log_normaliser = 0.5 * std::log(sample().rows / (2 * kPi));
    prior.power = 1.5;
    prior.unit = 1;
    prior.pull = sample().rows / 2;
    return prior;
  }
};

// Bayarri et al. 2012, with a = 1/2, b = 1 and rho = 1 / (k + k0).
class Robust final : public GMixture {
 public:
  using GMixture::GMixture;

 protected:
  [[nodiscard]] kernels::PriorOnG prior(int k) const override {
    const double bound = (sample().rows + 1) / (k + sample().forced);
    kernels::PriorOnG prior{};
    prior.log_normaliser = std::log(std::sqrt(bound) / 2);
    prior.power = 1.5;
    prior.offset = 1;
    prior.unit = 1;
    prior.least = bound - 1;
    return prior;
  }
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
  const auto is = [&](const char* name, std::size_t parameters = 0) {
    return evidence.name == name && values.size() == parameters;
  };
  const double n = sample.rows;
  const double p_squared = std::max(1.0, square(sample.columns));
  if (is("bic")) return make_unique<Criterion>(sample, std::log(n));
  if (is("aic")) return make_unique<Criterion>(sample, 2);
  if (is("g", 1)) return make_unique<FixedG>(sample, values[0]);
  if (is("g_n")) return make_unique<FixedG>(sample, n);
  if (is("g_sqrt_n")) return make_unique<FixedG>(sample, std::sqrt(n));
  if (is("g_ric")) return make_unique<FixedG>(sample, p_squared);
  if (is("g_bric")) return make_unique<FixedG>(sample, std::max(n, p_squared));
  if (is("hyper_g", 1)) return make_unique<HyperG>(sample, values[0], 1);
  if (is("hyper_g_n", 1)) return make_unique<HyperG>(sample, values[0], n);
  if (is("zellner_siow")) return make_unique<ZellnerSiow>(sample);
  if (is("robust")) return make_unique<Robust>(sample);
  if (is("empirical_bayes")) return make_unique<EmpiricalBayes>(sample);
  if (is("gaussian", 1) || is("gaussian", 2)) {
    for (const double value : values) {
      require(value > 0 && value < kInfinity, "scale and noise must be positive, finite numbers");
    }
    if (values.size() == 1) return make_unique<GaussianUnknownNoise>(sample, values[0]);
    return make_unique<GaussianKnownNoise>(sample, values[0], values[1]);
  }
  throw InputError("no evidence is called '" + evidence.name + "' and has " +
                   std::to_string(values.size()) + " parameters");
}

}  // namespace bayesleaps
