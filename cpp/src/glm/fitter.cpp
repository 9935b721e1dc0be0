#include "glm/fitter.hpp"

#include <utility>

#include "factor/reduction.hpp"

namespace bayesleaps {
namespace {

GlmDesign design_of(const Posterior& posterior) {
  const Basis& basis = posterior.basis;
  const GlmRows& rows = posterior.glm;
  return {
      {rows.family,
       rows.breslow,
       rows.dispersion,
       rows.y,
       rows.event,
       rows.weight,
       rows.offset,
       {},
       {}},
      Block::from(Eigen::Map<const RowMatrix>(rows.x.data(), length(basis.column), length(rows.y))),
      basis,
      regressors_of(basis).first};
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
    out.figures.r2 = null.total_loss > 1e-9 ? 1 - (loss / null.total_loss) : 0;
    out.figures.bic = (2 * (loss - null.loss)) + (k * std::log(null.design.response->sample_size));
  }

 private:
  const Models& models_;
  std::shared_ptr<const GlmBasis> basis_;
  Newton newton_;
};

}  // namespace

GlmBasis::GlmBasis(const Posterior& posterior)
    : design(design_of(posterior)), null(design, nullptr), place(posterior.inclusion.size(), -1) {
  for (int term = 0; term + 1 < length(design.first); ++term)
    place[posterior.basis.term[design.first[term]]] = term;
}

Indices GlmBasis::columns_of(const Models& models, std::int64_t model) const {
  return design.columns_of(places_in_basis(place, models, model));
}

std::unique_ptr<Fitter> make_glm_fitter(const Posterior& posterior) {
  return std::make_unique<GlmFitter>(posterior.models, std::make_shared<GlmBasis>(posterior));
}

Basis with_nothing_forced(Basis basis) {
  basis.forced = 0;
  basis.factor.clear();
  basis.shift.back() = 0;
  basis.scale.back() = 1;
  return basis;
}

void refit_alone(const Posterior& whole, Posterior& single, Monitor& monitor) {
  single.glm = whole.glm;
  single.glm.x.clear();
  const std::ptrdiff_t rows = length(whole.glm.y);
  for (int j = 0; j < length(whole.basis.column); ++j) {
    if (!contains(single.basis.column, whole.basis.column[j])) continue;
    const auto first = whole.glm.x.begin() + (j * rows);
    single.glm.x.insert(single.glm.x.end(), first, first + rows);
  }
  const GlmBasis basis(single);
  Newton newton(basis.null, &monitor);
  const Indices columns = basis.columns_of(single.models, 0);
  const double gain = basis.null.loss - newton.least_loss(columns);
  const int k = length(columns) - length(basis.design.fixed);
  single.search.log_total = k == 0 ? 0 : gain - (basis.design.column_penalty(single.evidence) * k);
  single.models.log_evidence = {single.search.log_total};
  single.glm.separating = basis.design.data_columns_of(newton.diverging());
}

}  // namespace bayesleaps
