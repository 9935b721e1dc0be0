#include "linear/fitter.hpp"

#include <utility>

#include "data/reduction.hpp"
#include "data/subset_factor.hpp"
#include "linear/evidence/evidence.hpp"

namespace bayesleaps {
namespace {

// What it takes to fit any set of a linear posterior's terms again.
struct LinearBasis {
  LinearBasis(const Posterior& posterior, const Basis& basis)
      : regressors(regressors_of(basis)),
        formula(make_formula(posterior.evidence, sample_of(basis))),
        bic(make_formula(Evidence::bic(), formula->sample())),
        ridge(regressors, formula->ridge(), formula->sample().rows),
        place(places_of_terms(posterior)) {
    total_squares += regressors.lost_spread().col(regressors.response()).squaredNorm();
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
    figures.noise = figures.row_noise = within.noise_scale;
    figures.freedom = within.freedom;
    figures.rss = ratio(factor_.without_ridge(terms, plain_));
    figures.r2 = r2_of(figures.rss);
    figures.bic = 0 - (2 * basis_->bic->log_bayes_factor(k, figures.rss));
  }

  void describe(std::int64_t model, Fit& fit) override {
    plain_.compute(places_in_basis(basis_->place, models_, model));
    const double rss = plain_.size() == 0 ? 1 : plain_.rss();
    fit.figures.row_noise = rss / (basis_->formula->sample().freedom() - plain_.size());
    fit.figures.r2 = r2_of(rss);
  }

 private:
  [[nodiscard]] double r2_of(double rss) const { return 1 - (rss / basis_->total_squares); }

  const Models& models_;
  std::shared_ptr<const LinearBasis> basis_;
  SubsetFactor factor_;
  SubsetFactor plain_;
  Triangle mirror_;
  Block inverse_;
};

class LinearRefitter final : public Refitter {
 public:
  LinearRefitter(const Posterior& posterior, const Basis& basis)
      : posterior_(posterior),
        basis_(basis),
        asymptotic_(make_formula(posterior.evidence, sample_of(basis))->asymptotic()) {}

  [[nodiscard]] const Basis& basis() const override { return basis_; }
  [[nodiscard]] std::unique_ptr<Fitter> make_fitter() const override {
    return std::make_unique<LinearFitter>(posterior_.models,
                                          std::make_shared<LinearBasis>(posterior_, basis_));
  }
  [[nodiscard]] std::unique_ptr<const Refitter> for_single(const Posterior& single) const override {
    return make_linear_refitter(single, basis_of(single));
  }
  [[nodiscard]] bool reports_standard_errors() const override { return asymptotic_; }
  void check(const PredictOptions& options) const override {
    require(options.offset == nullptr, "a linear model takes no offset");
  }
  [[nodiscard]] int least_freedom() const override { return 1; }
  double complete(Posterior& single, Monitor& monitor) const override {
    const LinearBasis own(single, basis_of(single));
    SubsetFactor factor(own.regressors, own.ridge);
    factor.compute(index_range(0, own.regressors.terms()), &monitor);
    const int k = factor.size();
    return own.formula->log_evidence(k, factor.rss(), factor.log_determinant(k));
  }

 private:
  [[nodiscard]] const Basis& basis_of(const Posterior& single) const {
    return &basis_ == &posterior_.basis ? single.basis : single.clusters.basis;
  }

  const Posterior& posterior_;
  const Basis& basis_;
  bool asymptotic_;
};

}  // namespace

std::unique_ptr<const Refitter> make_linear_refitter(const Posterior& posterior,
                                                     const Basis& basis) {
  return std::make_unique<LinearRefitter>(posterior, basis);
}

}  // namespace bayesleaps
