#pragma once

#include <vector>

#include "bayesleaps/posterior.hpp"
#include "data/absorb/absorption.hpp"
#include "data/columns.hpp"
#include "data/projection.hpp"
#include "data/sample.hpp"
#include "data/term_graph.hpp"

namespace bayesleaps {

// Whether nothing but rounding is left of a column, given Projection's magnitude of it.
inline bool vanishes(double magnitude) { return !(magnitude * kDependenceTolerance < 1); }

// What a search needs of the columns and terms, whatever the family and the priors: which are
// constant, redundant or dependent, and their residuals on the forced ones. The response is the
// column that Rows carries along.
struct Reduction {
  Reduction() = default;
  Reduction(TermGraph terms, Projection projection, Monitor& monitor,
            const Absorption* absorption = nullptr);

  // These two undo add_data() of all the terms, given what a basis lacks.
  Reduction(TermGraph terms, const Basis& basis, double response_magnitude, std::int64_t rows,
            Monitor& monitor);
  void restore(const Posterior& data);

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
  // No more than so many are: the rows' degrees of freedom, or fewer where wide data repeats rows.
  double most_independent = 0;
  // Sets of one-column terms that differ only in units and in their forced parts. Each ascends.
  std::vector<Indices> copies;
  // No model's RSS ratio is below this.
  double least_rss = kLeastRss;

  [[nodiscard]] bool borrows_data() const { return !projection_.fingerprints.empty(); }
  // Of the data's columns.
  [[nodiscard]] const Scaling& scaling() const { return projection_.scaling; }
  [[nodiscard]] const Indices& forced_columns() const { return projection_.forced; }
  [[nodiscard]] const RowMatrix& forced_factor() const { return projection_.forced_factor; }
  [[nodiscard]] bool absorbs() const { return effects_ != nullptr; }
  // Of the forced columns and then the regressors: their weighted means, or 0 with no intercept.
  [[nodiscard]] std::vector<double> means() const;
  [[nodiscard]] std::vector<double> magnitudes_of(const Indices& columns) const;
  [[nodiscard]] Indices data_columns_of(const Indices& columns) const;
  // Smallest sets of these terms that no model holds whole, one for each dependent column.
  [[nodiscard]] std::vector<Indices> dependent_terms(const Indices& terms, Monitor& monitor) const;
  // Sets the part of the data that models of these ascending terms need, and the dependencies.
  void add_data(const Indices& terms, Posterior& posterior) const;

 private:
  [[nodiscard]] Basis basis(const Indices& terms) const;
  void lay_out_regressors();
  void note_absorption(const Absorption& absorption);
  void set_aside_redundant_columns(Monitor& monitor);
  void find_dependent_sets(Monitor& monitor);
  void find_duplicates(Monitor& monitor);

  Projection projection_;
  std::shared_ptr<const Absorption::Effects> effects_;
};

Sample sample_of(const Basis& basis);
// Where each optional term starts among the optional columns, and where the last one ends.
Indices term_starts(const Basis& basis);
// Term t of the result is the t-th optional term of the basis.
Regressors regressors_of(const Basis& basis);

}  // namespace bayesleaps
