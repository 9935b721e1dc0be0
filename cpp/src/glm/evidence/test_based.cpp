#include "glm/evidence/test_based.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// With so many degrees of freedom the linear model's integrand is the large-sample one, to the last
// bit.
constexpr double kEndlessFreedom = 1e40;
// Knots for each unit of log(1 + gain). A chord is then within about 1e-4 for each column.
constexpr double kKnotsInUnit = 32;

class TestBased final : public GlmEvidence {
 public:
  TestBased(const NullFit& null, PriorsOnG priors) : null_(null), priors_(std::move(priors)) {}

  double log_bayes_factor(const Indices& columns, Newton& newton,
                          const Hints& hints) const override {
    return over_g(optional(columns), null_.loss - newton.least_loss(columns, hints.start))
        .log_value;
  }
  Normal posterior(const Indices& columns, Newton& newton, const Hints& hints) const override;
  [[nodiscard]] std::unique_ptr<Ceiling> make_ceiling(int most_columns,
                                                      Monitor& /*monitor*/) const override {
    return std::make_unique<Chords>(*this, most_columns);
  }
  [[nodiscard]] std::unique_ptr<GainCurve> make_curve() const override {
    return std::make_unique<Chords>(*this, 0);
  }

 private:
  // The log Bayes factor is a log sum, or a maximum, of rising lines in the gain. So it is convex,
  // and its chords lie above it.
  class Chords final : public Ceiling, public GainCurve {
   public:
    Chords(const TestBased& evidence, int most_columns)
        : of_(evidence), most_columns_(most_columns) {
      while (knots_.size() < 2 || knots_.back() < of_.null_.loss)
        knots_.push_back(std::expm1(length(knots_) / kKnotsInUnit));
    }

    void apply(int columns, double* gains, int count) override {
      for (int i = 0; i < count; ++i) {
        const double gain = gains[i] > 0 ? std::min(gains[i], knots_.back()) : 0;
        const int knot =
            std::min(static_cast<int>(std::log(1 + gain) * kKnotsInUnit), length(knots_) - 2);
        const double share = (gain - knots_[knot]) / (knots_[knot + 1] - knots_[knot]);
        gains[i] = ((1 - share) * value(columns, knot)) + (share * value(columns, knot + 1));
      }
    }

    // A further column lowers every such Bayes factor, unless it takes the robust prior's least
    // 1 + g below e.
    double most_misfit(int columns, double needed) override {
      double gain = least_gain(columns, needed);
      for (int more = most_columns_; more > columns && may_pay(more); --more)
        gain = std::min(gain, least_gain(more, needed));
      return of_.null_.loss - gain + kLossSlack;
    }

   private:
    [[nodiscard]] bool may_pay(int columns) const {
      return of_.priors_ && of_.priors_(columns).least != of_.priors_(1).least &&
             of_.priors_(columns).least < 2;
    }

    double value(int columns, int knot) {
      if (columns >= length(values_)) values_.resize(columns + 1);
      Vector& own = values_[columns];
      if (own.empty()) own.assign(knots_.size(), kNotANumber);
      if (std::isnan(own[knot])) own[knot] = of_.over_g(columns, knots_[knot]).log_value;
      return own[knot];
    }

    double least_gain(int columns, double needed) {
      needed -= kLossSlack;
      int low = 0;
      int high = length(knots_) - 1;
      if (value(columns, low) >= needed) return 0;
      if (value(columns, high) < needed) return kInfinity;
      while (high - low > 1) {
        const int middle = (low + high) / 2;
        (value(columns, middle) < needed ? low : high) = middle;
      }
      return knots_[low] + ((knots_[high] - knots_[low]) * (needed - value(columns, low)) /
                            (value(columns, high) - value(columns, low)));
    }

    const TestBased& of_;
    int most_columns_;
    Vector knots_;
    std::vector<Vector> values_;
  };

  [[nodiscard]] int optional(const Indices& columns) const {
    return length(columns) - length(null_.design.fixed);
  }

  [[nodiscard]] GIntegral over_g(int columns, double gain) const {
    if (columns == 0) return {0, 0, 0};
    gain = std::max(gain, 0.0);
    if (!priors_) {
      const double discount = std::min(1.0, columns / (2 * gain));
      return {(gain * (1 - discount)) + (columns * std::log(discount) / 2), discount,
              square(discount)};
    }
    GIntegral sum = integrate({priors_(columns), static_cast<double>(columns), kEndlessFreedom,
                               2 * gain / kEndlessFreedom});
    sum.log_value += gain;
    return sum;
  }

  const NullFit& null_;
  PriorsOnG priors_;
};

// The slopes shrink, and the fixed coefficients keep their distribution given the slopes. In the
// coordinates u that make the fit's covariance I, with the slopes' last, that is the first left as
// they are, and the last with mean s u and covariance s I + var(s) u u', where s = g / (1 + g).
Normal TestBased::posterior(const Indices& columns, Newton& newton, const Hints& hints) const {
  const double loss = newton.estimate(columns, hints.start);
  Normal out{newton.coefficients(), newton.fit().root(), loss};
  const int k = optional(columns);
  const GIntegral g = over_g(k, null_.loss - loss);
  auto mean = Eigen::VectorXd::Map(out.mean.data(), length(columns));
  auto rows = out.root.bottomRows(k);
  const int fixed = length(columns) - k;
  Vector u(out.mean.begin() + fixed, out.mean.end());
  for (int j = k - 1; j >= 0; --j) {
    u[j] /= rows(j, fixed + j);
    for (int l = 0; l < j; ++l) u[l] -= u[j] * rows(j, fixed + l);
  }
  // Rotations fold the row sd(s) u' R into the triangle sqrt(s) R.
  Eigen::RowVectorXd along = Eigen::RowVectorXd::Map(u.data(), k).lazyProduct(rows);
  mean -= g.discount * along.transpose();
  along *= std::sqrt(std::max(0.0, g.discount_squared - square(g.discount)));
  rows *= std::sqrt(1 - g.discount);
  for (int j = length(columns) - 1; j >= 0; --j) {
    const double norm = std::hypot(out.root(j, j), along[j]);
    if (norm == 0) continue;
    const double cosine = out.root(j, j) / norm;
    const double sine = along[j] / norm;
    for (int l = 0; l <= j; ++l) {
      const double own = out.root(j, l);
      out.root(j, l) = (cosine * own) + (sine * along[l]);
      along[l] = (cosine * along[l]) - (sine * own);
    }
  }
  return out;
}

}  // namespace

std::unique_ptr<const GlmEvidence> make_test_based(const NullFit& null, PriorsOnG priors) {
  return std::make_unique<TestBased>(null, std::move(priors));
}

}  // namespace bayesleaps
