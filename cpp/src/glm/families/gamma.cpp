// Positive amounts, with a log link. The variance is the squared mean over the shape.

#include <utility>

#include "glm/families/parts/shape.hpp"
#include "glm/family.hpp"
#include "support/special.hpp"

namespace bayesleaps {
namespace {

// A spread of 1e-5 of the mean: below that, rounding in eta would show in the loss.
constexpr double kMostShape = 1e10;
constexpr double kLeastGammaShape = 1e-8;
// The kernels' exp ends at 1e130, and the columns' effects need room.
constexpr double kMostAmount = 1e100;

class GammaLikelihood final : public ShapedLikelihood {
 public:
  GammaLikelihood(const Response& response, const Buffer& log_y)
      : ShapedLikelihood(response), log_y_(log_y) {}

  void add_skew(const double* change, double* out) override {
    for (int i = 0; i < response().rows(); ++i) out[i] -= curvature_[i] * square(change[i]);
  }
  kernels::Excess excess(const double* change) override {
    return families_.excess({length(curvature_), curvature(), 1, nullptr, -1}, change);
  }

 private:
  void prepare(const double* eta) override {
    unit_loss_ = families_.gamma(rows(), log_y_.data(), eta);
  }
  // Thom's (1958).
  double guess_shape() override {
    const double mean = unit_loss_ / response().sample_size;
    return (1 + std::sqrt(1 + (4 * mean / 3))) / (4 * mean);
  }
  kernels::ShapeSums half_deviance(double shape) override {
    return {shape * unit_loss_, unit_loss_, 0};
  }
  void finish(double shape) override {
    for (Buffer* each : {&residual_, &curvature_})
      Eigen::ArrayXd::Map(each->data(), length(*each)) *= shape;
  }

  const Buffer& log_y_;
  double unit_loss_ = 0;
};

class GammaResponse final : public Response {
 public:
  explicit GammaResponse(GlmRows stored)
      : Response(std::move(stored)), log_y_(zeros(padded_rows())) {
    margins.side.assign(rows(), Margins::kPinned);
    for (int i = 0; i < rows(); ++i) log_y_[i] = std::log(y[i]);
    is_steady = false;
    scales_with_shape = true;
    least_shape = kLeastGammaShape;
    most_shape = kMostShape;
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return std::make_unique<GammaLikelihood>(*this, log_y_);
  }
  [[nodiscard]] Vector intercept_guess() const override {
    double highest = -kInfinity;
    for (int i = 0; i < rows(); ++i) highest = std::max(highest, log_y_[i] - offset[i]);
    double total = 0;
    for (int i = 0; i < rows(); ++i) total += weight[i] * std::exp(log_y_[i] - offset[i] - highest);
    return {std::log(total / sample_size) + highest};
  }
  [[nodiscard]] kernels::ShapeSums saturated(double shape) const override {
    const GammaRest rest = gamma_rest(shape);
    return {sample_size * (rest.value - least_rest_), sample_size * rest.first,
            sample_size * rest.second};
  }

 private:
  Buffer log_y_;
  double least_rest_ = gamma_rest(kMostShape).value;
};

FamilyTraits gamma_traits() {
  FamilyTraits traits;
  traits.name = traits.kind = "gamma";
  traits.ratio = "mean_ratio";
  traits.shape = "one column of positive amounts";
  traits.outcomes = "amounts";
  traits.has_shape = true;
  return traits;
}

class Gamma final : public Family {
 public:
  Gamma() : Family(gamma_traits()) {}

  void prepare(Cases& cases) const override {
    const Vector& y = cases.values.y;
    refuse_outcomes(
        y, [](double amount) { return amount <= 0; }, "values that are zero or negative",
        ", but gamma amounts must be positive. Model the zeros apart, with family=\"binomial\", "
        "and the other rows here");
    require_events(Vector(y.size(), 1.0), cases.values.weight);
    const auto [low, high] = std::minmax_element(y.begin(), y.end());
    require(*low < *high || !cases.values.offset.empty(),
            "y is constant, so there is nothing to explain");
    require(*low > 1 / kMostAmount && *high < kMostAmount,
            "y has amounts outside 1e-100 to 1e100. Change its unit, or look for values that stand "
            "for 0 or for missing");
  }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    return std::make_unique<GammaResponse>(std::move(rows));
  }

  [[nodiscard]] double log_base_measure(double amount, double /*dispersion*/) const override {
    require(amount > 0 && amount < kInfinity, "y must hold positive amounts");
    return -std::log(amount);
  }
  [[nodiscard]] double log_kernel(double amount, double eta, double shape) const override {
    const double log_ratio = std::log(amount) - eta;
    return (-shape * (std::expm1(log_ratio) - log_ratio)) - gamma_rest(shape).value;
  }
};

}  // namespace

const Family& gamma_family() {
  static const auto* const family = new Gamma;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
