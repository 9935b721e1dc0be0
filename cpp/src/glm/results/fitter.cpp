#include "glm/results/fitter.hpp"

#include <utility>

#include "data/reduction.hpp"
#include "glm/results/stored_fits.hpp"

namespace bayesleaps {
namespace {

// A loss below this is rounding, and no model explains any of it.
constexpr double kLeastLoss = 1e-9;

GlmRows without_columns(const GlmRows& all) {
  GlmRows rows = without_rows(all);
  rows.y = all.y;
  rows.event = all.event;
  rows.weight = all.weight;
  rows.offset = all.offset;
  rows.entry = all.entry;
  rows.stratum = all.stratum;
  return rows;
}

// What it takes to fit any set of a posterior's terms again.
struct GlmBasis {
  explicit GlmBasis(const Posterior& posterior)
      : design(design_of(posterior)),
        null(design, nullptr),
        evidence(make_glm_evidence(posterior.evidence, null, posterior.basis.optional_columns)),
        place(places_of_terms(posterior)) {
    if (evidence->prior() == nullptr || posterior.models.weight.size() == 1 ||
        !null.diverging.empty())
      return;
    Newton newton(null, nullptr);
    evidence->posterior(columns_of(posterior.models, 0), newton, {});
    best = newton.start();
  }

  [[nodiscard]] Indices columns_of(const Models& models, std::int64_t model) const {
    return design.columns_of(places_in_basis(place, models, model));
  }
  [[nodiscard]] Hints hints(const Indices& columns) const {
    return {{best.empty() ? best : picked(best, columns)}};
  }

  GlmDesign design;
  NullFit null;
  std::unique_ptr<const GlmEvidence> evidence;
  Indices place;  // As places_of_terms gives.
  Vector best;    // The best model's coefficients, as a start where every model has a mode.
};

class GlmFitter final : public Fitter {
 public:
  GlmFitter(const Models& models, std::shared_ptr<const GlmBasis> basis)
      : models_(models), basis_(std::move(basis)), newton_(basis_->null, nullptr) {}

  [[nodiscard]] std::unique_ptr<Fitter> for_another_thread() const override {
    return std::make_unique<GlmFitter>(models_, basis_);
  }

  void add_columns(std::int64_t model, Indices& columns) const override {
    columns = joined(std::move(columns), basis_->columns_of(models_, model));
  }

  void fit(std::int64_t model, Fit& out) override {
    const Indices columns = basis_->columns_of(models_, model);
    Normal own = basis_->evidence->posterior(columns, newton_, basis_->hints(columns));
    out.mean = std::move(own.mean);
    out.root.clear();
    for (int j = 0; j < own.root.rows(); ++j)
      out.root.insert(out.root.end(), &own.root(j, 0), &own.root(j, j) + 1);
    out.figures.diverges = !newton_.diverging().empty();
    out.figures.shape = newton_.fit().point.shape();
    const double loss = out.figures.shape > 0 ? kNotANumber : own.least_loss;
    set_criteria(columns, loss, loss, out.figures);
  }

  void describe(std::int64_t model, Fit& fit) override {
    fit.figures.r2 = kNotANumber;
    if (!basis_->design.family->traits.has_shape) return;
    Expansion& point = newton_.fit().point;
    point.move_exactly_to(basis_->columns_of(models_, model), fit.mean, {});
    fit.figures.shape = point.shape();
  }

  void judge(std::int64_t model, FitFigures& figures) override {
    const Indices columns = basis_->columns_of(models_, model);
    const double loss = newton_.least_loss(columns, basis_->hints(columns).start);
    const double shape = basis_->null.total_shape;
    if (shape > 0) newton_.refine();
    set_criteria(columns, loss, shape > 0 ? newton_.fit().point.half_deviance(shape) : loss,
                 figures);
  }

