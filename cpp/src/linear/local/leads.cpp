#include "linear/local/leads.hpp"

#include "linear/branch_factor.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Past these, a look at all columns together would cost more than the sampling.
constexpr int kMostColumns = 2000;
constexpr double kMostProducts = 8e9;
// Leads only start climbs, so a false one costs time and no accuracy. A t of 3 lets in few noise
// columns, and the second of a pair needs only the usual 2.
constexpr double kLeastSquaredT = 9;
constexpr double kLeastSquaredTOfPartner = 4;
// Pairs less correlated than this are not tried as replacements, which spares most pairs that loop.
constexpr double kLeastSquaredCorrelation = 0.1;
// A smaller pivot is mostly rounding.
constexpr double kLeastPivot = 1e-13;

// The terms that the model with every column cannot do without.
Indices significant_terms(const LinearTarget& target, Monitor& monitor) {
  BranchFactor all(target, monitor);
  if (!all.compute(target.space.root())) return {};
  const double noise = all.rss_all() / (target.data.sample.freedom() - all.factor().size());
  const std::vector<double>& costs = all.costs();
  Indices terms = index_range(0, all.open_columns());
  erase_where(terms, [&](int j) { return !(costs[j] > kLeastSquaredT * noise); });
  std::stable_sort(terms.begin(), terms.end(), [&](int a, int b) { return costs[a] > costs[b]; });
  for (int& column : terms) column = all.term_of(column);
  return terms;
}

// Two columns' Gram entries, and their cross products with y.
struct Pair {
  double aa, ab, bb, ay, by;

  // What both take off the RSS, or 0 if rounding would decide that.
  [[nodiscard]] double gain() const {
    const double slope = ab / aa;
    const double pivot = bb - (slope * ab);
    if (!(aa > kLeastPivot && pivot > kLeastPivot)) return 0;
    return (square(by - (slope * ay)) / pivot) + (square(ay) / aa);
  }
  [[nodiscard]] double gain_of_one() const { return std::max(square(ay) / aa, square(by) / bb); }
};

// The model with the two columns that add the most to it. Then, for each of its terms, the model
// with the two that best replace it and are both needed to do so.
std::vector<Indices> best_pairs(const LinearTarget& target, const Indices& model,
                                Monitor& monitor) {
  const Regressors& regressors = target.regressors;
  const Indices open = without(target.space.root().open, model);
  const Indices term_of = regressors.owners(open);
  const int y = length(term_of);
  Block in;
  Block rest;
  Block gram;
  Triangle triangle;
  regressors.gather(regressors.columns_of(model), in);
  regressors.gather(joined(regressors.columns_of(open), {regressors.response()}), rest);
  const Block along = project_out(in, rest, triangle, monitor);
  fill_gram(rest, gram, monitor);
  // When column i leaves, the Gram matrix gains the outer product of row i of this.
  const int count = in.columns();
  const Block& inverse = triangle.inverse(count, &monitor);
  Block freed(count, y + 1);
  add_cross_product(freed, inverse, along, 1, &monitor);
  for (int i = 0; i < count; ++i) freed.matrix().row(i) /= inverse.matrix().col(i).norm();

  const double needed =
      kLeastSquaredTOfPartner * gram[y][y] / (target.data.sample.freedom() - count);
  const Eigen::VectorXd diagonal = gram.matrix().diagonal();
  std::vector<std::pair<double, Indices>> best(count + 1);
  for (int a = 0; a < y; ++a) {
    for (int b = 0; b < a; ++b) {
      const auto offer = [&](int exit, double gain) {
        const int columns = regressors.width(term_of[a]) + regressors.width(term_of[b]);
        if (columns <= target.space.most_columns()) best[exit] = {gain, {term_of[a], term_of[b]}};
      };
      const Pair added{diagonal[a], gram[a][b], diagonal[b], gram[y][a], gram[y][b]};
      if (const double gain = added.gain(); gain > best[count].first) offer(count, gain);
      // Beside a column that they can replace, two columns are strongly correlated.
      if (square(added.ab) < kLeastSquaredCorrelation * added.aa * added.bb) continue;
      for (int i = 0; i < count; ++i) {
        const double* f = freed[i];
        const Pair swapped{added.aa + (f[a] * f[a]), added.ab + (f[a] * f[b]),
                           added.bb + (f[b] * f[b]), added.ay + (f[a] * f[y]),
                           added.by + (f[b] * f[y])};
        const double gain = swapped.gain();
        if (gain > best[i].first && gain > swapped.gain_of_one() + needed) offer(i, gain);
      }
    }
    monitor.throw_if_cancelled();
  }
  const Indices leaving = regressors.owners(model);
  std::vector<Indices> leads{joined(best[count].second, model)};
  for (int i = 0; i < count; ++i) {
    if (best[i].first > 0) leads.push_back(joined(best[i].second, without(model, {leaving[i]})));
  }
  return leads;
}

}  // namespace

std::vector<Indices> find_leads(const LinearTarget& target, const Indices& best, Monitor& monitor) {
  const int columns = target.regressors.response();
  if (columns > kMostColumns || square(columns) * target.regressors.rows() > kMostProducts)
    return {};
  std::vector<Indices> leads = best_pairs(target, best, monitor);
  // The best model may be a poor imitation of the pair, which hides it.
  const Indices& certain = target.space.root().in;
  if (best != certain) leads.push_back(best_pairs(target, certain, monitor)[0]);
  if (columns < target.data.sample.freedom()) leads.push_back(significant_terms(target, monitor));
  return leads;
}

}  // namespace bayesleaps
