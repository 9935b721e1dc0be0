#pragma once

// Upper bounds on the weight of a subtree's models of each size, from the diagonal bound.
//
// That bound gives each column a score, and a model's RSS is at least a constant less the sum S of
// its columns' scores. A log Bayes factor is convex in the RSS, so over the range of S it lies
// under a line. A model's weight is then at most a product with a factor for each column, and the
// sum over all models of t columns is an elementary symmetric polynomial.

#include <vector>

#include "kernels/tree.hpp"
#include "linear/enumeration/mass_bound.hpp"
#include "linear/target.hpp"

namespace bayesleaps {

// Each term must be one column. Matrices are packed, and slot i from 1 on is the regressor
// slots[i].
class ProductBound {
 public:
  ProductBound(const LinearTarget& target, EvidenceTable& table, const Indices& slots);

  struct Subtree : MassBound::Subtree {
    int open;
    int room;
    const double* gram;
  };

  // Chooses the diagonal for this subtree and all below it. Returns false if there is none.
  bool choose_diagonal(const Subtree& subtree, const double* inverse);
  // Finds the scores that make the bound lowest for models that add about `size` columns. They hold
  // until the next call with as many columns in, whatever leaves meanwhile.
  void aim_at(const Subtree& subtree, int size);
  // Entry t, from 1 to the room, bounds the models that add t columns.
  const Vector& by_size(const Subtree& subtree);
  // The slot with the most at stake.
  [[nodiscard]] int weightiest(const Subtree& subtree) const;

 private:
  // For the subtrees with one number of columns in.
  struct Scores {
    double penalty;
    Vector factors;     // By regressor.
    Vector priorities;  // By regressor.
    Vector of_size;     // What multiplies each polynomial.
  };

  kernels::ColumnScores unpack(const Subtree& subtree);
  void price(const Subtree& subtree, int size, double constant);

  const LinearTarget& target_;
  EvidenceTable& table_;
  const Indices& slots_;
  Indices term_of_;
  // By regressor. Any multipliers are valid, so all subtrees start from the last one's.
  Vector diagonal_;
  Vector multipliers_;
  std::vector<Scores> scores_;
  Block matrices_;
  Block vectors_;
  Buffer arena_;
  Vector bounds_;
};

}  // namespace bayesleaps
