#include "glm/results/stored_fits.hpp"

#include <utility>

#include "data/reduction.hpp"
#include "glm/survival/baselines.hpp"
#include "posterior/credible_sets.hpp"
#include "posterior/single_model.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

std::int64_t triangle_of(std::int64_t size) { return size * (size + 1) / 2; }

// Where each fit's values are. The median model's is numbered after the others.
class Layout {
 public:
  explicit Layout(const Posterior& posterior)
      : posterior_(posterior),
        basis_(predictors_of(posterior.glm).spread_out(posterior.basis)),
        starts_(term_starts(basis_)),
        place_(places_of_terms(posterior)) {
    for (int model = 0; model <= median(); ++model) {
      const int size = sizes.emplace_back(length(columns_of(model)));
      mean_start.push_back(mean_start.back() + size);
      root_start.push_back(root_start.back() + triangle_of(size));
    }
  }

  [[nodiscard]] int median() const { return length(posterior_.models.weight); }
  [[nodiscard]] Indices terms(std::int64_t model) const {
    return model == median() ? posterior_.fits.median_terms : terms_of(posterior_.models, model);
  }
  [[nodiscard]] Indices columns_of(std::int64_t model) const {
    const Basis& basis = basis_;
    const bool has_idle_ones = basis.forced > 0 && basis.column[0] < 0 && !basis.has_intercept;
    Indices columns = index_range(has_idle_ones ? 1 : 0, basis.forced);
    for (const int place : sorted(picked(place_, terms(model)))) {
      require(place >= 0, "the posterior has a model with a term that its basis lacks");
      for (int j = starts_[place]; j < starts_[place + 1]; ++j) columns.push_back(basis.forced + j);
    }
    return columns;
  }

  void read(std::int64_t model, Fit& out) const {
    const GlmFits& fits = posterior_.fits;
    out.mean.assign(fits.mean.begin() + mean_start[model],
                    fits.mean.begin() + mean_start[model + 1]);
    out.root.assign(fits.root.begin() + root_start[model],
                    fits.root.begin() + root_start[model + 1]);
    out.figures.shape = fits.shape.empty() ? 0 : fits.shape[model];
    const auto entry = std::min(model, posterior_.models.listed);
    const bool is_judged = model == entry || model == median();
    out.figures.r2 = is_judged ? fits.r2[entry] : kNotANumber;
    out.figures.bic = is_judged ? fits.bic[entry] : kNotANumber;
  }

  Indices sizes;
  std::vector<std::int64_t> mean_start{0};
  std::vector<std::int64_t> root_start{0};

 private:
  const Posterior& posterior_;
  Basis basis_;
  Indices starts_;
  Indices place_;
};

class StoredFitter final : public Fitter {
 public:
  explicit StoredFitter(std::shared_ptr<const Layout> layout) : layout_(std::move(layout)) {}

  [[nodiscard]] std::unique_ptr<Fitter> for_another_thread() const override {
    return std::make_unique<StoredFitter>(layout_);
  }
  void add_columns(std::int64_t model, Indices& columns) const override {
    columns = joined(std::move(columns), layout_->columns_of(model));
  }
  void fit(std::int64_t model, Fit& out) override { layout_->read(model, out); }
  void describe(std::int64_t model, Fit& fit) override {
    Fit stored;
    layout_->read(model, stored);
    fit.figures.shape = stored.figures.shape;
    fit.figures.r2 = stored.figures.r2;
  }

 private:
  std::shared_ptr<const Layout> layout_;
};

// Fits that have not kept their roots make them again.
void copy_fits(const Fits& fits, int first, const Layout& layout, GlmFits& out, Monitor& monitor) {
  PerWorker<Fits::Reader> readers(monitor);
  for_each_part(monitor, 0, fits.count(), kModelsBetweenPolls, [&](auto from, auto to, int worker) {
    for (auto model = static_cast<int>(from); model < to && !monitor.cancelled(); ++model) {
      const kernels::Coefficients own = readers[worker](fits, model);
      std::copy_n(own.mean, own.size, out.mean.begin() + layout.mean_start[first + model]);
      std::copy_n(own.root, triangle_of(own.size),
                  out.root.begin() + layout.root_start[first + model]);
      if (!out.shape.empty()) out.shape[first + model] = fits.figures(model).shape;
    }
  });
}

// For each listed model, its diverging columns.
std::vector<Indices> diverging_columns(const Average& average, Monitor& monitor) {
  const Posterior& posterior = average.posterior();
  const Fits& fits = average.fits(monitor);
  std::vector<Indices> columns(posterior.models.listed);
  parallel_for(monitor, length(columns), [&](int model, int /*worker*/) {
    if (!fits.figures(model).diverges) return;
    columns[model] =
        given_terms(posterior, terms_of(posterior.models, model), average.refitter(), monitor)
            .glm.separating;
  });
  monitor.throw_if_cancelled();
  return columns;
}

bool is_whole(const GlmFits::Hazards& hazards, std::size_t times, const Layout& layout) {
  const std::size_t fits = layout.sizes.size();
  if (hazards.best.size() != times) return false;
  if (times == 0) return true;
  const auto& start = hazards.start;
  const Indices& ends = hazards.run_end;
  return hazards.variance.size() == times && !ends.empty() &&
         std::is_sorted(ends.begin(), ends.end()) && ends.back() == static_cast<int>(times) &&
         hazards.runs.size() == ends.size() * (layout.mean_start.back() + fits) &&
         start.size() == fits + 1 && start[0] == 0 && std::is_sorted(start.begin(), start.end()) &&
         static_cast<std::size_t>(start.back()) == hazards.knot.size() &&
         hazards.gap.size() == hazards.knot.size() &&
         all_within(hazards.knot, 0, static_cast<int>(times));
}

}  // namespace

