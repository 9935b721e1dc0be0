#pragma once

#include <vector>

#include "data/columns.hpp"
#include "data/triangle.hpp"

namespace bayesleaps {

// A Gaussian prior on standardised slopes, as rows to stack under the data: a triangle a term.
// With no prior it has no rows and costs nothing, so its users need not ask which they hold.
class Ridge {
 public:
  Ridge() = default;
  // `strength` is EvidenceFormula::ridge().
  Ridge(const Regressors& regressors, double strength, double data_rows);

  static const Ridge& none();

  [[nodiscard]] bool active() const { return !start_.empty(); }
  // How many rows it stacks under so many columns.
  [[nodiscard]] int rows(int columns) const { return active() ? columns : 0; }
  // Writes the rows for a list of whole terms' columns, from `first_row` of `out` down.
  void stack(const Indices& columns, int count, Block& out, int first_row) const;

  // The product of those rows' parts in two columns of one term.
  [[nodiscard]] double product(int column, int other) const;

  // A model pays for its slopes with log det(I + Z'Z / strength^2). That is the sum over its
  // columns of the log of this ratio squared, given each one's diagonal entry in the model's
  // factor.
  [[nodiscard]] double stretch(int column, double entry) const {
    return active() ? entry / diagonal(column) : 1;
  }
  // What that log determinant gains when a column enters with this pivot,
  [[nodiscard]] double log_cost_of_entry(int column, double pivot) const {
    return active() ? std::log(pivot / square(diagonal(column))) : 0;
  }
  // and when it leaves with this diagonal entry of the inverse Gram matrix.
  [[nodiscard]] double log_cost_of_exit(int column, double variance) const {
    return active() ? std::log(variance * square(diagonal(column))) : 0;
  }
  // The column's entry on the diagonal of its term's triangle.
  [[nodiscard]] double diagonal(int column) const {
    assert(column + 1 < length(start_));
    return values_[start_[column + 1] - 1];
  }

 private:
  std::vector<std::size_t> start_;
  std::vector<double> values_;
};

// The fresh QR factor of some terms' columns and the response. One thread reuses one.
class SubsetFactor {
 public:
  explicit SubsetFactor(const Regressors& regressors, const Ridge& ridge = Ridge::none())
      : regressors_(&regressors), ridge_(&ridge) {}

  void compute(const Indices& terms, Monitor* monitor = nullptr);
  // The factor of the data alone, for the terms just computed: this one, or else `spare`, which has
  // no ridge.
  SubsetFactor& without_ridge(const Indices& terms, SubsetFactor& spare,
                              Monitor* monitor = nullptr);

  // The response comes last in both.
  [[nodiscard]] const Indices& columns() const { return columns_; }
  Triangle& triangle() { return triangle_; }
  [[nodiscard]] int size() const { return length(columns_) - 1; }
  [[nodiscard]] double rss() const { return square(triangle_[size()][size()]); }
  // log det(I + Z'Z / strength^2) over the leading columns: 0 with no ridge.
  [[nodiscard]] double log_determinant(int end) const;

 private:
  const Regressors* regressors_;
  const Ridge* ridge_;
  Indices columns_;
  Block rows_;
  Triangle triangle_;
};

}  // namespace bayesleaps
