#include "bayesleaps/results.hpp"

#include "posterior/average.hpp"

namespace bayesleaps {

Results::Estimates Results::estimates(const std::vector<int>& columns, std::int64_t models,
                                      const RunOptions& options) const {
  require(models >= 0 && models <= length(average_->weights()), "there are not so many models");
  Monitor monitor(options);
  const Fits& fits = average_->fits(monitor);
  const Axes::Split split = average_->axes().split(columns);
  Estimates out;
  out.mean.resize(models * columns.size());
  out.sd.resize(out.mean.size());
  const auto set = [&](int model, int position, double mean, double unit, double squared_scale) {
    const std::size_t cell = (model * columns.size()) + position;
    out.mean[cell] = mean;
    out.sd[cell] = unit * std::sqrt(inflated(fits.figures(model).inflation, squared_scale));
  };

  for (int model = 0; model < models; ++model) {
    if ((model + 1) % kModelsBetweenPolls == 0) monitor.throw_if_cancelled();
    for (int j = 0; j < length(split.slopes); ++j) {
      const std::int64_t entry = fits.find(model, split.slopes[j]);
      if (entry < 0) continue;
      const double unit = average_->axes().unit(split.slopes[j]);
      set(model, split.slope_positions[j], unit * fits.mean(entry), unit,
          fits.squared_scale(entry));
    }
  }
  const Combinations& forced = split.forced;
  const auto take = [&](const Located& located) {
    for (std::int64_t i = located.first; i < located.end; ++i) {
      for (int model = 0; model < models; ++model) {
        const std::ptrdiff_t at = located.at(i) + (std::ptrdiff_t{model} * kTileRows);
        set(model, split.forced_positions[i],
            forced.origin(i) + (forced.unit(i) * located.locations[at]), forced.unit(i),
            located.squares[at]);
      }
    }
  };
  average_->locate(forced, 0, forced.count(), static_cast<int>(models), monitor, take);
  return out;
}

Results::Criteria Results::criteria(const RunOptions& options) const {
  return criteria(average_->posterior().models.listed, options);
}

Results::Criteria Results::criteria(std::int64_t models, const RunOptions& options) const {
  require(models >= 0 && models <= average_->posterior().models.listed,
          "there are not so many models");
  Monitor monitor(options);
  Criteria out;
  for (const FitFigures& figures :
       average_->fits(monitor).judged(static_cast<int>(models), monitor)) {
    out.r2.push_back(figures.r2);
    out.bic.push_back(figures.bic);
    out.shape.push_back(figures.shape);
  }
  return out;
}

}  // namespace bayesleaps
