#include "glm/evidence/laplace_bound.hpp"

#include <Eigen/Eigenvalues>
#include <utility>

#include "data/rows.hpp"
#include "data/triangle.hpp"

namespace bayesleaps {
namespace {

// As for the tree's own bounds: past this, one fit costs as much as thousands of small models.
constexpr int kMostColumns = 500;
// In log evidence: far above the error of the mode, and of a log determinant with the least pivot.
constexpr double kSlack = 1e-4;
// As a share of the largest eigenvalue.
constexpr double kEigenvalueError = 1e-9;
// Multiples of the largest variance. A low rate suits models that fit far worse than the full one.
constexpr double kRates[] = {1.001, 1.4, 2.5, 5};
// Without some rows the Hessian is only smaller, and those of the largest variances set the rate.
// So further bounds leave out the rows above each of these in turn.
constexpr double kVarianceCaps[] = {1.2, 0.6, 0.3, 0.15};

double psi(double u) { return u > 0 ? 1 + ((1 - u) * std::log1p(-u) / u) : 0; }

// In two steps, since Eigen's single call also compiles all that eigenvectors need.
Eigen::VectorXd eigenvalues_of(const Eigen::MatrixXd& semidefinite) {
  const double unit = power_of_two_near(semidefinite.diagonal().maxCoeff());
  const Eigen::Tridiagonalization<Eigen::MatrixXd> bands(semidefinite / unit);
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(bands.diagonal(), bands.subDiagonal(), Eigen::EigenvaluesOnly);
  return unit * solver.eigenvalues();
}

class Bounder {
 public:
  Bounder(const NullFit& null, SteadyExpansion& full, double least)
      : null_(null), full_(full), least_(least), fixed_(length(null.kept)) {}

  // A bound that charges nothing for a column, from the fixed ones' part of the determinant alone.
  void add_for_fixed(std::vector<LaplaceBound>& bounds) const {
    add(full_.variances_of_eta(fixed_), {0}, bounds);
  }

  void add_for_all(const Vector& variances, const Block& prior_root,
                   std::vector<LaplaceBound>& bounds) const {
    const int count = prior_root.rows();
    const Block ratio = Block::from(prior_root.matrix().lazyProduct(
        RowMatrix(full_.root().bottomRightCorner(count, count).transpose())));
    Block squared(count, count);
    add_cross_product(squared, ratio, ratio);
    // Of the posterior covariance over the prior's, ascending.
    const Eigen::VectorXd shares = eigenvalues_of(squared.matrix());
    Vector prices{0};
    for (int j = count - 1; j >= 0; --j) {
      const double share = std::min(1.0, shares[j] + (kEigenvalueError * shares[count - 1]));
      prices.push_back(prices.back() - (std::log(share) / 2));
    }
    add(variances, prices, bounds);
  }

 private:
  // `prices` has an entry for each number of optional columns whose leverage counts.
  void add(const Vector& variances, const Vector& prices, std::vector<LaplaceBound>& bounds) const {
    const double* curvature = full_.point.likelihood().curvature();
    // The largest variances first, each with the most leverage that it can have.
    std::vector<std::pair<double, double>> rows;
    for (int i = 0; i < length(variances); ++i) {
      if (curvature[i] > 0) rows.emplace_back(variances[i], curvature[i] * variances[i]);
    }
    std::sort(rows.rbegin(), rows.rend());
    if (rows.empty()) return;
    const bool in_pairs = !null_.design.response->margins.partner.empty();
    if (in_pairs) rows = {{4 * rows[0].first, kInfinity}};
    const double base = null_.loss - least_ + kSlack +
                        ((null_.log_determinant - full_.log_determinant(fixed_)) / 2);
    for (const double multiple : kRates) {
      const double rate = multiple * rows[0].first;
      if (!(rate < 2 && std::isfinite(base + prices.back()))) return;
      LaplaceBound bound{least_, 1 - (rate / 2), {}};
      auto row = rows.begin();
      double used = 0;
      double lost = 0;
      for (int k = 0; k < length(prices); ++k) {
        const double leverage = (in_pairs ? 2.0 : 1.0) * (fixed_ + k);
        for (; row != rows.end() && used + row->second < leverage; ++row) {
          used += row->second;
          lost += row->second * psi(row->first / rate);
        }
        const double rest = row == rows.end() ? 0 : (leverage - used) * psi(row->first / rate);
        bound.top.push_back(base + ((lost + rest) / 2) - prices[k]);
      }
      bounds.push_back(std::move(bound));
    }
  }

