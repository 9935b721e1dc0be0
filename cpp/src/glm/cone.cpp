// Make the columns orthonormal, and let r be the shortest sum of the rows with factors of 1 or
// more. If a unit direction d lowers no row, r.d is at least the sum of the rows' rises, and so at
// least 1. If there is no such direction, r is 0 (Stiemke's lemma). And at the shortest, no row has
// a negative product with r, so r is itself such a direction. Lawson and Hanson's method for
// non-negative least squares finds it in a finite number of steps.

#include "glm/cone.hpp"

#include <Eigen/Jacobi>
#include <optional>

#include "data/triangle.hpp"

namespace bayesleaps {
namespace {

// A rise counts once it is this many times its rounding error.
constexpr double kLeastRise = 4;
// The method takes one to three steps for each dimension. The cap only ends a cycle of rounding.
constexpr int kMostStepsEach = 20;

// The QR factor of some rows that are in use, as columns, and their factors beyond 1.
class RowsInUse {
 public:
  explicit RowsInUse(const Eigen::VectorXd& sum)
      : sum_(sum),
        q_(Eigen::MatrixXd::Identity(sum.size(), sum.size())),
        r_(sum.size(), sum.size()) {}

  [[nodiscard]] Eigen::VectorXd shortest() const {
    const auto rest = q_.rightCols(q_.cols() - length(factors_));
    return rest * (rest.transpose() * sum_);
  }

  // Takes the row in, and lets go of any whose factor would have to fall below 1.
  void add(const Eigen::VectorXd& row) {
    const int size = length(factors_);
    r_.col(size) = q_.transpose() * row;
    factors_.push_back(0);
    for (auto i = q_.cols() - 1; i > size; --i) rotate_away(i, size);
    for (;;) {
      const Eigen::VectorXd best = best_factors();
      double share = 1;
      int blocking = -1;
      for (int j = 0; j < length(factors_); ++j) {
        if (best[j] >= 0 || factors_[j] >= share * (factors_[j] - best[j])) continue;
        share = factors_[j] / (factors_[j] - best[j]);
        blocking = j;
      }
      for (int j = 0; j < length(factors_); ++j)
        factors_[j] = std::max(0.0, factors_[j] + (share * (best[j] - factors_[j])));
      if (blocking < 0) return;
      remove(blocking);
    }
  }

 private:
  [[nodiscard]] Eigen::VectorXd best_factors() const {
    const int size = length(factors_);
    Eigen::VectorXd best = -(q_.leftCols(size).transpose() * sum_);
    for (int j = size - 1; j >= 0; --j) {
      best[j] /= r_(j, j);
      best.head(j) -= best[j] * r_.col(j).head(j);
    }
    return best;
  }

  void rotate_away(Eigen::Index row, int column) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeGivens(r_(row - 1, column), r_(row, column));
    r_.middleCols(column, length(factors_) - column)
        .applyOnTheLeft(row - 1, row, rotation.adjoint());
    q_.applyOnTheRight(row - 1, row, rotation);
  }

  void remove(int place) {
    factors_.erase(factors_.begin() + place);
    for (int j = place; j < length(factors_); ++j) r_.col(j) = r_.col(j + 1);
    for (int j = place; j < length(factors_); ++j) rotate_away(j + 1, j);
  }

  Eigen::VectorXd sum_;
  Eigen::MatrixXd q_;
  Eigen::MatrixXd r_;
  Vector factors_;
};

// Each row's rise along one direction that lowers none, over its rounding error.
std::optional<Eigen::VectorXd> find_rises(const RowMatrix& gains, const Vector& noise,
                                          Monitor* monitor) {
  const int count = length(noise);
  Block rows = Block::from(gains);
  Triangle triangle;
  triangle.factor(rows, monitor);
  Vector magnitudes = noise;
  for (double& magnitude : magnitudes) magnitude /= kDependenceTolerance;
  Indices kept = index_range(0, count);
  for (const auto& removed : triangle.remove_dependent(magnitudes, count, monitor))
    kept = without(std::move(kept), {removed.column});
  const int rank = length(kept);
  if (rank == 0) return std::nullopt;

  const RowMatrix independent = gains(Eigen::all, kept);
  const RowMatrix inverse = triangle.inverse(rank, monitor).matrix().topLeftCorner(rank, rank);
  RowsInUse used(inverse * Eigen::VectorXd(independent.colwise().sum()));
  for (int step = 0; step < kMostStepsEach * (rank + 1); ++step) {
    if (monitor != nullptr) monitor->throw_if_cancelled();
    const Eigen::VectorXd shortest = used.shortest();
    if (!(shortest.norm() > 0.5)) break;
    const Eigen::VectorXd direction = inverse.transpose() * shortest;
    double error = 0;
    for (int j = 0; j < rank; ++j) error += std::abs(direction[j]) * noise[kept[j]];
    const Eigen::VectorXd rises = independent * direction;
    Eigen::Index worst = 0;
    if (rises.minCoeff(&worst) >= -error) return rises / error;
    used.add(inverse * independent.row(worst).transpose());
  }
  return std::nullopt;
}

}  // namespace

// The rows that rise along one direction can be raised faster than any later one lowers them.
Indices rows_that_can_rise(const RowMatrix& gains, const Vector& noise, Monitor* monitor) {
  Indices rising;
  Indices left = index_range(0, static_cast<int>(gains.rows()));
  while (!left.empty()) {
    const auto rises = find_rises(gains(left, Eigen::all), noise, monitor);
    if (!rises || !(rises->maxCoeff() > kLeastRise)) break;
    Indices level;
    for (int i = 0; i < length(left); ++i)
      ((*rises)[i] > kLeastRise ? rising : level).push_back(left[i]);
    left = std::move(level);
  }
  return rising;
}

}  // namespace bayesleaps
