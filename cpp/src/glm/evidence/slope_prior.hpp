#pragma once

#include <unordered_map>

#include "glm/newton.hpp"

namespace bayesleaps {

// A normal prior of mean 0 on the optional columns' coefficients. The fixed ones are flat. A
// model's precision is its columns' part of one matrix, so the penalty is the same function in all
// models. Threads share it.
class SlopePrior {
 public:
  // The information at the null fit, with the fixed columns projected out, over g.
  static SlopePrior of_g(const NullFit& null, double g);
  // The slopes of each term's orthonormalised columns are independent, with this SD.
  static SlopePrior independent(const NullFit& null, double scale);

  // An upper triangle R whose R'R is the precision of the model's optional columns. It uses `fit`.
  [[nodiscard]] Block root(const Indices& columns, SteadyExpansion& fit) const;

  // 0 for independent terms,
  [[nodiscard]] double over_g() const { return over_g_; }
  // whose precision for two columns of one term is this, and otherwise 0.
  [[nodiscard]] double within_term(int column, int other) const;
  // Of a term's whole precision, given its first column.
  [[nodiscard]] double log_determinant(int column, int width) const;

 private:
  explicit SlopePrior(const NullFit& null) : null_(&null) {}

  [[nodiscard]] int first_of_term(int column) const;

  const NullFit* null_;
  double over_g_ = 0;
  double over_scale_ = 0;
  // The root and the precision of each term of several columns, by its first.
  std::unordered_map<int, std::pair<RowMatrix, Block>> wide_terms_;
};

}  // namespace bayesleaps
