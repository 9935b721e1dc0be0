// Limited-memory BFGS, with the loss's own Hessian as the first guess at the curvature. The penalty
// can double that or cancel it, so steps by that guess alone bounce or crawl. Every step descends.

#include "glm/firth.hpp"

#include <deque>

#include "glm/newton.hpp"

namespace bayesleaps {
namespace {

using Eigen::VectorXd;

// Only a guard against a cycle of rounding errors.
constexpr int kMostFirthSteps = 2000;
// The usual choice for this method.
constexpr std::size_t kRememberedSteps = 10;
// The squared distance left, in standard errors.
constexpr double kFirthTolerance = 1e-19;
// Once the gain is lost in rounding, so many steps may fail to come closer.
constexpr int kFirthPatience = 8;
// A step must gain this share of what its slope promises: the usual Armijo rule.
constexpr double kLeastGain = 1e-4;
constexpr int kMostFirthHalvings = 40;
// With a smaller pivot the penalty is mostly rounding, and may hide that a step went too far.
constexpr double kLeastFirthPivot = 1e-12;

class Firth {
 public:
  explicit Firth(SteadyExpansion& fit)
      : fit_(fit), point_(fit.point), places_(index_range(0, fit.point.size())) {}

  void run() {
    fit_.factor();
    double closest = kInfinity;
    for (int iteration = 0, idle = 0; iteration < kMostFirthSteps; ++iteration) {
      if (fit_.steady()) {
        history_.clear();
        last_step_.resize(0);
      }
      differentiate();
      const double distance = inverse_.matrix().lazyProduct(gradient_).squaredNorm();
      idle = distance < closest || distance > rounding() ? 0 : idle + 1;
      closest = std::min(closest, distance);
      if (distance < kFirthTolerance || idle > kFirthPatience) return;
      if (descend(direction(), iteration)) continue;
      if (history_.empty()) return;
      history_.clear();
    }
  }

 private:
  struct Change {
    VectorXd step;
    VectorXd gradient;
  };

  [[nodiscard]] double value() const {
    return point_.loss() - (fit_.step.log_determinant(point_.size()) / 2);
  }
  [[nodiscard]] double rounding() const {
    return point_.rounding() + (100 * kEpsilon * point_.size() / fit_.step.least_pivot());
  }

  void differentiate() {
    const int size = point_.size();
    fit_.step.invert(inverse_);
    Buffer skew = zeros(point_.columns().rows);
    for (int j = 0; j < size; ++j) {
      point_.aim(index_range(0, j + 1), Vector(inverse_[j], inverse_[j] + j + 1));
      point_.likelihood().add_skew(point_.change(), skew.data());
    }
    VectorXd gradient(size);
    kernels::table().glm->dots(point_.columns(), skew.data(), gradient.data());
    gradient = Eigen::Map<const VectorXd>(point_.gradient().data(), size) - (gradient / 2);
    if (last_step_.size() > 0 && last_step_.dot(gradient - gradient_) > 0) {
      history_.push_back({last_step_, gradient - gradient_});
      if (history_.size() > kRememberedSteps) history_.pop_front();
    } else {
      history_.clear();
    }
    gradient_ = std::move(gradient);
  }

  [[nodiscard]] VectorXd direction() const {
    VectorXd way = -gradient_;
    Vector shares(history_.size());
    for (int i = length(history_) - 1; i >= 0; --i) {
      const auto& [step, gradient] = history_[i];
      shares[i] = step.dot(way) / step.dot(gradient);
      way -= shares[i] * gradient;
    }
    const VectorXd reduced = inverse_.matrix().lazyProduct(way);
    way = inverse_.matrix().transpose().lazyProduct(reduced);
    for (int i = 0; i < length(history_); ++i) {
      const auto& [step, gradient] = history_[i];
      way += (shares[i] - (gradient.dot(way) / step.dot(gradient))) * step;
    }
    return way;
  }

  // Returns false, back at the start, if no share of the step will do.
  bool descend(const VectorXd& way, int iteration) {
    const Vector step(way.begin(), way.end());
    const double limit = value() + rounding();
    double share = first_share(iteration / 2, point_.aim(places_, step));
    const double least_pivot = std::min(kLeastFirthPivot, fit_.step.least_pivot());
    double taken = 0;
    for (int halvings = 0; halvings <= kMostFirthHalvings; ++halvings, share /= 2) {
      if (halvings == kMostFirthHalvings) share = 0;
      point_.move_by(step, share - std::exchange(taken, share));
      fit_.factor();
      if (fit_.step.least_pivot() >= least_pivot &&
          value() <= limit + (kLeastGain * share * way.dot(gradient_)))
        break;
    }
    last_step_ = taken * way;
    return taken > 0;
  }

  SteadyExpansion& fit_;
  Expansion& point_;
  Indices places_;
  Block inverse_;
  VectorXd gradient_;
  VectorXd last_step_;
  std::deque<Change> history_;
};

}  // namespace

void fit_firth(SteadyExpansion& fit) { Firth(fit).run(); }

}  // namespace bayesleaps