 private:
  // Deviances are compared at one shape.
  void set_criteria(const Indices& columns, double fitted, double half_deviance,
                    FitFigures& figures) const {
    const NullFit& null = basis_->null;
    const int k = length(columns) - length(null.design.fixed);
    const bool is_null = k == 0 && !std::isnan(fitted);
    const double loss = is_null ? null.loss : fitted;
    const bool is_total =
        is_null &&
        length(columns) <= (null.design.has_intercept ? null.design.predictors.count : 0);
    figures.r2 =
        null.total_loss > kLeastLoss && !is_total ? 1 - (half_deviance / null.total_loss) : 0;
    figures.bic = (2 * (loss - null.loss)) + (k * std::log(null.design.response->sample_size));
  }

  const Models& models_;
  std::shared_ptr<const GlmBasis> basis_;
  Newton newton_;
};

class GlmRefitter final : public Refitter {
 public:
  // Weights differ from model to model, so nothing can be projected out for all of them. In this
  // basis every column is a slope, and the response is the linear predictor.
  explicit GlmRefitter(const Posterior& posterior)
      : posterior_(posterior), basis_(predictors_of(posterior.glm).spread_out(posterior.basis)) {
    basis_.forced = 0;
  }

  [[nodiscard]] const Basis& basis() const override { return basis_; }
  [[nodiscard]] std::unique_ptr<Fitter> make_fitter() const override {
    if (!posterior_.glm.has_rows()) return make_stored_fitter(posterior_);
    return std::make_unique<GlmFitter>(posterior_.models, std::make_shared<GlmBasis>(posterior_));
  }
  [[nodiscard]] std::unique_ptr<const Refitter> for_single(const Posterior& single) const override {
    return make_glm_refitter(single);
  }
  [[nodiscard]] bool reports_standard_errors() const override { return false; }
  void check(const PredictOptions& options) const override {
    require(
        options.weights == nullptr && !options.bicreg,
        "weights of new rows and the bicreg method apply only to linear models; leave them out");
    const FamilyTraits& traits = family_named(posterior_.glm.family).traits;
    require(options.offset == nullptr || !traits.has_classes || traits.is_ordered,
            "a multinomial model takes no offset; leave it out");
  }
  [[nodiscard]] Predictors predictors() const override { return predictors_of(posterior_.glm); }
  [[nodiscard]] int least_freedom() const override { return 0; }

  double complete(Posterior& single, Monitor& monitor) const override {
    if (!posterior_.glm.has_rows()) return take_stored_fit(posterior_, single);
    single.glm = without_columns(posterior_.glm);
    const std::ptrdiff_t rows = length(single.glm.y);
    for (int j = 0; j < length(posterior_.basis.column); ++j) {
      if (!contains(single.basis.column, posterior_.basis.column[j])) continue;
      const auto first = posterior_.glm.x.begin() + (j * rows);
      single.glm.x.insert(single.glm.x.end(), first, first + rows);
    }
    const GlmBasis own(single);
    Newton newton(own.null, &monitor);
    const double log_evidence =
        own.evidence->log_bayes_factor(own.columns_of(single.models, 0), newton, {});
    single.glm.separating = own.design.data_columns_of(newton.diverging());
    return single.models.terms.empty() ? 0 : log_evidence;
  }

 private:
  const Posterior& posterior_;
  Basis basis_;
};

}  // namespace

GlmDesign design_of(const Posterior& posterior, const Indices& starts) {
  const Basis& basis = posterior.basis;
  const GlmRows& rows = posterior.glm;
  Monitor monitor({1, std::nullopt, {}});
  return {without_columns(rows),
          std::make_shared<Lines>(Block::from(
              Eigen::Map<const RowMatrix>(rows.x.data(), length(basis.column), length(rows.y)))),
          basis, starts.empty() ? term_starts(basis) : starts, monitor};
}

std::unique_ptr<const Refitter> make_glm_refitter(const Posterior& posterior) {
  return std::make_unique<GlmRefitter>(posterior);
}

}  // namespace bayesleaps
