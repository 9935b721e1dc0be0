#include "linear/fitter.hpp"

#include <utility>

#include "data/reduction.hpp"
#include "data/subset_factor.hpp"
#include "linear/evidence/evidence.hpp"

namespace bayesleaps {
namespace {

// What it takes to fit any set of a linear posterior's terms again.
struct LinearBasis {
  explicit LinearBasis(const Posterior& posterior)
      : regressors(regressors_of(posterior.basis)),
        formula(make_formula(posterior.evidence, sample_of(posterior.basis))),
        bic(make_formula(Evidence::bic(), formula->sample())),
        ridge(regressors, formula->ridge(), formula->sample().rows),
        place(places_of_terms(posterior)) {
    const int always = posterior.basis.forced - (regressors.has_intercept ? 1 : 0);
    total_squares += regressors.forced_part.col(regressors.response()).tail(always).squaredNorm();
  }

  Regressors regressors;
  std::unique_ptr<const EvidenceFormula> formula;
  std::unique_ptr<const EvidenceFormula> bic;
  Ridge ridge;
  Indices place;
  // The sum of squares that R^2 is a share of.
  double total_squares = 1;
};

class LinearFitter final : public Fitter {
 public:
  LinearFitter(const Models& models, std::shared_ptr<const LinearBasis> basis)
      : models_(models),
        basis_(std::move(basis)),
        factor_(basis_->regressors, basis_->ridge),
        plain_(basis_->regressors) {}

  [[nodiscard]] std::unique_ptr<Fitter> for_another_thread() const override {
    return std::make_unique<LinearFitter>(models_, basis_);
  }

  void add_columns(std::int64_t model, Indices& columns) const override {
    const Indices own =
        basis_->regressors.columns_of(places_in_basis(basis_->place, models_, model));
    columns.insert(columns.end(), own.begin(), own.end());
  }

  void fit(std::int64_t model, Fit& out) override {
    const Indices terms = places_in_basis(basis_->place, models_, model);
    factor_.compute(terms);
    const int k = factor_.size();
    // With no optional term the ratio is 1 by definition, not to rounding.
    const auto ratio = [k](const SubsetFactor& factor) { return k == 0 ? 1 : factor.rss(); };
    const WithinModel within =
        basis_->formula->within_model(k, std::max(ratio(factor_), kLeastRss));
    const double kept = 1 - within.discount;

    Triangle& triangle = factor_.triangle();
    out.mean.resize(k);
    for (int j = k - 1; j >= 0; --j) {
      double rest = kept * triangle[j][k];
      for (int l = j + 1; l < k; ++l) rest -= triangle[j][l] * out.mean[l];
      out.mean[j] = rest / triangle[j][j];
    }
    triangle.inverse_for_rows(k, mirror_, inverse_);
    const double scale = std::sqrt(std::max(0.0, within.coef_scale));
    out.root.clear();
    for (int j = 0; j < k; ++j) {
      for (int l = 0; l <= j; ++l) out.root.push_back(scale * inverse_[j][l]);
    }

    FitFigures& figures = out.figures;
    figures.inflation = basis_->formula->inflation();
    const double unsure = within.discount_squared - square(within.discount);
    figures.drift = unsure > 0 && kept > 0 ? unsure / (square(kept) * figures.inflation) : 0;
    figures.noise = within.noise_scale;
    figures.freedom = within.freedom;
    figures.rss = ratio(factor_.without_ridge(terms, plain_));
    figures.r2 = 1 - (figures.rss / basis_->total_squares);
    figures.bic = 0 - (2 * basis_->bic->log_bayes_factor(k, figures.rss));
  }

 private:
  const Models& models_;
  std::shared_ptr<const LinearBasis> basis_;
  SubsetFactor factor_;
  SubsetFactor plain_;
  Triangle mirror_;
  Block inverse_;
};

class LinearRefitter final : public Refitter {
 public:
  explicit LinearRefitter(const Posterior& posterior)
      : posterior_(posterior),
        asymptotic_(make_formula(posterior.evidence, sample_of(posterior.basis))->asymptotic()) {}

  [[nodiscard]] const Basis& basis() const override { return posterior_.basis; }
  [[nodiscard]] std::unique_ptr<Fitter> make_fitter() const override {
    return std::make_unique<LinearFitter>(posterior_.models,
                                          std::make_shared<LinearBasis>(posterior_));
  }
  [[nodiscard]] bool reports_standard_errors() const override { return asymptotic_; }
  void check(const PredictOptions& options) const override {
    require(options.offset == nullptr, "a linear model takes no offset");
  }
  [[nodiscard]] int least_freedom() const override { return 1; }
  double complete(Posterior& single, Monitor& monitor) const override {
    const LinearBasis own(single);
    SubsetFactor factor(own.regressors, own.ridge);
    factor.compute(index_range(0, own.regressors.terms()), &monitor);
    const int k = factor.size();
    return own.formula->log_evidence(k, factor.rss(), factor.log_determinant(k));
  }

 private:
  const Posterior& posterior_;
  bool asymptotic_;
};

}  // namespace

std::unique_ptr<const Refitter> make_linear_refitter(const Posterior& posterior) {
  return std::make_unique<LinearRefitter>(posterior);
}

}  // namespace bayesleaps
