// The coefficients taken together: their covariance, and draws.

#include "data/triangle.hpp"
#include "posterior/average.hpp"

namespace bayesleaps {
namespace {

// Each draw has a stream of its own, so this only spreads the cost of a thread's workspace.
constexpr int kDrawsAtOnce = 1024;

// A row for each slope, and a column for each combination.
Block coordinates(const Combinations& combinations) {
  Block x(combinations.width(), static_cast<int>(combinations.count()));
  for (int j = 0; j < x.rows(); ++j) {
    for (int i = 0; i < x.columns(); ++i) x[j][i] = combinations.x(i, j);
  }
  return x;
}

// mean + factor * (root' z + sqrt(drift) z0 mean), with standard normal z and z0.
void draw_slopes(const kernels::Coefficients& model, double factor, Random& random,
                 std::vector<double>& out) {
  const double stretch = 1 + (factor * std::sqrt(model.drift) * draw_normal(random));
  out.resize(model.size);
  const double* root = model.root;
  for (int j = 0; j < model.size; root += ++j) {
    const double z = factor * draw_normal(random);
    out[j] = stretch * model.mean[j];
    for (int l = 0; l <= j; ++l) out[l] += z * root[l];
  }
}

}  // namespace

std::vector<double> Results::covariance(const std::vector<int>& columns,
                                        const RunOptions& options) const {
  Monitor monitor(options);
  const Axes& axes = average_->axes();
  const Axes::Split split = axes.split(columns);
  const Indices& forced = split.forced_positions;
  const Indices needed = forced.empty() ? sorted(split.slopes) : index_range(0, axes.slopes());
  const Average::Covariance scaled = average_->covariance(needed, Spread::kCoefficient, monitor);
  Indices local;
  for (const int slope : split.slopes) {
    local.push_back(
        static_cast<int>(std::lower_bound(needed.begin(), needed.end(), slope) - needed.begin()));
  }

  const int count = length(columns);
  std::vector<double> values(columns.size() * columns.size());
  Eigen::Map<RowMatrix> out(values.data(), count, count);
  out(split.slope_positions, split.slope_positions) = scaled.slopes.matrix()(local, local);
  if (!forced.empty()) {
    const Block x = coordinates(split.forced);
    Block mixed(x.rows(), x.columns());
    add_product(mixed, scaled.slopes, x);
    Block own(x.columns(), x.columns());
    add_cross_product(own, x, mixed);
    add_cross_product(own, split.along, split.along, scaled.noise);
    out(forced, forced) = own.matrix();
    out(split.slope_positions, forced) = mixed.matrix()(local, Eigen::all);
    out(forced, split.slope_positions) = mixed.matrix()(local, Eigen::all).transpose();
  }

  std::vector<double> units(count);
  for (int i = 0; i < length(forced); ++i) units[forced[i]] = split.forced.unit(i);
  for (int i = 0; i < length(local); ++i) {
    units[split.slope_positions[i]] = axes.unit(split.slopes[i]);
  }
  // The SDs are found in a way that cannot cancel.
  const std::vector<double> sd = effects(columns).sd(options);
  for (int a = 0; a < count; ++a) {
    out(a, a) = square(sd[a]);
    for (int b = 0; b < a; ++b) {
      const double value = scaled.noise < kInfinity ? units[a] * out(a, b) * units[b] : kNotANumber;
      out(a, b) = out(b, a) = sd[a] == 0 || sd[b] == 0 ? 0 : value;
    }
  }
  return values;
}

Results::Draws Results::draw(const std::vector<int>& columns, std::int64_t size, std::uint64_t seed,
                             const RunOptions& options) const {
  require(size >= 0, "size must not be negative");
  Monitor monitor(options);
  const Fits& fits = average_->fits(monitor);
  const Axes& axes = average_->axes();
  const Axes::Split split = axes.split(columns);
  const Block x = coordinates(split.forced);
  const WeightedChoice choose(average_->weights());
  Draws out{std::vector<std::int64_t>(size), std::vector<double>(size * columns.size()),
            std::vector<double>(size)};
  PerWorker<Fits::Reader> readers(monitor);
  for_each_part(monitor, 0, size, kDrawsAtOnce, [&](auto from, auto to, int worker) {
    std::vector<double> slopes;
    Eigen::RowVectorXd forced(x.columns());
    for (std::int64_t i = from; i < to && !monitor.cancelled(); ++i) {
      Random random(seed, i);
      const int index = choose(random);
      const kernels::Coefficients model = readers[worker](fits, index);
      const double factor = draw_student_factor(fits.figures(index).freedom, random);
      const double noise = factor * std::sqrt(model.noise);
      draw_slopes(model, factor, random, slopes);
      forced.setZero();
      for (int j = 0; j < model.size; ++j) forced += slopes[j] * x.matrix().row(model.columns[j]);
      for (int j = 0; j < split.along.rows(); ++j) {
        forced += noise * draw_normal(random) * split.along.matrix().row(j);
      }

      out.model[i] = index;
      out.noise_sd[i] =
          factor * std::sqrt(model.row_noise) * average_->refitter().basis().scale.back();
      double* row = out.coefficients.data() + (i * length(columns));
      for (int j = 0; j < x.columns(); ++j) {
        row[split.forced_positions[j]] =
            split.forced.origin(j) + (split.forced.unit(j) * forced[j]);
      }
      for (int j = 0; j < length(split.slopes); ++j) {
        if (const std::int64_t entry = fits.find(index, split.slopes[j]); entry >= 0) {
          row[split.slope_positions[j]] =
              axes.unit(split.slopes[j]) * slopes[entry - fits.start(index)];
        }
      }
    }
  });
  return out;
}

}  // namespace bayesleaps
