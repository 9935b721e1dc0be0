// The distribution of a new count or amount.

#include <map>
#include <optional>
#include <utility>

#include "bayesleaps/glm.hpp"
#include "glm/family.hpp"
#include "posterior/source.hpp"
#include "support/special.hpp"

namespace bayesleaps {
namespace {

// With a variance this near its mean a count is Poisson, and the beta function would lose more.
constexpr double kLeastExtraVariance = 1e-7;
// Likewise, with its variance this many times its mean, a count this large is gamma.
constexpr double kLargeCount = 1e8;
// A quantile merges more components than this. Those within this share of an SD, and of a shape,
// become one, which moves a probability by about 1e-5.
constexpr int kMostUnmerged = 256;
constexpr double kMergedWidth = 0.02;
// Past this, not every whole number is a float64.
constexpr double kLargestCount = 0x1p52;
constexpr double kRelativeAccuracy = 1e-12;
constexpr int kMostSteps = 200;
// Up to about this count, summing its probabilities is quicker than a few of its tails.
constexpr double kMostSummedCount = 300;
// Such a sum is good to this share, and must stay well short of 1.
constexpr double kRoundingOfSum = 1e-13;
constexpr double kMostSummedProbability = 1 - 1e-6;
// Halley's method leaves about the cube of its last gap, in log probability.
constexpr double kLastGap = 1e-4;
constexpr int kMostHalleySteps = 12;

struct Component {
  double weight, mean, shape;
};

class OutcomeMixture {
 public:
  OutcomeMixture(bool counts, std::vector<Component> parts)
      : counts_(counts), parts_(std::move(parts)) {}

  [[nodiscard]] const std::vector<Component>& parts() const { return parts_; }
  [[nodiscard]] OutcomeMixture only(int part) const {
    return {counts_, {{1, parts_[part].mean, parts_[part].shape}}};
  }

  [[nodiscard]] MeanAndVariance moments() const {
    return mixture_moments(
        length(parts_), 1, [&](int i) { return parts_[i].weight; },
        [&](int i) { return parts_[i].mean; }, [&](int i) { return variance(parts_[i]); });
  }

  [[nodiscard]] Tails tails(double y) const {
    Tails total{0, 0};
    for (const Component& part : parts_) {
      const Tails own = tails(part, y);
      total.lower += part.weight * own.lower;
      total.upper += part.weight * own.upper;
    }
    return {std::min(total.lower, 1.0), std::min(total.upper, 1.0)};
  }

  [[nodiscard]] OutcomeMixture merged() const;
  [[nodiscard]] double quantile(double probability) const;

 private:
  // The first two are quick, and give up outside the usual cases.
  [[nodiscard]] std::optional<double> quantile_by_sums(double probability) const;
  [[nodiscard]] std::optional<double> quantile_by_halley(double probability, double y) const;
  [[nodiscard]] double quantile_by_bracket(double probability) const;

  [[nodiscard]] double variance(const Component& part) const {
    return (counts_ ? part.mean : 0) + (square(part.mean) / part.shape);
  }

  [[nodiscard]] Tails tails(const Component& part, double y) const {
    if (!counts_) return gamma_tails(part.shape, part.shape * y / part.mean);
    if (y < 0) return {0, 1};
    if (y == kInfinity) return {1, 0};
    if (part.mean < kLeastExtraVariance * part.shape) {
      const Tails arrival = gamma_tails(std::floor(y) + 1, part.mean);
      return {arrival.upper, arrival.lower};
    }
    if (y > kLargeCount && part.mean > kLargeCount * part.shape)
      return gamma_tails(part.shape, part.shape * (std::floor(y) + 0.5) / part.mean);
    const double total = part.shape + part.mean;
    return beta_tails(part.shape, std::floor(y) + 1, part.shape / total, part.mean / total);
  }

