#include "linear/local/leads.hpp"

#include <array>
#include <map>
#include <mutex>

#include "data/neighbourhoods.hpp"
#include "linear/branch_factor.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Past these, a look at all columns together would cost more than the sampling.
constexpr int kMostColumns = 2000;
constexpr double kMostProducts = 8e9;
// Leads only start climbs, so a false one costs time and no accuracy. A t of 3 lets in few noise
// columns.
constexpr double kLeastSquaredT = 9;
// A smaller pivot is mostly rounding, in the Gram matrix or in a sketch.
constexpr double kLeastPivot = 1e-12;
// Neighbourhoods are fitted to what the best model leaves of y. That model may be a poor imitation
// of a set, which hides it, so they are also fitted to y itself. So many sets are kept for each.
constexpr std::array<int, 2> kMostSets{8, 2};
// As in project_wide.
constexpr int kColumnsAtOnce = 64;

// The terms that the model with every column cannot do without.
Indices significant_terms(const LinearTarget& target, const Indices& open, Monitor& monitor) {
  BranchFactor all(target, monitor);
  const Branch& root = target.space.root();
  if (!all.compute({root.in, open, root.most_columns})) return {};
  const double noise = all.rss_all() / (target.data.sample.freedom() - all.factor().size());
  const std::vector<double>& costs = all.costs();
  Indices terms = index_range(0, all.open_columns());
  erase_where(terms, [&](int j) { return !(costs[j] > kLeastSquaredT * noise); });
  std::stable_sort(terms.begin(), terms.end(), [&](int a, int b) { return costs[a] > costs[b]; });
  for (int& column : terms) column = all.term_of(column);
  return terms;
}

// Two rows: the columns' products with the model's residual and with y, each in units of its noise.
Block scaled_products(const LinearTarget& target, const Block* whole, const Indices& columns,
                      const Indices& model, Monitor& monitor) {
  const Regressors& regressors = target.regressors;
  const Indices held = regressors.columns_of(model);
  Block in;
  Block residual;
  regressors.gather(held, in);
  regressors.gather({regressors.response()}, residual);
  Block both(residual.rows(), 2);
  both.matrix().col(1) = residual.matrix();
  Triangle triangle;
  const Block along = project_out(in, residual, triangle, monitor);
  both.matrix().col(0) = residual.matrix();

  Block products(2, length(columns));
  if (whole != nullptr) {
    const Eigen::VectorXd slopes =
        triangle.matrix().triangularView<Eigen::Upper>().solve(along.matrix());
    products.matrix().row(1) = whole->matrix()(regressors.response(), columns);
    products.matrix().row(0) =
        products.matrix().row(1) - (slopes.transpose() * whole->matrix()(held, columns));
  } else {
    PerWorker<Block> blocks(monitor);
    const int batches = (length(columns) + kColumnsAtOnce - 1) / kColumnsAtOnce;
    parallel_for(monitor, batches, [&](int batch, int worker) {
      const int first = batch * kColumnsAtOnce;
      const int count = std::min(kColumnsAtOnce, length(columns) - first);
      regressors.gather({columns.begin() + first, columns.begin() + first + count}, blocks[worker]);
      Block part(2, count);
      add_cross_product(part, both, blocks[worker]);
      products.matrix().middleCols(first, count) = part.matrix();
    });
  }
  const double freedom = target.data.sample.freedom();
  products.matrix().row(0) *=
      std::sqrt((freedom - length(held)) / std::max(residual.matrix().squaredNorm(), kLeastRss));
  products.matrix().row(1) *= std::sqrt(freedom);
  return products;
}

// The regression of a response on some of a neighbourhood, by the sweep operator.
class LocalFit {
 public:
  LocalFit(const Neighbourhood& around, const double* products) : size_(length(around.members)) {
    matrix_.setZero();
    matrix_.topLeftCorner(size_, size_) = around.gram.topLeftCorner(size_, size_);
    for (int j = 0; j < size_; ++j) matrix_(kY, j) = matrix_(j, kY) = products[around.members[j]];
    for (int j = 0; j < size_; ++j) {
      if (matrix_(j, j) > kLeastPivot) sweep(j);
    }
  }

