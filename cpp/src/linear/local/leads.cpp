#include "linear/local/leads.hpp"

#include "linear/branch_factor.hpp"
#include "search/local/hidden_sets.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Past these, a look at all columns together would cost more than the sampling.
constexpr int kMostLeadColumns = 2000;
constexpr double kMostProducts = 8e9;
// Leads only start climbs, so a false one costs time and no accuracy. A t of 3 lets in few noise
// columns.
constexpr double kLeastSquaredT = 9;
// As in project_wide.
constexpr int kLeadsAtOnce = 64;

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
    const int batches = (length(columns) + kLeadsAtOnce - 1) / kLeadsAtOnce;
    parallel_for(monitor, batches, [&](int batch, int worker) {
      const int first = batch * kLeadsAtOnce;
      const int count = std::min(kLeadsAtOnce, length(columns) - first);
      const Indices own =
          picked(regressors.position, {columns.begin() + first, columns.begin() + first + count});
      products.matrix().middleCols(first, count) =
          regressors.source->along(both, own, blocks[worker]).matrix();
    });
  }
  const double freedom = target.data.sample.freedom();
  products.matrix().row(0) *=
      std::sqrt((freedom - length(held)) / std::max(residual.matrix().squaredNorm(), kLeastRss));
  products.matrix().row(1) *= std::sqrt(freedom);
  return products;
}

}  // namespace

std::vector<Indices> find_leads(const LinearTarget& target, const Block* whole, const Indices& open,
                                const Indices& best, Monitor& monitor) {
  const Block products =
      scaled_products(target, whole, target.regressors.columns_of(open), best, monitor);
  std::vector<Indices> leads = hidden_sets(target.data, whole, open, products, monitor);
  const int columns = target.regressors.response();
  if (columns < std::min<double>(kMostLeadColumns, target.data.sample.freedom()) &&
      square(columns) * target.regressors.rows() < kMostProducts)
    leads.push_back(significant_terms(target, open, monitor));
  return leads;
}

}  // namespace bayesleaps