  bool counts_;
  std::vector<Component> parts_;
};

OutcomeMixture OutcomeMixture::merged() const {
  if (length(parts_) <= kMostUnmerged) return *this;
  const Component& best = parts_[0];
  const double width = kMergedWidth * std::min(1.0, std::sqrt(variance(best)) / best.mean);
  // Sums of the weights, and of those times the means and the variances over the squared means.
  std::map<std::pair<double, double>, Component> bins;
  for (const Component& part : parts_) {
    const double spread = variance(part) / square(part.mean);
    Component& bin = bins[{std::floor(std::log(part.mean) / width),
                           std::floor(std::log(spread) / kMergedWidth)}];
    bin.weight += part.weight;
    bin.mean += part.weight * part.mean;
    bin.shape += part.weight / part.shape;
  }
  std::vector<Component> parts;
  for (const auto& [place, bin] : bins) {
    if (bin.mean > 0) parts.push_back({bin.weight, bin.mean / bin.weight, bin.weight / bin.shape});
  }
  return {counts_, std::move(parts)};
}

double OutcomeMixture::quantile(double probability) const {
  if (probability == 0 || probability == 1) return probability == 0 ? 0 : kInfinity;
  std::optional<double> found;
  if (counts_) {
    found = quantile_by_sums(probability);
  } else {
    // One gamma with the same mean and variance is a close start.
    const auto [mean, variance] = moments();
    found = OutcomeMixture(false, {{1, mean, square(mean) / variance}})
                .quantile_by_halley(probability, mean);
    if (found) found = quantile_by_halley(probability, *found);
  }
  return found ? *found : quantile_by_bracket(probability);
}

// Each count's probability is that of the one before times (first + count * step) / (count + 1).
std::optional<double> OutcomeMixture::quantile_by_sums(double probability) const {
  if (probability > kMostSummedProbability) return std::nullopt;
  Eigen::ArrayX3d terms(parts_.size(), 3);
  auto chances = terms.col(0);
  for (int i = 0; i < length(parts_); ++i) {
    const auto [weight, mean, shape] = parts_[i];
    if (!(mean < kMostSummedCount)) return std::nullopt;
    const double extra = mean < kLeastExtraVariance * shape ? 0 : mean / shape;
    terms(i, 0) = weight * std::exp(extra == 0 ? -mean : -shape * std::log1p(extra));
    terms(i, 1) = mean / (1 + extra);
    terms(i, 2) = extra / (1 + extra);
  }
  double total = 0;
  for (double count = 0; count < 2 * kMostSummedCount; ++count) {
    total += chances.sum();
    if (total >= probability * (1 - kRoundingOfSum)) return count;
    chances *= (terms.col(1) + (count * terms.col(2))) * (1 / (count + 1));
  }
  return std::nullopt;
}

// On the log of the nearer tail, as a function of log y.
std::optional<double> OutcomeMixture::quantile_by_halley(double probability, double y) const {
  const double sign = probability <= 0.5 ? 1 : -1;
  const double wanted = sign > 0 ? probability : 1 - probability;
  for (int steps = 0; steps < kMostHalleySteps; ++steps) {
    double tail = 0;
    double first = 0;
    double second = 0;
    for (const auto& [weight, mean, shape] : parts_) {
      const double x = shape * y / mean;
      const Tails own = gamma_tails(shape, x);
      tail += weight * (sign > 0 ? own.lower : own.upper);
      first += weight * own.height;
      second += weight * own.height * (shape - x);
    }
    const double gap = std::log(wanted / tail);
    const double rate = sign * first / tail;
    const double correction = 1 + (gap / rate * ((second / first) - rate) / 2);
    y *= std::exp(gap / rate / std::clamp(correction, 0.5, 3.0));
    if (!(y > 0 && y < kInfinity)) break;
    if (std::abs(gap) < kLastGap && std::abs(correction - 1) < kLastGap) return y;
  }
  return std::nullopt;
}

// A bracket grows from the mean, and then closes by the Illinois rule.
double OutcomeMixture::quantile_by_bracket(double probability) const {
  const auto surplus = [&](double y) {
    const Tails own = tails(y);
    return probability <= 0.5 ? own.lower - probability : 1 - probability - own.upper;
  };
  const auto rounded = [&](double y) { return counts_ ? std::floor(y) : y; };
  const MeanAndVariance own = moments();
  double low = rounded(own.mean);
  double at_low = surplus(low);
  double high = low;
  double at_high = at_low;
  for (double step = std::min(1.0, std::sqrt(own.variance) / own.mean); at_low >= 0 || at_high < 0;
       step *= 2) {
    if (at_low >= 0) {
      if (low == 0) return 0;
      high = std::exchange(low, rounded(low * std::exp(-step)));
      at_high = std::exchange(at_low, surplus(low));
    } else {
      low = std::exchange(high, rounded((high + (counts_ ? 1 : 0)) * std::exp(step)));
      at_low = std::exchange(at_high, surplus(high));
    }
  }
  const double unit = counts_ && high < kLargestCount ? 1 : 0;
  for (int steps = 0, side = 0;
       steps < kMostSteps && high - low > std::max(unit, unit == 0 ? kRelativeAccuracy * high : 0);
       ++steps) {
    double y = low + ((high - low) * at_low / (at_low - at_high));
    if (high > 4 * low || !(y > low && y < high))
      y = std::sqrt(std::max(low, 1e-300)) * std::sqrt(std::min(high, 1e300));
    y = std::clamp(rounded(y), low + unit, high - unit);
    const double at_y = surplus(y);
    if (at_y == 0 && !counts_) return y;
    const int now = at_y < 0 ? -1 : 1;
    (now < 0 ? low : high) = y;
    (now < 0 ? at_low : at_high) = at_y;
    if (std::exchange(side, now) == now) (now < 0 ? at_high : at_low) /= 2;
  }
  return high;
}

// Calls fill(row, mixture, out), which sets so many values for each row.
template <class Fill>
Vector for_each_row(const Distributions& linear, const std::string& name, std::int64_t each,
                    const RunOptions& options, const Fill& fill) {
  const Family& family = family_named(name);
  Monitor monitor(options);
  const Vector spreads = linear.source().spreads(monitor);
  Vector out(linear.rows() * each);
  linear.source().visit(0, linear.rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
    std::vector<Component> parts;
    parts.reserve(mixture.size());
    for (int i = 0; i < mixture.size(); ++i) {
      const Mixture::Component part = mixture.component(i);
      const double mean = family.mean(std::clamp(part.location, -kLargestEta, kLargestEta));
      parts.push_back({part.weight, mean, family.outcome_shape(mean, spreads[i])});
    }
    const OutcomeMixture own(family.traits.outcomes == "counts", std::move(parts));
    const auto value = fill(row, own);
    for (std::int64_t j = 0; j < each && !monitor.cancelled(); ++j)
      out[(row * each) + j] = value(j);
  });
  return out;
}

}  // namespace

