#include "glm/newton.hpp"

#include <utility>

namespace bayesleaps {
namespace {

constexpr int kMostIterations = 200;
constexpr int kMostFirthIterations = 2000;
// Below this pivot the columns are made orthonormal, since a Hessian squares their condition.
constexpr double kWeakPivot = 1e-7;
constexpr int kMostBasisChanges = 8;
// The largest move in eta that is left, when the loss is wanted and when the coefficients are.
constexpr double kLossAccuracy = 1e-3;
constexpr double kCoefficientAccuracy = 1e-8;
// Near a finite minimum Newton's steps shrink quadratically. Where the loss only has a limit, each
// moves some eta by about 1 however little it gains.
constexpr int kFlatIterations = 3;
constexpr double kDivergingReach = 0.05;

double intercept_guess(const GlmDesign& design) {
  const int rows = design.rows();
  const double highest = *std::max_element(design.offset.begin(), design.offset.begin() + rows);
  double observed = 0;
  double others = 0;
  double mean_offset = 0;
  const bool binomial = design.family == Family::kBinomial;
  for (int i = 0; i < rows; ++i) {
    observed += design.weight[i] * design.y[i];
    others +=
        design.weight[i] * (binomial ? 1 - design.y[i] : std::exp(design.offset[i] - highest));
    mean_offset += design.weight[i] / design.sample_size * design.offset[i];
  }
  return std::log(observed / others) - (binomial ? mean_offset : highest);
}

}  // namespace

NullFit::NullFit(const GlmDesign& design, Indices names, Monitor* monitor)
    : design(design), data_column(std::move(names)), guess(design.x.rows()) {
  if (design.has_intercept) guess[0] = intercept_guess(design) / design.x[0][0];
  start = guess;
  Newton newton(*this, monitor);
  loss = total_loss = newton.least_loss(index_range(0, design.has_intercept ? 1 : 0));
  if (length(design.fixed) > (design.has_intercept ? 1 : 0)) loss = newton.least_loss(design.fixed);
  if (newton.separates()) return;
  const Vector coefficients = newton.coefficients();
  for (int j = 0; j < length(design.fixed); ++j) start[design.fixed[j]] = coefficients[j];
}

void Newton::begin(const Indices& columns, const Vector& start) {
  point_.move_to(columns, start);
  basis_changes_ = 0;
}

void Newton::factor() {
  for (;; ++basis_changes_) {
    point_.differentiate();
    step_.factor_all(point_);
    if (step_.least_pivot() > kWeakPivot || basis_changes_ == kMostBasisChanges) return;
    Block inverse;
    step_.invert(inverse);
    point_.change_basis(inverse, step_.transposed_times(point_.coefficients()));
    basis_ = basis_changes_ == 0 ? RowMatrix(inverse.matrix())
                                 : RowMatrix(inverse.matrix().lazyProduct(basis_));
  }
}

double Newton::minimise(const Indices& columns, double accuracy) {
  const GlmDesign& design = null_.design;
  const double tolerance = std::max(1e-10 * design.unit, 1e-16 * design.loss_scale);
  separates_ = false;
  diverging_.clear();
  begin(columns, null_.start);
  for (int iteration = 0, flat = 0;; ++iteration) {
    factor();
    const Vector& step = step_.step();
    const double decrement = step_.decrement();
    const double reach = point_.aim(step_.places(), step);
    if (!std::isfinite(decrement)) break;
    // What the quadratic leaves out is of the order of their product.
    if (reach < accuracy && decrement * reach < tolerance) return point_.loss() - (decrement / 2);
    flat = decrement < tolerance ? flat + 1 : 0;
    if (flat > kFlatIterations || iteration == kMostIterations ||
        !point_.descend(step, first_share(iteration, reach))) {
      // Where a column all but orders a Cox model's times, the curvature is lost in rounding
      // before the limit is quite reached.
      const bool lost = step_.least_pivot() <= kWeakPivot && reach > kDivergingReach;
      if (decrement > (lost ? 1e7 : 1e5) * tolerance) break;
      if (reach > kDivergingReach) note_divergence(columns, step);
      return point_.loss();
    }
  }
  give_up(columns);
}

void Newton::note_divergence(const Indices& columns, const Vector& step) {
  separates_ = true;
  Vector moves = in_design_units(step);
  for (int j = 0; j < length(columns); ++j)
    moves[j] = std::abs(moves[j]) * null_.design.reach[columns[j]];
  const double largest = *std::max_element(moves.begin(), moves.end());
  for (int j = 0; j < length(columns); ++j) {
    const int name = null_.data_column[columns[j]];
    if (moves[j] > 1e-3 * largest && name >= 0) diverging_.push_back(name);
  }
  diverging_ = sorted(diverging_);
}

double Newton::least_loss(const Indices& columns) { return minimise(columns, kLossAccuracy); }

double Newton::estimate(const Indices& columns) {
  const double loss = minimise(columns, kCoefficientAccuracy);
  if (separates_) fit_firth(columns);
  return loss;
}

// Minimises the loss less half the log determinant of its Hessian (Firth 1993; for Cox models,
// Heinze and Schemper 2001), by scoring steps.
void Newton::fit_firth(const Indices& columns) {
  const auto penalised = [&] {
    factor();
    double value = point_.loss() - (step_.log_determinant() / 2);
    for (int j = 0; j < point_.size() && basis_changes_ > 0; ++j) value += std::log(basis_(j, j));
    return value;
  };
  begin(columns, null_.guess);
  const int size = point_.size();
  const Indices places = index_range(0, size);
  Block inverse;
  Vector gradient(size);
  Vector step(size);
  double value = penalised();
  double damping = 1;
  for (int iteration = 0; iteration < kMostFirthIterations; ++iteration) {
    step_.invert(inverse);
    Buffer skew = zeros(null_.design.padded_rows());
    for (int j = 0; j < size; ++j) {
      point_.aim(places, Vector(inverse[j], inverse[j] + size));
      point_.likelihood().add_skew(point_.change(), skew.data());
    }
    kernels::table().glm->dots(point_.columns(), skew.data(), gradient.data());
    for (int j = 0; j < size; ++j) gradient[j] = (gradient[j] / 2) - point_.gradient()[j];
    const Eigen::VectorXd reduced =
        inverse.matrix().lazyProduct(Eigen::Map<const Eigen::VectorXd>(gradient.data(), size));
    const double decrement = reduced.squaredNorm();
    if (decrement < (iteration < 200 ? 1e-17 : 1e-8)) return;
    Eigen::Map<Eigen::VectorXd>(step.data(), size) =
        inverse.matrix().transpose().lazyProduct(reduced);
    const double share = damping * first_share(iteration / 2, point_.aim(places, step));
    point_.move_by(step, share);
    // The penalty has up to the loss's own curvature again, so a full step may only bounce.
    const double before = std::exchange(value, penalised());
    const double promised = share * decrement;
    if (promised < 100 * point_.rounding()) {
      damping = std::min(damping, 0.6);
    } else if (!(before - value > promised / 4)) {
      damping = std::max(1e-3, 0.6 * damping);
    } else if (before - value > promised * 0.75) {
      damping = std::min(1.0, damping * 1.5);
    }
  }
  give_up(columns);
}

Vector Newton::in_design_units(const Vector& values) const {
  if (basis_changes_ == 0) return values;
  const Eigen::VectorXd out = basis_.transpose().lazyProduct(
      Eigen::Map<const Eigen::VectorXd>(values.data(), length(values)));
  return {out.begin(), out.end()};
}

RowMatrix Newton::root() const {
  Block inverse;
  step_.invert(inverse);
  if (basis_changes_ == 0) return inverse.matrix();
  return inverse.matrix().lazyProduct(basis_);
}

void Newton::give_up(const Indices& columns) const {
  Indices names;
  for (const int column : columns) names.push_back(null_.data_column[column]);
  erase_where(names, [](int name) { return name < 0; });
  const std::string advice =
      " does not converge. Look for extreme values in X, y, weights or offset; an offset is on the "
      "log scale";
  if (names.empty()) throw InputError("the model with no columns" + advice);
  throw InputError("the model with the columns {}" + advice, sorted(names));
}

}  // namespace bayesleaps