  // Drops the cheapest column for as long as its squared t is below the price.
  void prune(double price) {
    for (;;) {
      int cheapest = -1;
      double least = price;
      for (int j = 0; j < size_; ++j) {
        const double cost = is_in_[j] ? -square(matrix_(j, kY)) / matrix_(j, j) : kInfinity;
        if (cost < least) least = cost, cheapest = j;
      }
      if (cheapest < 0) return;
      sweep(cheapest);
    }
  }
  [[nodiscard]] double gain() const { return -matrix_(kY, kY); }
  [[nodiscard]] bool holds(int member) const { return is_in_[member]; }

 private:
  static constexpr int kY = Neighbourhood::kMostColumns;

  void sweep(int j) {
    const double pivot = matrix_(j, j);
    const Eigen::Matrix<double, kY + 1, 1> column = matrix_.col(j);
    matrix_.noalias() -= (column / pivot).lazyProduct(column.transpose());
    matrix_.col(j) = column / std::abs(pivot);
    matrix_.row(j) = column.transpose() / std::abs(pivot);
    matrix_(j, j) = -1 / pivot;
    is_in_[j] = !is_in_[j];
  }

  int size_;
  Eigen::Matrix<double, kY + 1, kY + 1> matrix_;
  std::array<bool, kY> is_in_{};
};

// The sets of two or more neighbours that fit best.
std::vector<Indices> hidden_sets(const LinearTarget& target, const Block* whole,
                                 const Indices& open, const Indices& best, Monitor& monitor) {
  const Indices columns = target.regressors.columns_of(open);
  const Indices owners = target.regressors.owners(open);
  if (length(columns) < 2) return {};
  const Block products = scaled_products(target, whole, columns, best, monitor);
  // What the usual priors charge for a column, roughly. Climbs apply the true price.
  const double price = std::log(target.data.sample.rows * length(columns));
  std::array<std::map<Indices, double>, kMostSets.size()> worth;
  std::mutex mutex;
  const auto fit_both = [&](const Neighbourhood& around, int /*worker*/) {
    for (int response = 0; response < length(worth); ++response) {
      LocalFit fit(around, products[response]);
      if (!(fit.gain() > 2 * price)) continue;
      fit.prune(price);
      Indices terms;
      for (int j = 0; j < length(around.members); ++j) {
        if (fit.holds(j)) terms.push_back(owners[around.members[j]]);
      }
      terms = sorted(terms);
      if (length(terms) < 2) continue;
      const std::scoped_lock lock(mutex);
      double& value = worth[response][terms];
      value = std::max(value, fit.gain() - (price * length(terms)));
    }
  };
  for_each_neighbourhood(target.regressors, whole, columns, monitor, fit_both);
  std::vector<Indices> sets;
  for (int response = 0; response < length(worth); ++response) {
    std::vector<std::pair<double, Indices>> ranked;
    for (const auto& [terms, value] : worth[response]) ranked.emplace_back(-value, terms);
    std::sort(ranked.begin(), ranked.end());
    for (int i = 0; i < std::min(length(ranked), kMostSets[response]); ++i)
      sets.push_back(ranked[i].second);
  }
  return sets;
}

}  // namespace

std::vector<Indices> find_leads(const LinearTarget& target, const Block* whole, const Indices& open,
                                const Indices& best, Monitor& monitor) {
  std::vector<Indices> leads = hidden_sets(target, whole, open, best, monitor);
  const int columns = target.regressors.response();
  if (columns < std::min<double>(kMostColumns, target.data.sample.freedom()) &&
      square(columns) * target.regressors.rows() < kMostProducts)
    leads.push_back(significant_terms(target, open, monitor));
  return leads;
}

}  // namespace bayesleaps
