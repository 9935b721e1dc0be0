#include "glm/newton.hpp"

#include <utility>

#include "glm/firth.hpp"

namespace bayesleaps {
namespace {

// Far beyond any fit that is getting anywhere: a limit is reached in some tens.
constexpr int kMostIterations = 500;
// A Hessian's factor has lost half of its digits at this pivot.
constexpr double kWeakPivot = 1e-7;
// Each gains up to 14 digits of pivot, so more can only chase a Cox model's cancellation.
constexpr int kMostBasisChanges = 8;
// The largest move in eta that is left, when the loss is wanted and when the coefficients are.
constexpr double kLossAccuracy = 1e-3;
constexpr double kCoefficientAccuracy = 1e-8;
// In the loss. A fit that rounding stops is still accepted at kStalledFactor times this.
constexpr double kTolerance = 1e-10;
constexpr double kStalledFactor = 1e6;
// A log determinant errs by about the root of the decrement where the data nearly separate, and by
// far less elsewhere. Along a direction that few rows feel, it errs by half of the move in eta.
constexpr double kRoughDecrement = 1e-5;
constexpr double kRoughReach = 0.01;
// Steps by a Hessian from nearby, each of which must cut the decrement to this share.
constexpr int kMostCheapSteps = 8;
constexpr double kLeastCheapFall = 0.3;
// So short a step of Newton's is sure to descend, though rounding in the loss may deny it.
constexpr double kSafeReach = 1e-3;
// So many steps in a row may gain less than the tolerance, though they move eta.
constexpr int kFlatIterations = 3;
// Near a minimum the decrement shrinks quadratically. On the way to a limit it falls by a factor of
// e, and each step takes some row 1 deeper. A look for separation costs about three steps, so it
// waits for those signs, and for a much smaller decrement after each one that finds nothing.
constexpr double kTailReach = 0.5;
constexpr double kTailDepth = 20;
constexpr double kTailFall = 10;
constexpr double kFirstLook = 0.3;
constexpr double kBetweenLooks = 100;
// Of the largest move in eta.
constexpr double kMovingShare = 0.01;

[[noreturn]] void give_up(const Indices& data_columns) {
  const std::string advice =
      " does not converge. Look for extreme values in X, y, weights or offset; an offset is on the "
      "log scale";
  if (data_columns.empty()) throw InputError("the model with no columns" + advice);
  throw InputError("the model with the columns {}" + advice, data_columns);
}

double tolerance_of(const Response& response) {
  return std::max(kTolerance * response.unit, kEpsilon * response.loss_scale / 2);
}

}  // namespace

NullFit::NullFit(const GlmDesign& design, Monitor* monitor)
    : design(design), guess(design.columns()) {
  const int intercepts = design.has_intercept ? design.predictors.count : 0;
  std::copy_n(design.response->intercept_guess().begin(), intercepts, guess.begin());
  start = guess;
  Newton newton(*this, monitor);
  loss = total_loss = newton.least_loss(index_range(0, intercepts));
  if (design.family->traits.has_shape) {
    newton.refine();
    total_shape = newton.fit().point.shape();
    total_loss = newton.fit().point.half_deviance(total_shape);
  }
  if (length(design.fixed) > intercepts) loss = newton.least_loss(design.fixed);
  newton.refine();
  diverging = newton.diverging();
  if (diverging.empty()) start = newton.start();
  released = newton.separation().released();
  kept = newton.separation().columns();
  mode = newton.coefficients();
  log_determinant = newton.fit().log_determinant();
}

const Vector& NullFit::finite_fit() const {
  if (diverging.empty()) return start;
  return firth_.get([&] {
    Newton newton(*this, nullptr);
    newton.estimate(design.fixed);
    const Vector own = newton.coefficients();
    Vector all(design.columns());
    for (int j = 0; j < length(own); ++j) all[design.fixed[j]] = own[j];
    return all;
  });
}

bool SteadyExpansion::is_weak() const { return !(step.least_pivot() > kWeakPivot); }

bool SteadyExpansion::steady() {
  const int before = basis_changes_;
  for (; is_weak() && basis_changes_ < kMostBasisChanges; ++basis_changes_) {
    Block inverse;
    step.invert(inverse);
    point.change_basis(inverse, step.transposed_times(point.coefficients()));
    basis_ = basis_changes_ == 0 ? RowMatrix(inverse.matrix())
                                 : RowMatrix(inverse.matrix().lazyProduct(basis_));
    factor();
  }
  return basis_changes_ > before;
}

Vector SteadyExpansion::in_design_units(const Vector& values) const {
  if (basis_changes_ == 0) return values;
  const Eigen::VectorXd out = basis_.transpose().lazyProduct(
      Eigen::Map<const Eigen::VectorXd>(values.data(), length(values)));
  return {out.begin(), out.end()};
}

RowMatrix SteadyExpansion::root() const {
  Block inverse;
  step.invert(inverse);
  if (basis_changes_ == 0) return inverse.matrix();
  return inverse.matrix().lazyProduct(basis_);
}

double SteadyExpansion::log_determinant(int size) const {
  double total = step.log_determinant(size);
  for (int j = 0; j < size && basis_changes_ > 0; ++j) total -= 2 * std::log(basis_(j, j));
  return total;
}

Vector SteadyExpansion::variances_of_eta(int size) {
  Block inverse;
  step.invert(inverse);
  Vector variances(point.columns().rows);
  for (int j = 0; j < size; ++j) {
    point.aim(index_range(0, j + 1), Vector(inverse[j], inverse[j] + j + 1));
    for (int i = 0; i < length(variances); ++i) variances[i] += square(point.change()[i]);
  }
  return variances;
}

void Newton::begin(const Vector& start) {
  fit_.point.move_to(separation_.columns(), start, separation_.released());
  fit_.forget_basis();
}

void Newton::factor() {
  fit_.factor();
  if (!fit_.is_weak()) return;
  if (!fit_.point.is_braced()) {
    fit_.point.brace(tolerance_of(*null_.design.response));
    fit_.factor();
  }
  fit_.steady();
}

Vector Newton::all_coefficients() const {
  Vector all(null_.design.columns());
  const Vector own = coefficients();
  for (int j = 0; j < length(own); ++j) all[separation_.columns()[j]] = own[j];
  return all;
}

Vector Newton::start() const {
  Vector all = all_coefficients();
  separation_.restore(all);
  return all;
}

bool Newton::release_separated_rows() {
  if (has_prior_ || !separation_.release_separated(fit_.point.eta(), fit_.point.change()))
    return false;
  Vector all = all_coefficients();
  separation_.drop_dependent_columns(all);
  begin(all);
  return true;
}

double Newton::minimise(double accuracy, double enough) {
  const Response& response = *null_.design.response;
  const double tolerance = tolerance_of(response);
  Expansion& point = fit_.point;
  double next_look = kFirstLook * response.unit;
  const double tail_reach = kTailReach * (response.margins.at_depth(kTailDepth + 1).least() -
                                          response.margins.at_depth(kTailDepth).least());
  double decrement = kInfinity;
  bool stalled = false;
  for (int iteration = 0, flat = 0;; ++iteration) {
    factor();
    const Vector& step = fit_.step.step();
    const double earlier = std::exchange(decrement, fit_.step.decrement());
    const double reach = point.aim(fit_.step.places(), step);
    if (!std::isfinite(decrement)) break;
    if (decrement < enough && reach < kRoughReach) return point.loss() - (decrement / 2);
    // What the quadratic leaves out is of the order of their product.
    const bool converged =
        reach < accuracy && decrement * std::max(reach, 1 / kStalledFactor) < tolerance;
    flat = decrement < tolerance ? flat + 1 : 0;
    const bool ends =
        converged || stalled || flat > kFlatIterations || iteration >= kMostIterations;
    // A short step proves that there is a minimum, unless the brace made it short.
    const bool proven = converged && !point.is_braced();
    const bool in_tail = reach > tail_reach && decrement * kTailFall > earlier;
    if (ends ? !proven : in_tail && decrement < next_look) {
      if (release_separated_rows()) {
        flat = 0;
        stalled = false;
        continue;
      }
      next_look = decrement / kBetweenLooks;
    }
    if (!ends) {
      if (reach < kSafeReach) {
        point.move_by(step, 1);
      } else {
        stalled = !point.descend(step, first_share(iteration, reach));
      }
      continue;
    }
    if (decrement > kStalledFactor * tolerance) break;
    const double least = point.loss() - (converged ? decrement / 2 : 0);
    if (has_prior_) return least;
    diverging_ = separation_.released().empty() ? Indices() : separation_.undetermined();
    if (!response.margins.are_complete && reach > kLossAccuracy)
      diverging_ = sorted(joined(diverging_, columns_that_move(step, reach)));
    if (point.is_braced()) diverging_ = sorted(joined(diverging_, columns_held_by_brace()));
    return std::max(least, 0.0);
  }
  give_up(null_.design.data_columns_of(joined(separation_.columns(), separation_.dropped())));
}

// A step that gains nothing and still moves eta is on its way to a limit.
Indices Newton::columns_that_move(const Vector& step, double reach) const {
  const Vector moves = fit_.in_design_units(step);
  Indices columns;
  for (int j = 0; j < length(moves); ++j) {
    const int column = separation_.columns()[j];
    if (std::abs(moves[j]) * null_.design.reach[column] > kMovingShare * reach)
      columns.push_back(column);
  }
  return columns;
}

// Those whose variance the brace halves: the rows that bound them are too far out to give any
// curvature, so the maximum-likelihood fit says no more of them than if they diverged.
Indices Newton::columns_held_by_brace() {
  const auto variances = [&]() -> Eigen::VectorXd { return fit_.root().colwise().squaredNorm(); };
  const Eigen::VectorXd braced = variances();
  fit_.point.brace(0);
  fit_.factor();
  const Eigen::VectorXd free = variances();
  Indices columns;
  for (int j = 0; j < free.size(); ++j) {
    if (!(free[j] < 2 * braced[j])) columns.push_back(separation_.columns()[j]);
  }
  return columns;
}

// A step by a Hessian from nearby costs a fraction of Newton's, and is kept up while it gains
// digits.
void Newton::approach(const RowMatrix& root) {
  Expansion& point = fit_.point;
  const Indices places = index_range(0, point.size());
  Vector step(point.size());
  double decrement = kInfinity;
  for (int done = 0; root.rows() > 0 && done < kMostCheapSteps; ++done) {
    point.find_gradient();
    const Eigen::VectorXd reduced =
        root.lazyProduct(Eigen::VectorXd::Map(point.gradient().data(), point.size()));
    const double earlier = std::exchange(decrement, reduced.squaredNorm());
    if (!(decrement < kLeastCheapFall * earlier)) return;
    Eigen::VectorXd::Map(step.data(), point.size()) = -root.transpose().lazyProduct(reduced);
    if (!point.descend(step, first_share(done, point.aim(places, step)))) return;
    const double fall = done == 0 ? std::min(1.0, decrement) : decrement / earlier;
    if (decrement * fall < kRoughDecrement / 2) return;
  }
}

// A start far out can stall, or pass for separation. Only the null start may find either.
std::optional<double> Newton::minimise_from_here(const RowMatrix& root, double accuracy,
                                                 double enough) {
  fit_.forget_basis();
  if (!(fit_.point.loss() < null_.loss + 1)) return std::nullopt;
  approach(root);
  try {
    const double loss = minimise(accuracy, enough);
    if (has_prior_ || diverging_.empty()) return loss;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch)
  }
  return std::nullopt;
}

