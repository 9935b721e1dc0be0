#include "glm/bounds.hpp"

#include <Eigen/Cholesky>

#include "glm/quadratic_floor.hpp"

namespace bayesleaps {
namespace {

// Any iterate gives a valid floor, and a typical one takes two or three.
constexpr int kMostBoundSteps = 60;
// Below this pivot, rounding would take more off a floor than it could prove.
constexpr double kLeastBoundPivot = 1e-11;
// Another Newton step is not worth its cost once the floor is this near to the estimate.
constexpr double kCloseEnough = 0.05;
// Above this decrement the means seldom stay valid, so no floor is tried.
constexpr double kLargestDecrement = 2;
// A row is released once its loss is below exp(-14), a millionth of a case's,
constexpr double kFarDepth = 14;
// or once a step near the end would take nine tenths of its mean. The means of such rows sum to
// little more than the decrement, which is all that a floor then loses.
constexpr double kLeavingMargin = 0.9;
constexpr double kDecrementNearEnd = 0.1;
// In eta. The quadratic approximation is good for moves of about 1.
constexpr double kWildMove = 30;
// A step that gains less would only carry a separated fit further out.
constexpr double kLeastUsefulDecrement = 1e-3;
// A step that makes some mean invalid is cut to this share of what would be valid, up to twice.
constexpr double kRetreat = 0.85;
constexpr int kMostAttempts = 3;
// A floor is not refined once it is this share of its cost short.
constexpr double kNegligibleShare = 0.02;

}  // namespace

LossBounds::LossBounds(const NullFit& null, Monitor& monitor)
    : null_(null),
      design_(null.design),
      point_(null.design, &monitor),
      separation_(null.design, &monitor) {
  const Buffer& weight = design_.response->weight;
  const double heaviest = *std::max_element(weight.begin(), weight.end());
  far_margins_ =
      design_.response->margins.at_depth(kFarDepth + std::log(heaviest / design_.response->unit));
  point_.likelihood().soften();
}

double LossBounds::widest_margin(double reach) const {
  return design_.response->margins.partner.empty() ? reach : 2 * reach;
}

double LossBounds::shortfall(const Vector& step, double decrement, double enough) {
  // A short step is settled by its largest move in eta, and with many rows even by a bound on that.
  const auto rough = [&](double reach) {
    const double lost = point_.likelihood().rate() * widest_margin(reach);
    return lost <= 1 ? decrement * lost * (1 + (2 * lost)) / 6 : kInfinity;
  };
  double reach = 0;
  for (int j = 0; j < length(step); ++j)
    reach += std::abs(step[j]) * design_.reach[columns_[step_.places()[j]]];
  if (!(rough(reach) <= enough)) reach = point_.aim(step_.places(), step);
  if (rough(reach) <= enough) return rough(reach);

  const kernels::Excess excess = point_.likelihood().excess(point_.change());
  worst_ = excess.worst;
  return worst_ <= 1 && std::isfinite(excess.higher_orders) ? excess.higher_orders : kInfinity;
}

Vector LossBounds::all_coefficients(const Vector& values) const {
  Vector all(design_.columns());
  for (int j = 0; j < length(values); ++j) all[columns_[j]] = values[j];
  return all;
}

Vector LossBounds::coefficients() const {
  Vector all = all_coefficients(point_.coefficients());
  separation_.restore(all);
  return all;
}

bool LossBounds::release_above(const double* eta, Margins::Limits least) {
  if (!separation_.release_above(eta, least)) return false;
  point_.release(separation_.released());
  return true;
}

// Returns whether the Hessian is far enough from singular.
bool LossBounds::expand() {
  const auto factor = [&] {
    point_.differentiate();
    step_.factor_all(point_);
    return step_.least_pivot() > kLeastBoundPivot;
  };
  if (widest_margin(point_.extent()) > far_margins_.least())
    release_above(point_.eta(), far_margins_);
  if (factor()) return true;
  if (separation_.released().empty()) return false;
  Vector coefficients = all_coefficients(point_.coefficients());
  separation_.drop_dependent_columns(coefficients);
  columns_ = separation_.columns();
  point_.move_to(columns_, coefficients, separation_.released());
  return factor();
}

bool LossBounds::approach(const Indices& columns, const Vector& start, double goal) {
  separation_.reset(columns_ = columns);
  point_.move_to(columns, start);
  if (!(point_.loss() <= null_.loss + 1)) point_.move_to(columns, null_.start);
  floor_ = 0;
  for (int iteration = 0;; ++iteration) {
    if (!expand()) return false;
    newton_ = step_.step();
    if (iteration == kMostBoundSteps) break;
    const double decrement = step_.decrement();
    if (decrement < kLargestDecrement || estimate(0) > goal) {
      worst_ = 0;
      const double missing = shortfall(newton_, decrement, kCloseEnough / 10);
      floor_ = std::max(floor_, estimate(0) - missing);
      if (floor_ > goal || point_.loss() < kCloseEnough) break;
      const bool some_leave = worst_ > kLeavingMargin && decrement < kDecrementNearEnd;
      const double leaving = kLeavingMargin / std::min(point_.likelihood().rate(), kSoftenedRate);
      if (some_leave && release_above(point_.change(), {leaving, leaving})) continue;
      if (missing < kCloseEnough) break;
    }
    const double reach = point_.aim(step_.places(), newton_);
    if (!point_.descend(newton_, first_share(iteration, reach))) return false;
  }
  for (int j = 0; j < length(columns_); ++j) place_[columns_[j]] = j;
  return true;
}

int LossBounds::weak_column() const {
  int place = 0;
  while (place + 1 < size() && step_.least_pivot(place + 1) > kLeastBoundPivot) ++place;
  return columns_[place];
}

// What the other columns gain is what those in leave of the fit's squared norm.
double LossBounds::looseness_of_floor(const Indices& in) {
  if (!separation_.released().empty()) return kInfinity;
  const Vector pull = point_.hessian_times(fitted_);
  NewtonStep within;
  within.reset(length(in));
  for (const int place : sorted(picked(place_, in))) within.append(point_, place, pull[place]);
  const double whole = std::inner_product(pull.begin(), pull.end(), fitted_.begin(), 0.0);
  return QuadraticFloor::looseness(point_, size() - length(in),
                                   std::max(whole - within.decrement(), 0.0) / 2);
}

void LossBounds::invert() {
  step_.invert(inverse_);
  undetermined_ = separation_.undetermined();
  fitted_ = point_.coefficients();
  variances_.assign(size(), 0);
  for (int j = 0; j < size(); ++j) {
    fitted_[j] += newton_[j];
    for (int l = 0; l <= j; ++l) variances_[l] += square(inverse_[j][l]);
  }
}

bool LossBounds::is_wild(int column) const {
  return contains(undetermined_, column) ||
         variances_[place_[column]] * square(design_.reach[column]) > square(kWildMove);
}

// Lagrange's, for holding these coefficients at zero.
Eigen::VectorXd LossBounds::multipliers(const Indices& lacking) const {
  if (lacking.empty()) return {};
  Indices places;
  Eigen::VectorXd fitted(length(lacking));
  for (const int column : lacking) {
    fitted[length(places)] = fitted_[place_[column]];
    places.push_back(place_[column]);
  }
  if (places.size() == 1) return fitted / variances_[places[0]];
  const Eigen::MatrixXd roots = inverse_.matrix()(Eigen::all, places);
  return Eigen::MatrixXd(roots.transpose().lazyProduct(roots)).ldlt().solve(fitted);
}

double LossBounds::cost(const Indices& lacking) const {
  return undetermined_.empty() ? cost_of_irreplaceable(lacking)
                               : cost_of_irreplaceable(separation_.irreplaceable(lacking));
}

double LossBounds::cost_of_irreplaceable(const Indices& lacking) const {
  if (lacking.empty()) return 0;
  if (lacking.size() == 1)
    return square(fitted_[place_[lacking[0]]]) / variances_[place_[lacking[0]]] / 2;
  const Eigen::VectorXd factors = multipliers(lacking);
  double total = 0;
  for (int j = 0; j < length(lacking); ++j) total += factors[j] * fitted_[place_[lacking[j]]];
  return total / 2;
}

// Any share t of the way to the constrained fit is feasible too, and proves t (2 - t) of the cost.
LossBounds::Lacking LossBounds::without(const Indices& all_lacking) {
  const Indices lacking = separation_.irreplaceable(all_lacking);
  const Eigen::VectorXd factors = multipliers(lacking);
  Vector way(size());
  for (int j = 0; j < size(); ++j) {
    double along = 0;
    for (int l = 0; l < length(lacking); ++l) along += factors[l] * inverse_[j][place_[lacking[l]]];
    for (int l = 0; l <= j; ++l) way[l] -= along * inverse_[j][l];
  }
  Lacking out{floor_, Vector(design_.columns())};
  const Vector& from = step_.decrement() > kLeastUsefulDecrement ? fitted_ : point_.coefficients();
  for (int j = 0; j < size(); ++j) out.start[columns_[j]] = from[j] + way[j];
  separation_.restore(out.start, all_lacking);
  if (lacking.empty()) return out;

  const double full = cost_of_irreplaceable(lacking);
  Vector step(size());
  double share = 1;
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    for (int j = 0; j < size(); ++j) step[j] = newton_[j] + (share * way[j]);
    const double decrement = square(std::sqrt(step_.decrement()) + (share * std::sqrt(2 * full)));
    const double missing = shortfall(step, decrement, kNegligibleShare * full);
    if (missing < kInfinity) {
      out.floor = std::max(floor_, estimate(2 * full) + (share * (2 - share) * full) - missing);
      break;
    }
    share *= kRetreat / std::max(worst_, 1.0);
  }
  return out;
}

void LossBounds::widen(const Indices& columns) {
  if (columns.empty()) return;
  const int kept = size();
  for (const int column : columns) {
    place_[column] = length(columns_);
    columns_.push_back(column);
  }
  point_.widen(columns);
  point_.differentiate();
  step_.reset(point_.size());
  for (int place = 0; place < kept; ++place) step_.append(point_, place);
}

bool LossBounds::exceeds(double loss, LossBounds& helper) {
  const double margin = estimate(0) - loss;
  if (!(margin > 0 && step_.least_pivot() > kLeastBoundPivot)) return false;
  const Vector& step = step_.step();
  if (shortfall(step, step_.decrement(), 0.99 * margin) < margin) return true;
  Indices columns;
  Vector start(design_.columns());
  for (const int place : step_.places()) {
    start[columns_[place]] = point_.coefficients()[place] + step[columns.size()];
    columns.push_back(columns_[place]);
  }
  separation_.restore(start);
  columns = joined(std::move(columns), separation_.dropped());
  return helper.approach(columns, start, loss) && helper.floor() > loss;
}

}  // namespace bayesleaps
