#include "posterior/fits.hpp"

#include "posterior/source.hpp"

namespace bayesleaps {
namespace {

// 320 MB. Past that a root is made again when it is needed, which trades time for memory.
constexpr std::int64_t kMostRootValues = 40'000'000;
// One thread's part: small enough that a few thousand models are shared evenly.
constexpr int kModelsAtOnce = 128;

}  // namespace

Fits::Fits(const Posterior& posterior, const Refitter& refitter, Monitor& monitor)
    : fitter_(refitter.make_fitter()), figures_(posterior.models.weight.size()) {
  columns_.reserve(posterior.models.terms.size());
  for (int model = 0; model < count(); ++model) {
    fitter_->add_columns(model, columns_);
    assert(std::is_sorted(columns_.begin() + start_.back(), columns_.end()));
    start_.push_back(static_cast<std::int64_t>(columns_.size()));
    const std::int64_t size = start_[model + 1] - start_[model];
    const std::int64_t end = root_start_.back() + (size * (size + 1) / 2);
    if (length(root_start_) == model + 1 && end <= kMostRootValues) root_start_.push_back(end);
  }
  means_.resize(columns_.size());
  squares_.resize(columns_.size());
  roots_.resize(root_start_.back());

  std::vector<std::unique_ptr<Fitter>> fitters(monitor.threads());
  for_each_part(monitor, 0, count(), kModelsAtOnce, [&](auto from, auto to, int worker) {
    if (!fitters[worker]) fitters[worker] = fitter_->for_another_thread();
    Fit fit;
    for (auto model = static_cast<int>(from); model < to && !monitor.cancelled(); ++model) {
      fitters[worker]->fit(model, fit);
      store(model, fit);
    }
  });
}

std::vector<FitFigures> Fits::judged(int models, Monitor& monitor) const {
  std::vector<FitFigures> out(figures_.begin(), figures_.begin() + models);
  PerWorker<Fitter> fitters(monitor, [&] { return fitter_->for_another_thread(); });
  for_each_part(monitor, 0, models, kModelsAtOnce, [&](auto from, auto to, int worker) {
    for (auto model = from; model < to && !monitor.cancelled(); ++model) {
      if (std::isnan(out[model].bic + out[model].r2)) fitters[worker].judge(model, out[model]);
    }
  });
  return out;
}

void Fits::store(int model, const Fit& fit) {
  assert(length(fit.mean) == start_[model + 1] - start_[model]);
  assert(fit.root.size() == fit.mean.size() * (fit.mean.size() + 1) / 2);
  figures_[model] = fit.figures;
  double* squares = squares_.data() + start_[model];
  const double* row = fit.root.data();
  for (int j = 0; j < length(fit.mean); row += ++j) {
    means_[start_[model] + j] = fit.mean[j];
    squares[j] = fit.figures.drift * square(fit.mean[j]);
    for (int l = 0; l <= j; ++l) squares[l] += square(row[l]);
  }
  if (model + 1 < length(root_start_)) {
    std::copy(fit.root.begin(), fit.root.end(), roots_.begin() + root_start_[model]);
  }
}

std::int64_t Fits::find(int model, int column) const {
  const auto end = columns_.begin() + start_[model + 1];
  const auto found = std::lower_bound(columns_.begin() + start_[model], end, column);
  return found != end && *found == column ? found - columns_.begin() : -1;
}

kernels::Coefficients Fits::means_of(int model) const {
  const std::int64_t start = start_[model];
  return {static_cast<int>(start_[model + 1] - start),
          columns_.data() + start,
          means_.data() + start,
          nullptr,
          figures_[model].drift,
          figures_[model].noise,
          figures_[model].row_noise};
}

kernels::Coefficients Fits::Reader::operator()(const Fits& fits, int model) {
  const bool kept = model + 1 < length(fits.root_start_);
  if (!kept) {
    if (!fitter_) fitter_ = fits.fitter_->for_another_thread();
    fitter_->fit(model, fit_);
  }
  kernels::Coefficients out = fits.means_of(model);
  out.root = kept ? fits.roots_.data() + fits.root_start_[model] : fit_.root.data();
  return out;
}

}  // namespace bayesleaps
