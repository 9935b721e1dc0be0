#include "search/local/leads.hpp"

#include "search/branch_factor.hpp"

namespace bayesleaps {
namespace {

// Past these, a look at all columns together would cost more than the sampling.
constexpr int kMostColumns = 2000;
constexpr double kMostProducts = 8e9;
constexpr double kLeastSquaredT = 9;
// A smaller pivot is mostly rounding.
constexpr double kLeastPivot = 1e-13;

// The terms that the model with every column cannot do without.
Indices significant_terms(const LinearTarget& target, Monitor& monitor) {
  BranchFactor all(target);
  if (!all.compute(target.space.root(), monitor)) return {};
  const double noise = all.rss_all() / (target.data.sample.freedom() - all.factor().size());
  const std::vector<double>& costs = all.costs();
  Indices terms = index_range(0, all.open_columns());
  erase_where(terms, [&](int j) { return !(costs[j] > kLeastSquaredT * noise); });
  std::stable_sort(terms.begin(), terms.end(), [&](int a, int b) { return costs[a] > costs[b]; });
  for (int& column : terms) column = all.term_of(column);
  return terms;
}

// The terms of the two columns that add the most to a model.
Indices best_pair(const LinearTarget& target, const Indices& model, Monitor& monitor) {
  const Regressors& regressors = target.regressors;
  const Indices open = without(target.space.root().open, model);
  Indices term_of;
  for (const int term : open) term_of.insert(term_of.end(), regressors.width(term), term);
  Block in;
  Block rest;
  Block gram;
  Triangle triangle;
  regressors.gather(regressors.columns_of(model), in);
  regressors.gather(joined(regressors.columns_of(open), {regressors.response()}), rest);
  project_out(in, rest, triangle);
  fill_gram(rest, gram, monitor);
  const double* cross = gram[length(term_of)];
  const Eigen::VectorXd diagonal = gram.matrix().diagonal();
  Indices pair;
  double best = 0;
  for (int a = 0; a < length(term_of); ++a) {
    for (int b = 0; b < a && diagonal[a] > kLeastPivot; ++b) {
      const double slope = gram[a][b] / diagonal[a];
      const double pivot = diagonal[b] - (slope * gram[a][b]);
      if (pivot < kLeastPivot) continue;
      const double gain =
          (square(cross[b] - (slope * cross[a])) / pivot) + (square(cross[a]) / diagonal[a]);
      const int columns = regressors.width(term_of[a]) + regressors.width(term_of[b]);
      if (gain <= best || columns > target.space.most_columns()) continue;
      best = gain;
      pair = {term_of[a], term_of[b]};
    }
  }
  return pair;
}

}  // namespace

std::vector<Indices> find_leads(const LinearTarget& target, const Indices& best, Monitor& monitor) {
  const int columns = target.regressors.response();
  if (columns > kMostColumns || square(columns) * target.regressors.rows() > kMostProducts)
    return {};
  std::vector<Indices> leads{joined(best_pair(target, best, monitor), best)};
  // The best model may be a poor imitation of the pair, which hides it.
  const Indices& certain = target.space.root().in;
  if (best != certain) leads.push_back(best_pair(target, certain, monitor));
  if (columns < target.data.sample.freedom()) leads.push_back(significant_terms(target, monitor));
  return leads;
}

}  // namespace bayesleaps
