#include "glm/fitter.hpp"

#include <utility>

#include "data/reduction.hpp"
#include "glm/evidence.hpp"

namespace bayesleaps {
namespace {

// A loss below this is rounding, and no model explains any of it.
constexpr double kLeastLoss = 1e-9;

GlmRows without_columns(const GlmRows& rows) {
  return {rows.family, rows.breslow, rows.dispersion,
          rows.y,      rows.event,   rows.weight,
          rows.offset, {},           {}};
}

GlmDesign design_of(const Posterior& posterior) {
  const Basis& basis = posterior.basis;
  const GlmRows& rows = posterior.glm;
  return {
      without_columns(rows),
      Block::from(Eigen::Map<const RowMatrix>(rows.x.data(), length(basis.column), length(rows.y))),
      basis, regressors_of(basis).first};
}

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
    const NullFit& null = basis_->null;
    const Indices columns = basis_->columns_of(models_, model);
    const int k = length(columns) - length(null.design.fixed);
    const double fitted = newton_.estimate(columns);
    const double loss = k == 0 ? null.loss : fitted;
    out.mean = newton_.coefficients();
    const RowMatrix root = newton_.fit().root();
    out.root.clear();
    for (int j = 0; j < root.rows(); ++j)
      out.root.insert(out.root.end(), &root(j, 0), &root(j, j) + 1);
    out.figures.r2 = null.total_loss > kLeastLoss ? 1 - (loss / null.total_loss) : 0;
    out.figures.bic = (2 * (loss - null.loss)) + (k * std::log(null.design.response->sample_size));
  }

 private:
  const Models& models_;
  std::shared_ptr<const GlmBasis> basis_;
  Newton newton_;
};

class GlmRefitter final : public Refitter {
 public:
  // Weights differ from model to model, so nothing can be projected out for all of them. In this
  // basis every column is a slope, and the response is the linear predictor.
  explicit GlmRefitter(const Posterior& posterior)
      : posterior_(posterior), basis_(posterior.basis) {
    basis_.forced = 0;
    basis_.factor.clear();
    basis_.shift.back() = 0;
    basis_.scale.back() = 1;
  }

  [[nodiscard]] const Basis& basis() const override { return basis_; }
  [[nodiscard]] std::unique_ptr<Fitter> make_fitter() const override {
    return std::make_unique<GlmFitter>(posterior_.models, std::make_shared<GlmBasis>(posterior_));
  }
  [[nodiscard]] bool reports_standard_errors() const override { return false; }
  void check(const PredictOptions& options) const override {
    require(
        options.weights == nullptr && !options.bicreg,
        "weights of new rows and the bicreg method apply only to linear models; leave them out");
  }
  [[nodiscard]] double dispersion() const override { return posterior_.glm.dispersion; }
  [[nodiscard]] int least_freedom() const override { return 0; }

  double complete(Posterior& single, Monitor& monitor) const override {
    single.glm = without_columns(posterior_.glm);
    const std::ptrdiff_t rows = length(single.glm.y);
    for (int j = 0; j < length(basis_.column); ++j) {
      if (!contains(single.basis.column, basis_.column[j])) continue;
      const auto first = posterior_.glm.x.begin() + (j * rows);
      single.glm.x.insert(single.glm.x.end(), first, first + rows);
    }
    const GlmBasis own(single);
    Newton newton(own.null, &monitor);
    const double log_evidence = make_glm_evidence(single.evidence, own.null)
                                    ->log_bayes_factor(own.columns_of(single.models, 0), newton);
    single.glm.separating = own.design.data_columns_of(newton.diverging());
    return single.models.terms.empty() ? 0 : log_evidence;
  }

 private:
  const Posterior& posterior_;
  Basis basis_;
};

}  // namespace

GlmBasis::GlmBasis(const Posterior& posterior)
    : design(design_of(posterior)), null(design, nullptr), place(places_of_terms(posterior)) {}

Indices GlmBasis::columns_of(const Models& models, std::int64_t model) const {
  return design.columns_of(places_in_basis(place, models, model));
}

std::unique_ptr<const Refitter> make_glm_refitter(const Posterior& posterior) {
  return std::make_unique<GlmRefitter>(posterior);
}

}  // namespace bayesleaps
