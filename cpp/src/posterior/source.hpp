#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "posterior/mixture.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// What stands behind Distributions. Mixtures are made as they are needed, which bounds memory.
class MixtureSource {
 public:
  using Work = std::function<void(std::int64_t row, const Mixture& mixture)>;

  // Changes values in place. They are aligned and padded.
  using Transform = std::function<void(double* values, int count)>;

  MixtureSource() = default;
  MixtureSource(const MixtureSource&) = delete;
  MixtureSource& operator=(const MixtureSource&) = delete;
  virtual ~MixtureSource() = default;

  [[nodiscard]] virtual std::int64_t rows() const = 0;
  // Of the outcomes around these means: each component's dispersion or shape.
  virtual std::vector<double> spreads(Monitor& monitor) const {
    std::vector<double> ones;
    visit(0, std::min<std::int64_t>(1, rows()), monitor,
          [&](std::int64_t /*row*/, const Mixture& mixture) { ones.assign(mixture.size(), 1); });
    return ones;
  }
  virtual std::vector<double> mean(Monitor& monitor) const = 0;
  virtual std::vector<double> sd(Monitor& monitor) const = 0;
  // The weighted mean of the components' locations, each transformed.
  virtual std::vector<double> mean_through(const Transform& transform, Monitor& monitor) const {
    std::vector<double> out(rows());
    visit(0, rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
      Buffer values = zeros(padded(mixture.size()));
      for (int i = 0; i < mixture.size(); ++i) values[i] = mixture.component(i).location;
      transform(values.data(), length(values));
      for (int i = 0; i < mixture.size(); ++i) out[row] += mixture.component(i).weight * values[i];
    });
    return out;
  }
  // Calls `work` for each row from `first` up to `end`, on any thread.
  virtual void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
                     const Work& work) const = 0;
};

// Loops over models look for a cancellation once in so many, which even for large ones is a moment.
inline constexpr int kModelsBetweenPolls = 256;

// Runs work(from, to, worker) over a range in parts of `step`. Throws if it is cancelled.
inline void for_each_part(Monitor& monitor, std::int64_t first, std::int64_t end, std::int64_t step,
                          const std::function<void(std::int64_t, std::int64_t, int)>& work) {
  assert(step > 0 && first <= end);
  parallel_for(monitor, static_cast<int>((end - first + step - 1) / step),
               [&](int part, int worker) {
                 const std::int64_t from = first + (part * step);
                 work(from, std::min(end, from + step), worker);
               });
  monitor.throw_if_cancelled();
}

// The mean and variance of a mixture whose weights sum to `total`, with nothing to cancel.
struct MeanAndVariance {
  double mean = 0;
  double variance = 0;
};
template <class Weight, class Location, class Variance>
MeanAndVariance mixture_moments(int count, double total, Weight weight, Location location,
                                Variance variance) {
  const double reference = location(0);
  double shift = 0;
  for (int i = 0; i < count; ++i) shift += weight(i) * (location(i) - reference);
  shift /= total;
  double spread = 0;
  for (int i = 0; i < count; ++i) {
    if (weight(i) > 0)
      spread += weight(i) * (variance(i) + square(location(i) - reference - shift));
  }
  return {reference + shift, spread / total};
}

// Those of the part, of probability `share`, beside a spike at 0. None where the variance, which is
// found by difference, would be mostly rounding.
inline std::optional<MeanAndVariance> without_spike(MeanAndVariance whole, double share) {
  constexpr double kLeastVarianceShare = 1e-8;
  const double mean = whole.mean / share;
  const double variance = (whole.variance / share) - ((1 - share) * square(mean));
  if (!(variance > kLeastVarianceShare * square(mean))) return std::nullopt;
  return MeanAndVariance{mean, variance};
}

}  // namespace bayesleaps
