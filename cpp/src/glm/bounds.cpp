#include "glm/bounds.hpp"

#include <Eigen/Cholesky>

namespace bayesleaps {
namespace {

constexpr int kMostIterations = 60;
constexpr double kLeastPivot = 1e-11;
// Another Newton step is not worth its cost once the floor is this near to the estimate.
constexpr double kCloseEnough = 0.05;
constexpr double kLargestDecrement = 2;
// Where a model separates, the means of some rows vanish and any step overdraws them. Below this
// share of a case they are let through, at the price of their overdraft times the farthest that
// their eta could usefully move: this, in units of the data's worst outlier.
constexpr double kNegligibleMean = 1e-6;
constexpr double kFarthestMove = 100;

}  // namespace

double LossBounds::estimate(double extra_decrement) const {
  const double decrement = step_.decrement();
  const double error = 100 * kEpsilon / step_.least_pivot() * (10 + decrement + extra_decrement);
  return point_.loss() - (decrement / 2) - error - (100 * point_.rounding());
}

double LossBounds::shortfall(const Vector& step, double decrement, double enough) {
  // A short step is settled by its largest move in eta, and with many rows even by a bound on that.
  const auto rough = [&](double reach) {
    const double lost = design_.family == Family::kCox ? 2 * reach : reach;
    return lost <= 1 ? decrement * lost * (1 + (2 * lost)) / 6 : kInfinity;
  };
  double reach = 0;
  for (int j = 0; j < length(step); ++j)
    reach += std::abs(step[j]) * design_.reach[columns_[step_.places()[j]]];
  if (!(rough(reach) <= enough)) reach = point_.aim(step_.places(), step);
  if (rough(reach) <= enough) return rough(reach);

  const kernels::Excess excess =
      point_.likelihood().excess(point_.change(), kNegligibleMean * design_.unit);
  worst_ = excess.worst;
  const double total =
      excess.higher_orders + (kFarthestMove * design_.outlier_ratio * excess.overdraft);
  return worst_ <= 1 && std::isfinite(total) ? total : kInfinity;
}

bool LossBounds::approach(const Indices& columns, const Vector& start, double goal) {
  columns_ = columns;
  for (int j = 0; j < length(columns); ++j) place_[columns[j]] = j;
  point_.move_to(columns, start);
  if (!(point_.loss() <= null_.loss + 1)) point_.move_to(columns, null_.start);
  floor_ = 0;
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    point_.differentiate();
    step_.factor_all(point_);
    if (!(step_.least_pivot() > kLeastPivot)) return false;
    newton_ = step_.step();
    const double decrement = step_.decrement();
    if (decrement < kLargestDecrement || estimate(0) > goal) {
      const double missing = shortfall(newton_, decrement, kCloseEnough / 10);
      floor_ = std::max(floor_, estimate(0) - missing);
      if (floor_ > goal || missing < kCloseEnough || point_.loss() < kCloseEnough) break;
      // There is no dual point where it separates, but a converged fit less a slack will do.
      if (const double slack = kFarthestMove * design_.outlier_ratio * decrement; slack < 1e-4) {
        floor_ = std::max(floor_, estimate(0) - 1e-3);
        break;
      }
    }
    if (iteration + 1 == kMostIterations) break;
    const double reach = point_.aim(step_.places(), newton_);
    if (!point_.descend(newton_, first_share(iteration, reach))) return false;
  }
  return true;
}

int LossBounds::weak_column() const {
  int place = 0;
  while (place + 1 < size() && step_.least_pivot(place + 1) > kLeastPivot) ++place;
  return columns_[place];
}

void LossBounds::invert() {
  step_.invert(inverse_);
  fitted_ = point_.coefficients();
  variances_.assign(size(), 0);
  for (int j = 0; j < size(); ++j) {
    fitted_[j] += newton_[j];
    for (int l = 0; l <= j; ++l) variances_[l] += square(inverse_[j][l]);
  }
}

// Lagrange's, for holding these coefficients at zero.
Eigen::VectorXd LossBounds::multipliers(const Indices& lacking) const {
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
  if (lacking.size() == 1)
    return square(fitted_[place_[lacking[0]]]) / variances_[place_[lacking[0]]] / 2;
  const Eigen::VectorXd factors = multipliers(lacking);
  double total = 0;
  for (int j = 0; j < length(lacking); ++j) total += factors[j] * fitted_[place_[lacking[j]]];
  return total / 2;
}

// Any share t of the way to the constrained fit is feasible too, and proves t (2 - t) of the cost.
LossBounds::Lacking LossBounds::without(const Indices& lacking) {
  const Eigen::VectorXd factors = multipliers(lacking);
  Vector way(size());
  for (int j = 0; j < size(); ++j) {
    double along = 0;
    for (int l = 0; l < length(lacking); ++l) along += factors[l] * inverse_[j][place_[lacking[l]]];
    for (int l = 0; l <= j; ++l) way[l] -= along * inverse_[j][l];
  }
  Lacking out{floor_, Vector(design_.x.rows())};
  // A step that gains next to nothing would only carry a separated fit further out.
  const Vector& from = step_.decrement() > 1e-3 ? fitted_ : point_.coefficients();
  for (int j = 0; j < size(); ++j) out.start[columns_[j]] = from[j] + way[j];

  const double full = cost(lacking);
  Vector step(size());
  double share = 1;
  for (int attempt = 0; attempt < 3; ++attempt) {
    for (int j = 0; j < size(); ++j) step[j] = newton_[j] + (share * way[j]);
    const double decrement = square(std::sqrt(step_.decrement()) + (share * std::sqrt(2 * full)));
    const double missing = shortfall(step, decrement, 0.02 * full);
    if (missing < kInfinity) {
      out.floor = std::max(floor_, estimate(2 * full) + (share * (2 - share) * full) - missing);
      break;
    }
    share *= 0.85 / std::max(worst_, 1.0);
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
  if (!(margin > 0 && step_.least_pivot() > kLeastPivot)) return false;
  const Vector& step = step_.step();
  if (shortfall(step, step_.decrement(), 0.99 * margin) < margin) return true;
  Indices columns;
  Vector start(design_.x.rows());
  for (const int place : step_.places()) {
    start[columns_[place]] = point_.coefficients()[place] + step[columns.size()];
    columns.push_back(columns_[place]);
  }
  return helper.approach(columns, start, loss) && helper.floor() > loss;
}

}  // namespace bayesleaps
