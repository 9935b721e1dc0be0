// The chance of each class at new rows. Within a model its log odds are normal, by the delta
// method.

#include "glm/families/parts/classes.hpp"

#include <utility>

#include "glm/results/derived.hpp"

namespace bayesleaps {
namespace {

// Enough to repay a model's set-up.
constexpr int kNewRowsAtOnce = 256;
// Keeps a log odds finite.
constexpr double kLeastChance = 1e-150;

class ClassOdds final : public MixtureSource {
 public:
  ClassOdds(std::shared_ptr<const Average> average, Combinations rows)
      : average_(std::move(average)),
        rows_(std::move(rows)),
        family_(static_cast<const ClassFamily&>(family_named(average_->posterior().glm.family))),
        predictors_(average_->refitter().predictors()),
        classes_(predictors_.count + 1) {}

  [[nodiscard]] std::int64_t rows() const override { return rows_.count() * classes_; }
  Vector mean(Monitor& monitor) const override {
    return each_row(monitor, [](MeanAndVariance own) { return own.mean; });
  }
  Vector sd(Monitor& monitor) const override {
    return each_row(monitor, [](MeanAndVariance own) { return std::sqrt(own.variance); });
  }

  Vector mean_through(const Transform& transform, Monitor& monitor) const override {
    const Fits& fits = average_->fits(monitor);
    Vector out(rows());
    for_each_part(
        monitor, 0, rows_.count(), kNewRowsAtOnce, [&](auto from, auto to, int /*worker*/) {
          const RowLines lines(rows_, from, to);
          Block chances;
          Block rests;
          for (int model = 0; model < fits.count() && !monitor.cancelled(); ++model) {
            find_chances(fits.means_of(model), lines, chances, rests);
            chances.matrix().array() /= rests.matrix().array();
            kernels::table().families->logarithms(chances[0], classes_ * chances.stride());
            transform(chances[0], classes_ * chances.stride());
            Eigen::MatrixXd::Map(&out[from * classes_], classes_, to - from) +=
                average_->weights()[model] * chances.matrix();
          }
        });
    return out;
  }

  void visit(std::int64_t first, std::int64_t end, Monitor& monitor,
             const Work& work) const override {
    const Derived odds{classes_, [this](int /*model*/, auto&&... what) { derive(what...); }};
    visit_derived(*average_, rows_, first / classes_, (end + classes_ - 1) / classes_, odds,
                  monitor, [&](std::int64_t row, const Mixture& mixture) {
                    if (row >= first && row < end) work(row, mixture);
                  });
  }

 private:
  template <class Figure>
  Vector each_row(Monitor& monitor, const Figure& figure) const {
    Vector out(rows());
    visit(0, rows(), monitor, [&](std::int64_t row, const Mixture& mixture) {
      out[row] = figure(mixture_moments(
          mixture.size(), 1, [&](int i) { return mixture.component(i).weight; },
          [&](int i) { return mixture.component(i).location; },
          [&](int i) { return square(mixture.component(i).scale); }));
    });
    return out;
  }

  [[nodiscard]] bool feeds(int column, int predictor) const {
    return predictors_.feeds(average_->refitter().basis().column[column], predictor);
  }

  // `rests` has the sums of the other classes' chances.
  void find_chances(const kernels::Coefficients& model, const RowLines& lines, Block& chances,
                    Block& rests) const {
    const int count = lines.lines.columns();
    Block etas(predictors_.count, count);
    Indices columns;
    Vector factors;
    for (int predictor = 0; predictor < predictors_.count; ++predictor) {
      columns.clear();
      factors.clear();
      for (int j = 0; j < model.size; ++j) {
        if (!feeds(model.columns[j], predictor)) continue;
        columns.push_back(model.columns[j]);
        factors.push_back(model.mean[j]);
      }
      lines.combine(columns, factors, etas[predictor]);
    }
    chances.reset(classes_, count);
    family_.find_chances(etas, chances);
    chances.matrix() = chances.matrix().cwiseMax(kLeastChance);
    rests.reset(classes_, count);
    for (int c = 1; c < classes_; ++c)
      rests.matrix().row(c) = rests.matrix().row(c - 1) + chances.matrix().row(c - 1);
    Eigen::RowVectorXd later = Eigen::RowVectorXd::Zero(count);
    for (int c = classes_ - 1; c > 0; --c)
      rests.matrix().row(c - 1) += (later += chances.matrix().row(c));
  }

  void derive(const kernels::Coefficients& model, const RowLines& lines, double* means,
              double* variances) const {
    Block chances;
    Block rests;
    find_chances(model, lines, chances, rests);
    const int count = predictors_.count;
    Vector own(classes_);
    Vector slopes(count);
    Vector x(model.size);
    // The row's parts in each predictor, times the root.
    RowMatrix parts(count, model.size);
    for (int i = 0; i < chances.columns(); ++i) {
      for (int predictor = 0; predictor < count; ++predictor) {
        for (int j = 0; j < model.size; ++j)
          x[j] = feeds(model.columns[j], predictor) ? lines.lines[model.columns[j]][i] : 0;
        multiply_root(model.root, x, parts.data() + (std::ptrdiff_t{predictor} * model.size));
      }
      for (int c = 0; c < classes_; ++c) own[c] = chances[c][i];
      for (int c = 0; c < classes_; ++c) {
        family_.find_slopes(own, c, slopes);
        *means++ = std::log(own[c] / rests[c][i]);
        *variances++ = (Eigen::RowVectorXd::Map(slopes.data(), count) / (own[c] * rests[c][i]))
                           .lazyProduct(parts)
                           .squaredNorm();
      }
    }
  }

  std::shared_ptr<const Average> average_;
  Combinations rows_;
  const ClassFamily& family_;
  Predictors predictors_;
  int classes_;
};

}  // namespace

Distributions Results::predict_classes(const AnyMatrix& x, const PredictOptions& options) const {
  require(average_->posterior().glm.classes > 0, "only ordinal and multinomial fits have classes");
  average_->refitter().check(options);
  Monitor monitor(options);
  return Distributions(
      std::make_shared<ClassOdds>(average_, average_->axes().new_rows(x, options, monitor)));
}

}  // namespace bayesleaps
