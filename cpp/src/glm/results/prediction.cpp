// From the linear predictor to probabilities, counts and amounts.

#include "bayesleaps/glm.hpp"
#include "glm/family.hpp"
#include "posterior/source.hpp"

namespace bayesleaps {
namespace {

// The square of its exp is still finite.
constexpr double kLargestEta = 300;
}  // namespace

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
  for (std::ptrdiff_t cell = 0; cell < y.rows * y.columns; ++cell)
    out[cell] = kind.log_base_measure(y(cell / y.columns, cell % y.columns), spreads[0]);
  linear.source().visit(0, y.rows, monitor, [&](std::int64_t row, const Mixture& mixture) {
    for (std::ptrdiff_t j = 0; j < y.columns; ++j) {
      double total = -kInfinity;
      for (int i = 0; i < mixture.size(); ++i) {
        const Mixture::Component part = mixture.component(i);
        const double own =
            kind.log_kernel(y(row, j), part.location, spreads[spreads.size() == 1 ? 0 : i]);
        total = log_add(total, std::log(part.weight) + own);
      }
      out[(row * y.columns) + j] += total;
    }
  });
  return out;
}

}  // namespace bayesleaps
