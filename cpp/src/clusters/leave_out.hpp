#pragma once

// In coordinates where the information of all the rows is the identity, a cluster with the
// information H and the score s moves the estimates by (I - H)^-1 s when it is left out. That is
// exact in a linear model, and one Newton step in any other.

#include "data/triangle.hpp"

namespace bayesleaps {

// Takes one cluster after another. One thread uses one.
class LeaveOut {
 public:
  // Where the rest of the rows have less than `least_share` of the information, they have none.
  LeaveOut(int size, double least_share);

  // Adds left right' to H, which must end up symmetric.
  void add(const double* left, const double* right);
  // Adds row row' to H, and the row times its residual to s. One object takes one kind or the
  // other.
  void add(const double* row, double residual);
  // In place of any rows, H itself. It may be indefinite.
  void set_information(const RowMatrix& information);
  [[nodiscard]] auto score() { return Eigen::RowVectorXd::Map(vectors_[kScore], size_); }
  // Returns the move, and starts the next cluster. There is none along lost().
  Eigen::Map<const Eigen::RowVectorXd> finish();
  // Of the last cluster: orthonormal rows, in whose directions it has all the information.
  [[nodiscard]] const RowMatrix& lost() const { return lost_; }

 private:
  enum Row : std::uint8_t { kScore, kMove, kTerm, kProducts, kResiduals, kRows };

  // Takes the waiting rows into the trace and the score.
  void tally();
  void flush();
  void sum_series();
  void solve_directly();
  [[nodiscard]] const Block& right() const { return is_one_sided_ ? left_ : right_; }

  int size_;
  double least_share_;
  // The rows that wait, and the sum of the earlier ones.
  Block left_;
  Block right_;
  Block sum_;
  int waiting_ = 0;
  bool has_sum_ = false;
  bool is_one_sided_ = true;
  double trace_ = 0;
  std::vector<const double*> lefts_;
  std::vector<const double*> rights_;
  Block vectors_;
  RowMatrix lost_;
};

}  // namespace bayesleaps
