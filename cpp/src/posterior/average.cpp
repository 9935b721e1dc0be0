// Moments of the slopes. Every sum is of deviations from a nearby centre, since a variance may be
// 1e-18 of the squared mean.

#include "posterior/average.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// Above this, 1 less a slope's weight has lost three digits, so the other models are summed
// instead.
constexpr double kNearlyCertain = 0.999;

// The weight of the models that lack each slope.
void weigh_absence(const Fits& fits, const std::vector<double>& weights,
                   std::vector<Average::Slope>& slopes) {
  for (int j = 0; j < length(slopes); ++j) {
    Average::Slope& slope = slopes[j];
    if (slope.in > kNearlyCertain) {
      for (int model = 0; model < fits.count(); ++model) {
        if (fits.find(model, j) < 0) slope.out += weights[model];
      }
      slope.in = 1 - slope.out;
    } else {
      slope.out = 1 - slope.in;
    }
  }
}

std::vector<Average::Slope> average_slopes(const Fits& fits, const std::vector<double>& weights,
                                           int count) {
  std::vector<Average::Slope> slopes(count);
  const auto for_each_entry = [&](const auto& work) {
    for (int model = 0; model < fits.count(); ++model) {
      if (weights[model] == 0) continue;
      for (auto entry = fits.start(model); entry < fits.start(model + 1); ++entry) {
        work(slopes[fits.column(entry)], model, entry);
      }
    }
  };
  // A running mean keeps its error to the size of the deviations.
  for_each_entry([&](Average::Slope& slope, int model, std::int64_t entry) {
    slope.in += weights[model];
    slope.given.mean += weights[model] / slope.in * (fits.mean(entry) - slope.given.mean);
  });
  for_each_entry([&](Average::Slope& slope, int model, std::int64_t entry) {
    const double variance = inflated(fits.figures(model).inflation, fits.squared_scale(entry)) +
                            square(fits.mean(entry) - slope.given.mean);
    slope.given.variance += weights[model] / slope.in * variance;
  });
  weigh_absence(fits, weights, slopes);
  return slopes;
}

// Adds weight times a model's scale matrix to the lower triangle of `out`. `local` maps slopes to
// its rows, or to -1.
void add_within(const kernels::Coefficients& model, double weight, const Indices& local,
                std::vector<double>& sums, Block& out) {
  for (int a = 0; a < model.size; ++a) {
    const int row = local[model.columns[a]];
    if (row < 0) continue;
    sums.resize(a + 1);
    for (int b = 0; b <= a; ++b) sums[b] = model.drift * model.mean[a] * model.mean[b];
    const double* root = model.root + (std::ptrdiff_t{a} * (a + 1) / 2);
    for (int j = a; j < model.size; root += ++j) {
      for (int b = 0; b <= a; ++b) sums[b] += root[a] * root[b];
    }
    for (int b = 0; b <= a; ++b) {
      if (const int column = local[model.columns[b]]; column >= 0) {
        out[row][column] += weight * sums[b];
      }
    }
  }
}

}  // namespace

Average::Average(std::shared_ptr<const Posterior> posterior,
                 std::unique_ptr<const Refitter> refitter)
    : posterior_(std::move(posterior)),
      refitter_(std::move(refitter)),
      axes_(refitter_->basis(), refitter_->predictors(), posterior_->absorbed) {}

const Fits& Average::fits(Monitor& monitor) const {
  return fits_.get([&] { return Fits(*posterior_, *refitter_, monitor); });
}

const std::vector<Average::Slope>& Average::slopes(Monitor& monitor) const {
  return slopes_.get([&] { return average_slopes(fits(monitor), weights(), axes_.slopes()); });
}

const std::vector<double>& Average::mean(Monitor& monitor) const {
  if (has_moments()) return posterior_->moments.mean;
  return mean_.get([&] {
    std::vector<double> means;
    for (const Slope& slope : slopes(monitor)) means.push_back(slope.mean());
    return means;
  });
}

double Average::variance(int slope, Monitor& monitor) const {
  const Moments& moments = posterior_->moments;
  if (has_moments() && moments.noise < kInfinity) {
    return std::max(0.0, moments.covariance[slope * (moments.mean.size() + 1)]);
  }
  const Slope& own = slopes(monitor)[slope];
  return own.in * (own.given.variance + (own.out * square(own.given.mean)));
}

