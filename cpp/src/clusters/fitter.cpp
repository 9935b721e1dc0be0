#include "clusters/fitter.hpp"

#include <utility>

#include "data/triangle.hpp"
#include "glm/family.hpp"
#include "linear/fitter.hpp"

namespace bayesleaps {
namespace {

// Adds row' row to R'R, for a lower triangle R that is packed by rows.
void add_to_root(Vector row, Vector& root) {
  for (int j = length(row) - 1; j >= 0; --j) {
    if (row[j] == 0) continue;
    double* own = &root[std::size_t{1} * j * (j + 1) / 2];
    const double norm = std::hypot(own[j], row[j]);
    const double cosine = own[j] / norm;
    const double sine = row[j] / norm;
    for (int l = 0; l <= j; ++l)
      row[l] =
          (cosine * row[l]) - (sine * std::exchange(own[l], (cosine * own[l]) + (sine * row[l])));
  }
}

// A GLM's results take every coefficient for a slope. This is the way to those from the clusters'
// slopes: the forced ones are means + slopes' loadings + z' root, where z has the noise's scale.
struct Spreading {
  explicit Spreading(const Basis& basis) : forced(basis.forced) {
    const auto factor = as_rows(basis.factor, length(basis.shift)).topRows(forced);
    const int slopes = length(basis.column) - forced;
    Triangle triangle(forced);
    triangle.matrix() = factor.leftCols(forced);
    Block rows(slopes + 1 + forced, forced);
    rows.matrix().topRows(slopes + 1) = factor.rightCols(slopes + 1).transpose();
    rows.matrix().bottomRows(forced) = as_rows(basis.forced_root, forced);
    Block solved(rows.rows(), forced);
    if (forced > 0)
      add_product(solved, rows,
                  Block::from(triangle.inverse(forced).matrix().topLeftCorner(forced, forced)));
    solved.matrix() *= basis.scale.back();
    loadings = -solved.matrix().topRows(slopes);
    means = solved.matrix().row(slopes);
    noise_rows = solved.matrix().bottomRows(forced);
    root.resize(std::size_t{1} * forced * (forced + 1) / 2);
    for (int i = 0; i < forced; ++i) add_to_root(flat(noise_rows.row(i)), root);
    for (int j = 0; j < slopes; ++j) units.push_back(basis.scale.back() / basis.scale[forced + j]);
  }

  // Appends what some values of the first so many of these slopes make of all the coefficients.
  void append(const Indices& slopes, const double* values, int count, Vector& out) const {
    out.resize(out.size() + forced);
    auto own = Eigen::RowVectorXd::Map(out.data() + out.size() - forced, forced);
    for (int j = 0; j < count; ++j) own += values[j] * loadings.row(slopes[j]);
    for (int j = 0; j < count; ++j) out.push_back(values[j] * units[slopes[j]]);
  }

  void apply(const Indices& slopes, Fit& fit) const {
    Vector drift = fit.mean;
    for (double& value : drift) value *= std::sqrt(fit.figures.drift);
    add_to_root(drift, fit.root);
    Fit out{{}, root, fit.figures};
    for (double& value : out.root) value *= std::sqrt(fit.figures.noise);
    const double* row = fit.root.data();
    for (int j = 0; j < length(slopes); row += ++j) append(slopes, row, j + 1, out.root);
    append(slopes, fit.mean.data(), length(slopes), out.mean);
    Eigen::RowVectorXd::Map(out.mean.data(), forced) += means;
    out.figures.drift = out.figures.noise = out.figures.row_noise = 0;
    fit = std::move(out);
  }

  int forced;
  RowMatrix loadings;
  Eigen::RowVectorXd means;
  RowMatrix noise_rows;
  Vector root;  // Of those rows, as in Fit.
  Vector units;
};

class ClusteredFitter final : public Fitter {
 public:
  // `spreading` is null for a linear model, whose row noise is multiplied by `noise_unit`.
  ClusteredFitter(std::unique_ptr<Fitter> wald, std::unique_ptr<Fitter> plain,
                  std::shared_ptr<const Spreading> spreading, double noise_unit)
      : wald_(std::move(wald)),
        plain_(std::move(plain)),
        spreading_(std::move(spreading)),
        noise_unit_(noise_unit) {}

