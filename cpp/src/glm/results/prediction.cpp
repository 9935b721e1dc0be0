// From the linear predictor to probabilities, counts and amounts.

#include "bayesleaps/glm.hpp"
#include "glm/family.hpp"
#include "posterior/source.hpp"

namespace bayesleaps {

Vector response_mean(const Distributions& linear, const std::string& family,
                     const RunOptions& options) {
  const Family& kind = family_named(family);
  Monitor monitor(options);
  Vector means = linear.source().mean_through(
      [&](double* etas, int count) { kind.find_means(etas, count); }, monitor);
  for (double& mean : means) mean = std::min(mean, kind.mean(kInfinity));
  return means;
}

ResponseMoments response_moments(const Distributions& linear, const std::string& family,
                                 const RunOptions& options) {
  const Family& kind = family_named(family);
  Monitor monitor(options);
  ResponseMoments out{Vector(linear.rows()), Vector(linear.rows())};
  linear.source().visit(0, linear.rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
    Vector weights(mixture.size());
    Vector means(mixture.size());
    Vector variances(mixture.size());
    for (int i = 0; i < mixture.size(); ++i) {
      const Mixture::Component part = mixture.component(i);
      const double eta = std::min(part.location, kLargestEta);
      weights[i] = part.weight;
      means[i] = kind.mean(eta);
      variances[i] = square(kind.slope(eta, means[i]) * part.scale);
    }
    const MeanAndVariance moments = mixture_moments(
        mixture.size(), 1, [&](int i) { return weights[i]; }, [&](int i) { return means[i]; },
        [&](int i) { return variances[i]; });
    out.mean[row] = std::clamp(moments.mean, kind.mean(-kInfinity), kind.mean(kInfinity));
    out.sd[row] = std::sqrt(moments.variance);
  });
  return out;
}

Vector log_probability(const Distributions& linear, const std::string& family, const MatrixView& y,
                       const RunOptions& options) {
  const Family& kind = family_named(family);
  Monitor monitor(options);
  const Vector spreads = linear.source().spreads(monitor);
  require(y.rows == linear.rows(), "y needs one row for each distribution");
  Vector out(y.rows * y.columns);

  linear.source().visit(0, y.rows, monitor, [&](std::int64_t row, const Mixture& mixture) {
    for (std::ptrdiff_t j = 0; j < y.columns; ++j) {
      double total = -kInfinity;
      double base = 0;
      for (int i = 0; i < mixture.size(); ++i) {
        const Mixture::Component part = mixture.component(i);
        if (i == 0 || (kind.traits.has_dispersion && spreads[i] != spreads[i - 1]))
          base = kind.log_base_measure(y(row, j), spreads[i]);
        const double own = base + kind.log_kernel(y(row, j), part.location, spreads[i]);
        total = log_add(total, std::log(part.weight) + own);
      }
      out[(row * y.columns) + j] = total;
    }
  });
  return out;
}

}  // namespace bayesleaps
