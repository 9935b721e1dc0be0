#pragma once

#include <vector>

#include "data/columns.hpp"
#include "data/triangle.hpp"

namespace bayesleaps {

// A Gaussian prior on standardised slopes, as rows to stack under the data: a triangle a term.
class Ridge {
 public:
  Ridge() = default;
  // `strength` is EvidenceFormula::ridge().
  Ridge(const Regressors& regressors, double strength, double data_rows);

  static const Ridge& none();

  [[nodiscard]] bool active() const { return !start_.empty(); }
  [[nodiscard]] double diagonal(int column) const { return values_[start_[column + 1] - 1]; }
  // Writes the rows for a list of whole terms' columns, from `first_row` of `out` down.
  void stack(const Indices& columns, int count, Block& out, int first_row) const;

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
