#pragma once

#include <Eigen/Core>
#include <vector>

#include "data/subset_factor.hpp"

namespace bayesleaps {

// One model within a working set of terms, as the rows of the swept Gram matrix that belong to its
// columns and to y. A flip costs O(columns in the model * columns in the set), plus one product
// with the data the first time that a column enters. Terms and columns are numbered within the set.
class LightFactor {
 public:
  LightFactor(const Regressors& regressors, const Ridge& ridge, Monitor& monitor)
      : regressors_(regressors), ridge_(ridge), monitor_(monitor) {}

  // Reads the working set. A rebuild must follow.
  void select(const Indices& terms);
  // Starts afresh from a QR factor of these terms.
  void rebuild(const Indices& terms);
  void flip(int term);
  // Whether the term is so wide that a rebuild costs less than its flip.
  [[nodiscard]] bool is_quicker_rebuilt(int term) const;
  // Whether the flips since the last rebuild may have cost accuracy.
  [[nodiscard]] bool is_worn() const { return state_.wear > 1; }
  void save() { saved_ = state_; }
  void restore();

  [[nodiscard]] int width() const { return values_.stride(); }
  [[nodiscard]] int first_column(int term) const { return first_[term]; }
  [[nodiscard]] int regressor(int column) const { return regressor_[column]; }
  [[nodiscard]] int size() const { return length(state_.columns); }
  [[nodiscard]] double rss() const { return cross()[first_.back()]; }
  [[nodiscard]] double log_determinant() const { return state_.log_determinant; }
  // For a column that is out: its residual sum of squares, and the residual's product with y. For
  // one that is in: minus its entry of the inverse Gram matrix, and its coefficient.
  [[nodiscard]] const double* diagonal() const { return state_.diagonal.data(); }
  [[nodiscard]] const double* cross() const { return state_.rows.data(); }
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
    // The swept matrix's block of each term of several columns.
    std::vector<Eigen::MatrixXd> blocks;
    double log_determinant = 0;
    double highest_rss = 0;
    double wear = 0;
  };

  void flip_column(int column);
  // The change in the log determinant, given the size of the column's entry on the swept diagonal.
  [[nodiscard]] double log_cost_of_flip(int column, bool enters, double entry) const {
    return enters ? ridge_.log_cost_of_entry(regressor_[column], entry)
                  : ridge_.log_cost_of_exit(regressor_[column], entry);
  }
  void eliminate(int span);
  void point_at_rows();
  const double* gram_row(int column);

  const Regressors& regressors_;
  const Ridge& ridge_;
  Monitor& monitor_;
  Indices first_;
  Indices regressor_;
  Indices groups_;
  Indices block_of_term_;
  Block values_;
  std::vector<Buffer> gram_rows_;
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
