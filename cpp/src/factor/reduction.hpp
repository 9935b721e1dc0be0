#pragma once

#include <vector>

#include "bayesleaps/posterior.hpp"
#include "evidence/evidence.hpp"
#include "factor/columns.hpp"
#include "factor/projection.hpp"
#include "factor/term_graph.hpp"

namespace bayesleaps {

// Everything that a search needs of a linear regression, whatever the priors.
struct Reduction {
  Reduction() = default;
  Reduction(TermGraph terms, Projection projection, Monitor& monitor, bool has_response);

  TermGraph graph;
  Regressors regressors;
  Sample sample{};
  // For each regressor, the response last.
  std::vector<double> magnitudes;
  Dependencies dependencies;
  // Whether all the regressors together are known to be independent.
  bool independent = false;
  // Failing that, any so many of them are.
  int independent_columns = 1;
  // No model's RSS ratio is below this.
  double least_rss = kLeastRss;

  [[nodiscard]] bool borrows_data() const { return !projection_.square; }
  // Of the data's columns.
  [[nodiscard]] const Rows::Frame& frame() const { return projection_.frame; }
  [[nodiscard]] const Indices& forced_columns() const { return projection_.forced; }
  [[nodiscard]] std::vector<double> magnitudes_of(const Indices& columns) const;
  [[nodiscard]] Indices data_columns_of(const Indices& columns) const;
  // The part of the data that models of these terms need.
  [[nodiscard]] Basis basis(const Indices& terms) const;

 private:
  void lay_out_regressors();
  void set_aside_redundant_columns(Monitor& monitor);
  void find_dependent_sets(Monitor& monitor);
  void find_duplicates(Monitor& monitor);

  Projection projection_;
};

// Of the columns alone. Its response is all zero.
std::shared_ptr<const Reduction> reduce_columns(const MatrixView& x, const double* weights,
                                                const Terms& terms, Monitor& monitor);

Sample sample_of(const Basis& basis);
// Term t of the result is the t-th optional term of the basis.
Regressors regressors_of(const Basis& basis);

}  // namespace bayesleaps