Outcomes::Outcomes(Distributions linear, std::string family)
    : linear_(std::move(linear)), family_(std::move(family)) {
  require(!family_named(family_).traits.outcomes.empty(),
          "only counts and amounts have a distribution of outcomes");
}

Vector Outcomes::mean(const RunOptions& options) const {
  return response_mean(linear_, family_, options);
}

Vector Outcomes::sd(const RunOptions& options) const {
  return for_each_row(
      linear_, family_, 1, options, [](std::int64_t /*row*/, const OutcomeMixture& own) {
        return [&own](std::int64_t /*j*/) { return std::sqrt(own.moments().variance); };
      });
}

Vector Outcomes::quantile(const Vector& probabilities, const RunOptions& options) const {
  for (const double each : probabilities)
    require(each >= 0 && each <= 1, "q must hold probabilities from 0 to 1");
  return for_each_row(linear_, family_, length(probabilities), options,
                      [&](std::int64_t /*row*/, const OutcomeMixture& own) {
                        return [&, merged = own.merged()](std::int64_t j) {
                          return merged.quantile(probabilities[j]);
                        };
                      });
}

Vector Outcomes::evaluate(Distributions::Function function, const MatrixView& y,
                          const RunOptions& options) const {
  using Function = Distributions::Function;
  if (function == Function::kLogDensity) return log_probability(linear_, family_, y, options);
  require(function != Function::kCrps, "outcomes have no CRPS; use their log probability");
  require(y.rows == rows(), "y needs one row for each distribution");
  return for_each_row(linear_, family_, y.columns, options,
                      [&](std::int64_t row, const OutcomeMixture& own) {
                        return [&, row](std::int64_t j) {
                          const Tails tails = own.tails(y(row, j));
                          return function == Function::kCdf ? tails.lower : tails.upper;
                        };
                      });
}

Vector Outcomes::sample(std::int64_t size, std::uint64_t seed, const RunOptions& options) const {
  require(size >= 0, "size must not be negative");
  return for_each_row(linear_, family_, size, options,
                      [&](std::int64_t row, const OutcomeMixture& own) {
                        Vector weights;
                        for (const Component& part : own.parts()) weights.push_back(part.weight);
                        return [&own, choose = WeightedChoice(std::move(weights)),
                                random = std::make_shared<Random>(seed, row)](std::int64_t /*j*/) {
                          const OutcomeMixture part = own.only(choose(*random));
                          return part.quantile(std::min(random->uniform(), 1 - kEpsilon));
                        };
                      });
}

}  // namespace bayesleaps