  [[nodiscard]] std::unique_ptr<Fitter> for_another_thread() const override {
    return std::make_unique<ClusteredFitter>(wald_->for_another_thread(),
                                             plain_->for_another_thread(), spreading_, noise_unit_);
  }
  void add_columns(std::int64_t model, Indices& columns) const override {
    plain_->add_columns(model, columns);
  }
  void fit(std::int64_t model, Fit& out) override {
    wald_->fit(model, out);
    if (spreading_) {
      Indices slopes;
      wald_->add_columns(model, slopes);
      spreading_->apply(slopes, out);
    }
    describe(model, out);
  }
  void describe(std::int64_t model, Fit& fit) override {
    plain_->describe(model, fit);
    fit.figures.row_noise *= noise_unit_;
  }
  void judge(std::int64_t model, FitFigures& figures) override {
    FitFigures own;
    plain_->judge(model, own);
    figures.r2 = own.r2;
  }

 private:
  std::unique_ptr<Fitter> wald_;
  std::unique_ptr<Fitter> plain_;
  std::shared_ptr<const Spreading> spreading_;
  double noise_unit_;
};

class ClusteredRefitter final : public Refitter {
 public:
  ClusteredRefitter(const Posterior& posterior, std::unique_ptr<const Refitter> plain)
      : posterior_(posterior),
        wald_(make_linear_refitter(posterior, posterior.clusters.basis)),
        plain_(std::move(plain)) {}

  [[nodiscard]] const Basis& basis() const override {
    return posterior_.glm.active() ? plain_->basis() : wald_->basis();
  }
  [[nodiscard]] std::unique_ptr<Fitter> make_fitter() const override {
    const Basis& own = wald_->basis();
    return std::make_unique<ClusteredFitter>(
        wald_->make_fitter(), plain_->make_fitter(),
        posterior_.glm.active() ? std::make_shared<Spreading>(own) : nullptr,
        square(posterior_.basis.scale.back() / own.scale.back()));
  }
  [[nodiscard]] std::unique_ptr<const Refitter> for_single(const Posterior& single) const override {
    return make_clustered_refitter(single, plain_->for_single(single));
  }
  [[nodiscard]] bool reports_standard_errors() const override {
    return wald_->reports_standard_errors();
  }
  void check(const PredictOptions& options) const override {
    plain_->check(options);
    require(!options.bicreg, "the bicreg method takes rows as independent; use the default method");
  }
  [[nodiscard]] Predictors predictors() const override { return plain_->predictors(); }
  [[nodiscard]] int least_freedom() const override { return plain_->least_freedom(); }
  double complete(Posterior& single, Monitor& monitor) const override {
    plain_->complete(single, monitor);
    return wald_->complete(single, monitor);
  }

 private:
  const Posterior& posterior_;
  std::unique_ptr<const Refitter> wald_;
  std::unique_ptr<const Refitter> plain_;
};

}  // namespace

std::unique_ptr<const Refitter> make_clustered_refitter(const Posterior& posterior,
                                                        std::unique_ptr<const Refitter> plain) {
  return std::make_unique<ClusteredRefitter>(posterior, std::move(plain));
}

void spread_moments(Posterior& posterior) {
  Moments& moments = posterior.moments;
  const int slopes = length(moments.mean);
  if (slopes == 0) return;
  const Spreading spreading(posterior.clusters.basis);
  const int forced = spreading.forced;
  const int all = length(predictors_of(posterior.glm).origins(posterior.basis));
  // A baseline hazard leaves the intercept's place idle.
  const int first = all - slopes - forced;
  Block way(slopes, all);
  way.matrix().middleCols(first, forced) = spreading.loadings;
  for (int j = 0; j < slopes; ++j) way[j][first + forced + j] = spreading.units[j];
  Block mean(1, all);
  mean.matrix().middleCols(first, forced) = spreading.means;
  add_product(mean, Block::from(as_rows(moments.mean, slopes)), way);
  Block half(slopes, all);
  add_product(half, Block::from(as_rows(moments.covariance, slopes)), way);
  Block covariance(all, all);
  add_cross_product(covariance, way, half);
  Block noise(forced, all);
  noise.matrix().middleCols(first, forced) = spreading.noise_rows;
  add_cross_product(covariance, noise, noise, moments.noise);
  moments = {flat(mean.matrix()), flat(covariance.matrix()), 0};
}

}  // namespace bayesleaps