  const NullFit& null_;
  SteadyExpansion& full_;
  double least_;
  int fixed_;
};

class LaplaceCeiling final : public Ceiling {
 public:
  LaplaceCeiling(std::vector<LaplaceBound> bounds, int most_columns) : bounds_(std::move(bounds)) {
    for (LaplaceBound& bound : bounds_) {
      Vector& top = bound.top;
      top.resize(std::min(length(top), most_columns + 1));
      for (int k = length(top) - 1; k > 0; --k) top[k - 1] = std::max(top[k - 1], top[k]);
    }
  }

  // The least loss is no more than the penalised one.
  double most_misfit(int columns, double needed) override {
    double most = needed < kInfinity ? kInfinity : -kInfinity;
    for (const LaplaceBound& bound : bounds_) {
      const double room = bound.top[std::min(columns, length(bound.top) - 1)] - needed;
      if (room < 0) return -kInfinity;
      most = std::min(most, bound.least + (room / bound.slope));
    }
    return most;
  }

 private:
  std::vector<LaplaceBound> bounds_;
};

}  // namespace

std::vector<LaplaceBound> laplace_bounds(const NullFit& null, const SlopePrior& prior,
                                         Monitor& monitor) {
  const GlmDesign& design = null.design;
  std::vector<LaplaceBound> bounds;
  if (!design.response->is_steady) return bounds;
  if (null.kept.empty()) bounds.push_back({0, 1, {null.loss + kSlack}});
  if (design.columns() > kMostColumns || design.first.front() == design.first.back()) return bounds;
  Indices columns = design.columns_of(index_range(0, length(design.first) - 1));
  if (prior.over_g() > 0) {
    // The g-prior's penalty depends only on eta, so any basis of the columns stands for them all.
    Separation basis(design, &monitor);
    basis.reset(columns);
    Vector unused(design.columns());
    basis.drop_dependent_columns(unused);
    columns = joined(design.fixed, without(basis.columns(), design.fixed));
  }
  Newton newton(null, &monitor);
  SteadyExpansion& full = newton.fit();
  const Block root = prior.root(columns, full);
  const Bounder bounder(null, full, newton.find_mode(columns, root, {}, false));
  // The brace is no part of the Hessian that is bounded.
  if (full.point.is_braced()) {
    full.point.brace(0);
    full.factor();
  }
  if (full.is_weak()) return bounds;
  if (!null.kept.empty()) bounder.add_for_fixed(bounds);
  Vector variances = full.variances_of_eta(full.point.size());
  bounder.add_for_all(variances, root, bounds);
  if (!design.response->margins.partner.empty()) return bounds;
  Indices left_out = null.released;
  for (const double cap : kVarianceCaps) {
    const std::size_t before = left_out.size();
    for (int i = 0; i < design.rows(); ++i) {
      if (variances[i] > cap && full.point.likelihood().weights()[i] > 0) left_out.push_back(i);
    }
    if (left_out.size() == before) continue;
    full.point.release(left_out);
    full.factor();
    if (full.is_weak()) break;
    variances = full.variances_of_eta(full.point.size());
    bounder.add_for_all(variances, root, bounds);
  }
  return bounds;
}

std::unique_ptr<Ceiling> make_laplace_ceiling(std::vector<LaplaceBound> bounds, int most_columns) {
  return std::make_unique<LaplaceCeiling>(std::move(bounds), most_columns);
}

}  // namespace bayesleaps
