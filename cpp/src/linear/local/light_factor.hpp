#pragma once

#include <Eigen/Core>
#include <vector>

#include "linear/local/gram_rows.hpp"

namespace bayesleaps {

// One model within a working set of terms, as the rows of the swept Gram matrix that belong to its
// columns and to y. A flip costs O(columns in the model * columns in the set). Terms and columns
// are numbered within the set.
class LightFactor {
 public:
  // It is worn once the RSS may have a relative error of `tolerance`.
  LightFactor(const Regressors& regressors, const Ridge& ridge, const WholeGram& whole,
              double tolerance, Monitor& monitor)
      : regressors_(regressors),
        ridge_(ridge),
        monitor_(monitor),
        tolerance_(tolerance),
        gram_(regressors, ridge, whole, monitor) {}

  // A rebuild must follow.
  void select(const Indices& terms, bool for_many_models);
  // From the next rebuild on, these terms will not flip, and their own entries mean nothing.
  void freeze(const Indices& terms) { frozen_terms_ = sorted(terms); }
  // Starts afresh from these terms: by the Gram matrix if that is accurate, or else by
  // QR.
  void rebuild(const Indices& terms);
  void flip(int term);
  // Whether the term is so wide that a rebuild costs less than its flip.
  [[nodiscard]] bool is_quicker_rebuilt(int term) const;
  // Whether the flips since the last rebuild may have cost accuracy.
  [[nodiscard]] bool is_worn() const { return state_.wear > 1; }
  void save() { saved_ = state_; }
  void restore();

  [[nodiscard]] int width() const { return padded(length(regressor_)); }
  [[nodiscard]] int first_column(int term) const { return first_[term]; }
  [[nodiscard]] int regressor(int column) const { return regressor_[column]; }
  [[nodiscard]] int size() const { return length(state_.columns) + state_.frozen; }
  [[nodiscard]] double rss() const { return cross()[first_.back()]; }
  [[nodiscard]] double log_determinant() const { return state_.log_determinant; }
  // For a column that is out: its residual sum of squares, and the residual's product with y. For
  // one that is in: minus its entry of the inverse Gram matrix, and its coefficient.
  [[nodiscard]] const double* diagonal() const { return state_.diagonal.data(); }
  [[nodiscard]] const double* cross() const { return state_.rows.data(); }
  // Of the swept matrix, for a column that is in.
  [[nodiscard]] const double* row_of(int column) const {
    return row_pointers_[rank_of(column) + 1];
  }
  [[nodiscard]] const double* is_in() const { return state_.is_in.data(); }

  // What flipping a term would change. The least pivot is not positive if rounding has spoilt it.
  struct Change {
    double rss = 0;
    double least_pivot = kInfinity;
    // Kept apart from `rss`: stored as one vector, the RSS would wait for this logarithm.
    double log_determinant = 0;
  };
  Change change(int term);

 private:
  struct State {
    // Row 0 is y's. The column columns[l] has the row slots[l]; later slots are spare.
    Buffer rows;
    Indices columns;
    Indices slots;
    Buffer diagonal;
    Buffer is_in;
    // How many more columns are in, but have been projected out of the Gram rows instead.
    int frozen = 0;
    // The swept matrix's block of each term of several columns.
    std::vector<Eigen::MatrixXd> blocks;
    double log_determinant = 0;
    double highest_rss = 0;
    double wear = 0;
  };

  bool rebuild_by_gram(const Indices& terms);
  void rebuild_by_qr(const Indices& terms);
  [[nodiscard]] int rank_of(int column) const;
  void project_out_present_columns();
  const double* gram_row(int column);
  void flip_column(int column);
  // The change in the log determinant, given the size of the column's entry on the swept diagonal.
  [[nodiscard]] double log_cost_of_flip(int column, bool enters, double entry) const {
    return enters ? ridge_.log_cost_of_entry(regressor_[column], entry)
                  : ridge_.log_cost_of_exit(regressor_[column], entry);
  }
  void eliminate(int span);
  void point_at_rows();

  const Regressors& regressors_;
  const Ridge& ridge_;
  Monitor& monitor_;
  double tolerance_;
  GramRows gram_;
  Indices first_;
  Indices regressor_;
  Indices groups_;
  Indices block_of_term_;
  Indices frozen_terms_;
  // The state with the frozen columns alone, and the Gram rows in it, each made on first use.
  State base_;
  std::vector<const double*> base_rows_;
  std::vector<Buffer> projected_rows_;
  State state_;
  State saved_;
  // y's row, then those of the columns, then the spare ones.
  std::vector<double*> row_pointers_;
  std::vector<double> scratch_;
  Block residuals_;
  Block eliminated_;
  Block multipliers_;
};

}  // namespace bayesleaps
