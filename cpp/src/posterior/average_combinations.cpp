// Means, SDs and mixtures of combinations, in batches that bound the memory.

#include <array>

#include "kernels/product.hpp"
#include "posterior/average.hpp"

namespace bayesleaps {
namespace {

// Products in one thread's part, which is under a millisecond, and what any row costs beside them.
constexpr std::int64_t kWorkAtOnce = 1 << 20;
constexpr int kWorkOfRow = 16;
// The most locations that a worker holds, unless one tile needs more.
constexpr std::int64_t kMostLocations = 1 << 21;
// A few tiles stay in the cache. Many share the cost of fitting a model again.
constexpr int kTilesInCache = 4;
constexpr int kTilesForRefit = 256;
// Their locations in those few tiles take 16 KB.
constexpr int kModelsInCache = 64;
// The covariance of so many slopes takes 128 MB.
constexpr int kWidestForm = 4096;
// A row costs the square of the slopes through that form, or else the square of each model's size.
// The form runs on dense vectors, so it is preferred up to this multiple.
constexpr double kAdvantageOfForm = 4;
// A quadratic form that is less than this share of its diagonal terms has lost too many digits.
constexpr double kLeastShare = 1e-7;

std::int64_t tiles_at_once(std::int64_t work_for_each_row) {
  return 1 + (kWorkAtOnce / (kTileRows * (work_for_each_row + kWorkOfRow)));
}

}  // namespace

std::vector<double> Average::mean(const Combinations& combinations, Monitor& monitor) const {
  const std::vector<double>& slopes = mean(monitor);
  std::vector<double> out(combinations.count());
  const auto work = [&](std::int64_t from, std::int64_t to, int /*worker*/) {
    for (std::int64_t tile = from; tile < to; ++tile) {
      alignas(64) std::array<double, kTileRows> sums{};
      kernels::table().multiply(kernels::product_of(
          {sums.data(), kTileRows}, kernels::one_row(slopes.data()),
          {combinations.tiles(tile, to).values, kTileRows}, {1, combinations.width(), kTileRows}));
      for (auto i = tile * kTileRows; i < std::min(combinations.count(), (tile + 1) * kTileRows);
           ++i) {
        out[i] = combinations.origin(i) + (combinations.unit(i) * sums[i % kTileRows]);
      }
    }
  };
  for_each_part(monitor, 0, combinations.tile_count(), tiles_at_once(combinations.width()), work);
  return out;
}

std::vector<double> Average::mean_through(const Combinations& combinations,
                                          const MixtureSource::Transform& transform,
                                          Monitor& monitor) const {
  constexpr int kRows = kTilesInCache * kTileRows;
  using Rows = Eigen::Array<double, kRows, 1>;
  const Fits& all = fits(monitor);
  std::vector<double> out(combinations.count());
  PerWorker<Block> blocks(monitor,
                          [] { return std::make_unique<Block>(kModelsInCache, int{kRows}); });
  const auto work = [&](std::int64_t from, std::int64_t to, int worker) {
    Block& values = blocks[worker];
    const std::int64_t first = from * kTileRows;
    const int count = static_cast<int>(std::min(combinations.count(), to * kTileRows) - first);
    Rows origins = Rows::Zero();
    Rows units = origins;
    Rows sums = origins;
    for (int i = 0; i < count; ++i) {
      origins[i] = combinations.origin(first + i);
      units[i] = combinations.unit(first + i);
    }
    const kernels::Tiles tiles = combinations.tiles(from, to);
    for (int done = 0; done < all.count() && !monitor.cancelled(); done += kModelsInCache) {
      const int models = std::min(kModelsInCache, all.count() - done);
      for (int m = 0; m < models; ++m) {
        kernels::table().results->locate(all.means_of(done + m), tiles, values[m], nullptr,
                                         kTileRows);
        Rows::Map(values[m]) = origins + (units * Rows::Map(values[m]));
      }
      transform(values[0], models * kRows);
      for (int m = 0; m < models; ++m) sums += weights()[done + m] * Rows::Map(values[m]);
    }
    std::copy_n(sums.begin(), count, out.begin() + first);
  };
  for_each_part(monitor, 0, combinations.tile_count(), kTilesInCache, work);
  return out;
}

bool Average::worth_a_form(const Combinations& combinations, Spread spread,
                           Monitor& monitor) const {
  if (uses_moments(spread)) return true;
  if (axes_.slopes() > kWidestForm) return false;
  if (spread == Spread::kCoefficient && combinations.tile_count() == 1) return false;
  const Fits& all = fits(monitor);
  const double entries = static_cast<double>(all.start(all.count())) + all.count();
  return square(axes_.slopes()) < kAdvantageOfForm * square(entries) / all.count();
}

std::vector<double> Average::sd(const Combinations& combinations, Spread spread,
                                Monitor& monitor) const {
  std::vector<double> out(combinations.count(), kNotANumber);
  if (out.empty()) return out;
  if (worth_a_form(combinations, spread, monitor) && form(spread, monitor).noise < kInfinity) {
    const Covariance& folded = form(spread, monitor);
    const int width = combinations.width();
    const auto work = [&](std::int64_t from, std::int64_t to, int /*worker*/) {
      alignas(64) std::array<double, kTileRows> full{};
      alignas(64) std::array<double, kTileRows> diagonal{};
      for (std::int64_t tile = from; tile < to; ++tile) {
        kernels::table().results->quadratic(folded.slopes[0], width, folded.slopes.stride(),
                                            combinations.tiles(tile, to).values, full.data(),
                                            diagonal.data());
        for (auto i = tile * kTileRows; i < std::min(combinations.count(), (tile + 1) * kTileRows);
             ++i) {
          const double variance = full[i % kTileRows] + (folded.noise * combinations.leverage(i)) +
                                  (folded.row_noise * combinations.row_leverage(i));
          if (variance >= kLeastShare * diagonal[i % kTileRows]) {
            out[i] = combinations.unit(i) * std::sqrt(variance);
          }
        }
      }
    };
    for_each_part(monitor, 0, combinations.tile_count(),
                  tiles_at_once(std::int64_t{width} * width / 8), work);
  }

  // What is left is done model by model, where nothing cancels.
  Indices left;
  for (std::int64_t i = 0; i < combinations.count(); ++i) {
    if (std::isnan(out[i]) && (left.empty() || left.back() != i / kTileRows)) {
      left.push_back(static_cast<int>(i / kTileRows));
    }
  }
  for (int run = 0, end = 0; run < length(left); run = end) {
    while (end < length(left) && left[end] - left[run] == end - run) ++end;
    const Fits& all = fits(monitor);
    const auto by_models = [&](const Located& located) {
      for (std::int64_t i = located.first; i < located.end; ++i) {
        if (!std::isnan(out[i])) continue;
        const double* locations = located.locations + located.at(i);
        const double* squares = located.squares + located.at(i);
        const MeanAndVariance moments = mixture_moments(
            all.count(), 1, [&](int model) { return weights()[model]; },
            [&](std::ptrdiff_t model) { return locations[model * kTileRows]; },
            [&](int model) {
              return inflated(inflation_of(all.figures(model), spread),
                              squares[std::ptrdiff_t{model} * kTileRows]);
            });
        out[i] = combinations.unit(i) * std::sqrt(moments.variance);
      }
    };
    locate(combinations, std::int64_t{left[run]} * kTileRows,
           std::min(combinations.count(), (left[end - 1] + std::int64_t{1}) * kTileRows),
           all.count(), monitor, by_models);
  }
  return out;
}

void Average::locate(const Combinations& combinations, std::int64_t first, std::int64_t end,
                     int models, Monitor& monitor,
                     const std::function<void(const Located&)>& work) const {
  if (first == end) return;
  const Fits& all = fits(monitor);
  struct Space {
    Fits::Reader read;
    Buffer locations;
    Buffer squares;
  };
  PerWorker<Space> spaces(monitor);
  const std::ptrdiff_t stride = std::ptrdiff_t{models} * kTileRows;
  const std::int64_t step = std::clamp<std::int64_t>(
      kMostLocations / (stride + 1), 1, all.keeps_all_roots() ? kTilesInCache : kTilesForRefit);
  const auto batch = [&](std::int64_t from, std::int64_t to, int worker) {
    Space& space = spaces[worker];
    space.locations.resize((to - from) * stride);
    space.squares.resize((to - from) * stride);
    const kernels::Tiles tiles = combinations.tiles(from, to);
    const auto locate_model = kernels::table().results->locate;
    for (int model = 0; model < models; ++model) {
      if ((model + 1) % kModelsBetweenPolls == 0) monitor.throw_if_cancelled();
      const std::ptrdiff_t at = std::ptrdiff_t{model} * kTileRows;
      locate_model(space.read(all, model), tiles, &space.locations[at], &space.squares[at], stride);
    }
    work({std::max(first, from * kTileRows), std::min(end, to * kTileRows), space.locations.data(),
          space.squares.data(), stride, worker});
  };
  for_each_part(monitor, first / kTileRows, (end + kTileRows - 1) / kTileRows, step, batch);
}

void Average::visit(const Combinations& combinations, std::int64_t first, std::int64_t end,
                    Monitor& monitor, const MixtureSource::Work& work) const {
  const Fits& all = fits(monitor);
  PerWorker<Mixture> mixtures(monitor);
  locate(combinations, first, end, all.count(), monitor, [&](const Located& located) {
    Mixture& mixture = mixtures[located.worker];
    if (mixture.size() == 0) mixture.set_shapes(weights(), all.freedoms());
    for (std::int64_t i = located.first; i < located.end; ++i) {
      mixture.place(located.locations + located.at(i), located.squares + located.at(i), kTileRows,
                    combinations.origin(i), combinations.unit(i));
      work(i, mixture);
    }
  });
}

}  // namespace bayesleaps
