#pragma once

#include <optional>
#include <vector>

#include "linear/target.hpp"

namespace bayesleaps {

// A branch seen through a fresh QR factor. Its bounds hold at any conditioning, so the exact
// searches split branches here until the Gram matrices that the kernels use are accurate enough.
class BranchFactor {
 public:
  // Its bounds also hold for columns that lie within `distance` of the branch's.
  BranchFactor(const LinearTarget& target, Monitor& monitor, double distance = 0)
      : target_(target),
        distance_(distance),
        monitor_(monitor),
        scorer_(target, monitor),
        factor_(target.regressors, target.ridge) {}

  // Returns false if the columns that are in are dependent, so that the branch holds no model.
  bool compute(const Branch& branch);

  // The open columns' Gram matrix and its inverse, with the columns that are in projected out.
  struct Matrices {
    Block gram;
    Block inverse;
    Block cross;
    Block coefficients;
  };
  void fill(Matrices& out);

  [[nodiscard]] int in_columns() const { return in_columns_; }
  [[nodiscard]] int open_columns() const { return length(costs_); }
  [[nodiscard]] SubsetFactor& factor() { return factor_; }
  [[nodiscard]] double rss_in() const { return rss_in_; }
  [[nodiscard]] double rss_all() const { return factor_.rss(); }
  // For each open column: the rise in rss_all when it leaves, and its diagonal entry of the
  // inverse.
  [[nodiscard]] const std::vector<double>& costs() const { return costs_; }
  [[nodiscard]] const std::vector<double>& variances() const { return variances_; }
  [[nodiscard]] bool has_dependent_column() const { return dependent_.has_value(); }

  // The most RSS that this factor can give a model whose final score has at most `rss`.
  [[nodiscard]] double widened(double rss) const;
  // How far a relative error of 1 in the Gram matrix's entries can move an RSS.
  [[nodiscard]] double gram_sensitivity() const { return square(1 + root_inflations_) * rss_in_; }
  // Whether the matrices are so well conditioned that splitting cannot make them better.
  [[nodiscard]] bool is_benign() const;
  // An open term that is all but made of the others, and so by itself widens every limit.
  [[nodiscard]] std::optional<int> frail_term() const;
  // Whether so many open columns have small pivots that splitting would be slow.
  [[nodiscard]] bool has_many_weak_columns();
  // The open term whose two halves are the best conditioned, or failing that the dearest.
  [[nodiscard]] int term_to_split() const;
  [[nodiscard]] int term_of(int open_column) const { return term_of_[open_column]; }

 private:
  const LinearTarget& target_;
  double distance_;
  Monitor& monitor_;
  LinearScorer scorer_;
  SubsetFactor factor_;
  int in_columns_ = 0;
  double rss_in_ = 0;
  std::optional<int> dependent_;
  Indices term_of_;
  std::vector<double> coefficients_;
  std::vector<double> variances_;
  std::vector<double> costs_;
  std::vector<double> inflations_;
  double root_inflations_ = 0;
  double absolute_slack_ = 0;
  double relative_slack_ = 0;
  double stretch_ = 1;
  double widest_ = 0;
};

// left' left, in bands so that a long product can be cancelled. It takes a third of the time if
// `left` is said to be lower triangular.
void fill_gram(const Block& left, Block& out, Monitor& monitor, bool lower = false);
void fill_gram_on_threads(const Block& left, Block& out, Monitor& monitor);

// Overwrites `columns` with their residuals on `basis`, and returns their coefficients on it. The
// basis's own R is left in `triangle`.
Block project_out(const Block& basis, Block& columns, Triangle& triangle, Monitor& monitor);

}  // namespace bayesleaps