GlmRows without_rows(const GlmRows& rows) {
  GlmRows out;
  out.family = rows.family;
  out.breslow = rows.breslow;
  out.dispersion = rows.dispersion;
  out.cases = rows.cases;
  out.events = rows.events;
  out.has_offset = rows.has_offset;
  out.classes = rows.classes;
  out.event_times = rows.event_times;
  out.first_event_time = rows.first_event_time;
  return out;
}

Posterior with_stored_fits(const Average& average, const Results::Criteria& criteria,
                           std::optional<int> max_size, Monitor& monitor) {
  const Posterior& posterior = average.posterior();
  MedianModel found = given_median_terms(posterior, max_size, average.refitter(), monitor);
  const auto single = std::make_shared<const Posterior>(std::move(found.posterior));
  const Average median(single, average.refitter().for_single(*single));

  Posterior out = posterior;
  out.glm = without_rows(posterior.glm);
  out.glm.separating = posterior.glm.separating;
  out.basis.factor = {};
  GlmFits& fits = out.fits;
  fits.median_terms = single->models.terms;
  fits.median_left_out = std::move(found.left_out);
  fits.median_log_evidence = single->models.log_evidence[0];
  fits.correlated = candidates_for_sets(posterior);
  const Correlations correlation = correlations_of(posterior, fits.correlated, monitor);
  fits.correlation.assign(correlation.data(), correlation.data() + correlation.size());
  const Layout layout(out);
  // Python holds them again as bytes.
  require_memory(2.0 * static_cast<double>(layout.root_start.back()),
                 "the fits of so many models are too large to store; keep fewer models");
  fits.mean.resize(layout.mean_start.back());
  fits.root.resize(layout.root_start.back());
  if (family_named(out.glm.family).traits.has_shape) fits.shape.resize(layout.sizes.size());
  copy_fits(average.fits(monitor), 0, layout, fits, monitor);
  copy_fits(median.fits(monitor), layout.median(), layout, fits, monitor);

  const FitFigures figures = median.fits(monitor).judged(1, monitor)[0];
  fits.r2 = criteria.r2;
  fits.r2.push_back(figures.r2);
  fits.bic = criteria.bic;
  fits.bic.push_back(figures.bic);
  std::vector<Indices> diverging = diverging_columns(average, monitor);
  diverging.push_back(single->glm.separating);
  for (int entry = 0; entry < length(diverging); ++entry) {
    fits.separating_model.insert(fits.separating_model.end(), diverging[entry].size(), entry);
    fits.separating_column = joined(std::move(fits.separating_column), diverging[entry]);
  }
  if (!posterior.glm.event_times.empty())
    fits.hazards = compact_baselines(average, median, monitor);
  return out;
}

bool has_whole_fits(const Posterior& posterior) {
  const GlmFits& fits = posterior.fits;
  const int terms = length(posterior.inclusion);
  if (!all_within(joined(fits.median_terms, fits.median_left_out), 0, terms)) return false;
  const Layout layout(posterior);
  return static_cast<std::int64_t>(fits.mean.size()) == layout.mean_start.back() &&
         static_cast<std::int64_t>(fits.root.size()) == layout.root_start.back() &&
         fits.shape.size() ==
             (family_named(posterior.glm.family).traits.has_shape ? layout.sizes.size() : 0) &&
         length(fits.r2) == posterior.models.listed + 1 && fits.bic.size() == fits.r2.size() &&
         fits.correlation.size() == fits.correlated.size() * fits.correlated.size() &&
         fits.separating_model.size() == fits.separating_column.size() &&
         all_within(fits.separating_column, 0, posterior.basis.data_columns) &&
         is_whole(fits.hazards, posterior.glm.event_times.size(), layout);
}

std::unique_ptr<Fitter> make_stored_fitter(const Posterior& posterior) {
  return std::make_unique<StoredFitter>(std::make_shared<Layout>(posterior));
}

double take_stored_fit(const Posterior& posterior, Posterior& single) {
  const Layout layout(posterior);
  const GlmFits& all = posterior.fits;
  int entry = 0;
  while (entry < posterior.models.listed && layout.terms(entry) != single.models.terms) ++entry;
  const bool is_listed = entry < posterior.models.listed;
  const int model = is_listed ? entry : layout.median();
  Fit fit;
  layout.read(model, fit);

  single.glm = without_rows(posterior.glm);
  GlmFits& own = single.fits;
  for (const int copy : {0, 1}) {
    own.mean.insert(own.mean.end(), fit.mean.begin(), fit.mean.end());
    own.root.insert(own.root.end(), fit.root.begin(), fit.root.end());
    if (!all.shape.empty()) own.shape.push_back(fit.figures.shape);
    own.r2.push_back(fit.figures.r2);
    own.bic.push_back(fit.figures.bic);
    for (int i = 0; i < length(all.separating_model); ++i) {
      if (all.separating_model[i] != entry) continue;
      own.separating_model.push_back(copy);
      own.separating_column.push_back(all.separating_column[i]);
    }
  }
  single.glm.separating = sorted(own.separating_column);
  own.median_terms = single.models.terms;
  own.median_log_evidence =
      is_listed ? posterior.models.log_evidence[model] : all.median_log_evidence;
  if (!all.hazards.best.empty()) own.hazards = sole_baseline(posterior, model, layout.sizes);
  return own.median_log_evidence;
}

}  // namespace bayesleaps