bool Average::uses_moments(Spread spread) const {
  return has_moments() && (spread == Spread::kCoefficient || !refitter_->reports_standard_errors());
}

// `slopes` is ascending.
Average::Covariance Average::covariance(const Indices& slopes, Spread spread,
                                        Monitor& monitor) const {
  assert(std::is_sorted(slopes.begin(), slopes.end()));
  if (!uses_moments(spread)) return covariance_of_models(slopes, spread, monitor);
  const Moments& moments = posterior_->moments;
  const Eigen::Map<const RowMatrix> all(moments.covariance.data(), axes_.slopes(), axes_.slopes());
  return {Block::from(all(slopes, slopes)), moments.noise};
}

// Slopes that most models hold are centred on their means, and the others on 0. Each model's
// deviation is then sparse, and taking off the squared mean at the end cancels one bit at most.
Average::Covariance Average::covariance_of_models(const Indices& slopes, Spread spread,
                                                  Monitor& monitor) const {
  const Fits& all = fits(monitor);
  const std::vector<Slope>& averaged = this->slopes(monitor);
  const int count = length(slopes);
  Indices local(axes_.slopes(), -1);
  Indices common;
  Eigen::VectorXd rest = Eigen::VectorXd::Zero(count);
  for (int i = 0; i < count; ++i) {
    local[slopes[i]] = i;
    if (averaged[slopes[i]].in > 0.5) {
      common.push_back(slopes[i]);
    } else {
      rest[i] = averaged[slopes[i]].mean();
    }
  }

  Covariance out{Block(count, count)};
  Fits::Reader read;
  std::vector<double> sums;
  std::vector<std::pair<int, double>> deviation;
  for (int index = 0; index < all.count() && out.noise < kInfinity; ++index) {
    const double weight = weights()[index];
    if (weight == 0) continue;
    monitor.throw_if_cancelled();
    const kernels::Coefficients model = read(all, index);
    const double inflation = inflation_of(all.figures(index), spread);
    out.noise += weight * inflated(inflation, model.noise);
    add_within(model, weight * inflation, local, sums, out.slopes);

    deviation.clear();
    for (int a = 0, c = 0; a < model.size || c < length(common);) {
      const int slope = std::min(a < model.size ? model.columns[a] : axes_.slopes(),
                                 c < length(common) ? common[c] : axes_.slopes());
      double value = 0;
      if (a < model.size && model.columns[a] == slope) value += model.mean[a++];
      if (c < length(common) && common[c] == slope) value -= averaged[common[c++]].mean();
      if (local[slope] >= 0) deviation.emplace_back(local[slope], value);
    }
    for (int a = 0; a < length(deviation); ++a) {
      double* row = out.slopes[deviation[a].first];
      const double factor = weight * deviation[a].second;
      for (int b = 0; b <= a; ++b) row[deviation[b].first] += factor * deviation[b].second;
    }
  }
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b <= a; ++b) out.slopes[b][a] = out.slopes[a][b] -= rest[a] * rest[b];
  }
  return out;
}

double Average::row_noise(Spread spread, Monitor& monitor) const {
  const Fits& all = fits(monitor);
  double total = 0;
  for (int model = 0; model < all.count(); ++model) {
    const FitFigures& own = all.figures(model);
    if (weights()[model] > 0)
      total += weights()[model] * inflated(inflation_of(own, spread), own.row_noise);
  }
  return total;
}

const Average::Covariance& Average::form(Spread spread, Monitor& monitor) const {
  const bool separate = refitter_->reports_standard_errors() && spread == Spread::kPrediction;
  return (separate ? prediction_form_ : coefficient_form_).get([&] {
    Covariance folded = covariance(index_range(0, axes_.slopes()), spread, monitor);
    folded.row_noise = posterior_->clusters.active() ? row_noise(spread, monitor) : folded.noise;
    folded.slopes.matrix().triangularView<Eigen::StrictlyLower>().setZero();
    folded.slopes.matrix().triangularView<Eigen::StrictlyUpper>() *= 2;
    return folded;
  });
}

}  // namespace bayesleaps