double Newton::minimise_from(const Indices& columns, const Start& start, double accuracy) {
  has_prior_ = false;
  if (!start.coefficients.empty() && null_.diverging.empty()) {
    separation_.reset(columns);
    fit_.point.move_exactly_to(columns, start.coefficients, {});
    if (const auto loss = minimise_from_here(start.root, accuracy, 0)) return *loss;
  }
  separation_.reset(columns);
  begin(null_.start);
  return minimise(accuracy);
}

double Newton::least_loss(const Indices& columns, const Start& start) {
  return minimise_from(columns, start, kLossAccuracy);
}

double Newton::least_loss_of_any(const Indices& maybe_dependent) {
  has_prior_ = false;
  separation_.reset(maybe_dependent);
  Vector start = null_.start;
  separation_.drop_dependent_columns(start);
  begin(start);
  return minimise(kLossAccuracy);
}

double Newton::refine() { return minimise(kCoefficientAccuracy); }

double Newton::estimate(const Indices& columns, const Start& start) {
  const double loss = minimise_from(columns, start, kCoefficientAccuracy);
  if (!diverging_.empty() || !separation_.released().empty()) fit_finitely(columns, {});
  return loss;
}

void Newton::fit_finitely(const Indices& columns, const Block& prior_root) {
  Likelihood& likelihood = fit_.point.likelihood();
  likelihood.suit_firth(true);
  separation_.reset(columns);
  begin(null_.guess);
  if (prior_root.rows() > 0) fit_.point.penalise(prior_root);
  fit_firth(fit_);
  likelihood.suit_firth(false);
}

double Newton::find_mode(const Indices& columns, const Block& prior_root, const Start& start,
                         bool is_rough) {
  has_prior_ = true;
  diverging_ = null_.diverging;
  separation_.reset(joined(null_.kept, {columns.end() - prior_root.rows(), columns.end()}));
  const auto move_to = [&](Vector coefficients) {
    coefficients.resize(separation_.columns().size());
    fit_.point.move_exactly_to(separation_.columns(), std::move(coefficients), null_.released);
    fit_.point.penalise(prior_root);
  };
  const double enough = is_rough ? kRoughDecrement : 0;
  if (!start.coefficients.empty()) {
    move_to(start.coefficients);
    if (const auto loss = minimise_from_here(start.root, kCoefficientAccuracy, enough))
      return *loss;
  }
  move_to(null_.mode);
  fit_.forget_basis();
  return minimise(kCoefficientAccuracy, enough);
}

void Newton::estimate(const Indices& columns, const Block& prior_root, const Start& start) {
  find_mode(columns, prior_root, start, false);
  if (!diverging_.empty()) fit_finitely(columns, prior_root);
}

}  // namespace bayesleaps
