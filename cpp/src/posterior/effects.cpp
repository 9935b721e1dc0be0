// Each coefficient's posterior. A slope's is a spike at 0 and a t for each model that holds it.

#include <utility>

#include "posterior/average.hpp"

namespace bayesleaps {
namespace {

// One thread's part has about so many components, or else one row.
constexpr int kComponentsAtOnce = 100'000;
// A sum of weights this near 1 differs from it only by rounding.
constexpr double kCertain = 1 - 1e-12;

class Effects final : public MixtureSource {
 public:
  Effects(std::shared_ptr<const Average> average, const Indices& columns, bool given_inclusion)
      : average_(std::move(average)),
        columns_(columns),
        split_(average_->axes().split(columns)),
        given_(given_inclusion) {}

  [[nodiscard]] std::int64_t rows() const override { return length(columns_); }

  std::vector<double> mean(Monitor& monitor) const override {
    return gather(average_->mean(split_.forced, monitor), [&](int slope) {
      return given_ ? given_inclusion(slope, monitor).mean : average_->mean(monitor)[slope];
    });
  }

  std::vector<double> sd(Monitor& monitor) const override {
    return gather(average_->sd(split_.forced, Spread::kCoefficient, monitor), [&](int slope) {
      return std::sqrt(given_ ? given_inclusion(slope, monitor).variance
                              : average_->variance(slope, monitor));
    });
  }

  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    const Indices& forced = split_.forced_positions;
    const auto rank = [&](std::int64_t row) {
      return std::lower_bound(forced.begin(), forced.end(), row) - forced.begin();
    };
    average_->visit(split_.forced, rank(first), rank(end), monitor,
                    [&](std::int64_t i, const Mixture& mixture) { work(forced[i], mixture); });

    const Fits& fits = average_->fits(monitor);
    const std::vector<Indices> holders = models_holding(fits);
    PerWorker<Mixture> mixtures(monitor);
    const std::int64_t step = 1 + (kComponentsAtOnce / fits.count());
    for_each_part(monitor, first, end, step, [&](auto from, auto to, int worker) {
      for (std::int64_t row = from; row < to; ++row) {
        if (std::binary_search(forced.begin(), forced.end(), row)) continue;
        const int slope = average_->axes().slope_of(columns_[row]);
        if (slope >= 0 && !holders[slope].empty()) {
          load(slope, holders[slope], fits, mixtures[worker]);
        } else {
          load_unseen(columns_[row], mixtures[worker]);
        }
        work(row, mixtures[worker]);
      }
    });
  }

 private:
  [[nodiscard]] double inclusion(int slope) const {
    return average_->posterior().inclusion[average_->axes().term_of(slope)];
  }

  // Whether the column is 0 even where its term is in.
  [[nodiscard]] bool is_idle(int column) const {
    return column < 0 || contains(average_->posterior().dependencies.redundant,
                                  average_->refitter().predictors().column_of(column));
  }

  template <class Value>
  std::vector<double> gather(const std::vector<double>& forced, const Value& of_slope) const {
    std::vector<double> out(columns_.size());
    for (int i = 0; i < length(out) && given_; ++i) out[i] = is_idle(columns_[i]) ? 0 : kNotANumber;
    for (int i = 0; i < length(forced); ++i) out[split_.forced_positions[i]] = forced[i];
    for (int i = 0; i < length(split_.slopes); ++i) {
      const int slope = split_.slopes[i];
      out[split_.slope_positions[i]] = average_->axes().unit(slope) * of_slope(slope);
    }
    return out;
  }

  MeanAndVariance given_inclusion(int slope, Monitor& monitor) const {
    if (const double share = inclusion(slope); average_->has_moments() && share > 0) {
      const MeanAndVariance whole{average_->mean(monitor)[slope],
                                  average_->variance(slope, monitor)};
      if (const auto given = without_spike(whole, share)) return *given;
    }
    const Average::Slope& stored = average_->slopes(monitor)[slope];
    return stored.in > 0 ? stored.given : MeanAndVariance{kNotANumber, kNotANumber};
  }

  [[nodiscard]] std::vector<Indices> models_holding(const Fits& fits) const {
    std::vector<Indices> holders(average_->axes().slopes());
    std::vector<bool> wanted(holders.size());
    for (const int slope : split_.slopes) wanted[slope] = true;
    for (int model = 0; model < fits.count(); ++model) {
      if (average_->weights()[model] == 0) continue;
      for (auto entry = fits.start(model); entry < fits.start(model + 1); ++entry) {
        if (wanted[fits.column(entry)]) holders[fits.column(entry)].push_back(model);
      }
    }
    return holders;
  }

  // The stored models give the shape, and the inclusion probability gives its mass.
  void load(int slope, const Indices& models, const Fits& fits, Mixture& mixture) const {
    const bool in_all = length(models) == fits.count() && inclusion(slope) > kCertain;
    const double share = given_ || in_all ? 1 : std::min(1.0, inclusion(slope));
    double total = 0;
    for (const int model : models) total += average_->weights()[model];
    std::vector<double> weights;
    std::vector<double> freedom;
    std::vector<double> locations;
    std::vector<double> squares;
    for (const int model : models) {
      const std::int64_t entry = fits.find(model, slope);
      weights.push_back(average_->weights()[model] / total * share);
      freedom.push_back(fits.figures(model).freedom);
      locations.push_back(fits.mean(entry));
      squares.push_back(fits.squared_scale(entry));
    }
    if (share < 1) {
      weights.push_back(1 - share);
      freedom.push_back(freedom[0]);
      locations.push_back(0);
      squares.push_back(0);
    }
    mixture.set_shapes(weights, freedom);
    mixture.place(locations.data(), squares.data(), 1, 0, average_->axes().unit(slope));
  }

  // A column that no stored model holds is 0 in all of them, and unknown given inclusion.
  void load_unseen(int column, Mixture& mixture) const {
    const double location = 0;
    const double squared_scale = given_ && !is_idle(column) ? kNotANumber : 0;
    mixture.set_shapes({1}, {kInfinity});
    mixture.place(&location, &squared_scale, 1, 0, 1);
  }

  std::shared_ptr<const Average> average_;
  Indices columns_;
  Axes::Split split_;
  bool given_;
};

}  // namespace

Distributions Results::effects(const std::vector<int>& columns, bool given_inclusion) const {
  return Distributions(std::make_shared<Effects>(average_, columns, given_inclusion));
}

}  // namespace bayesleaps
