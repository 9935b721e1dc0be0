#pragma once

// The indicators D of some factors' levels, never written out. The factor with most levels "leads".
// Its means are taken off directly, which leaves a system S for the "further" levels' effects.

#include <Eigen/SparseCore>

#include "bayesleaps/posterior.hpp"
#include "data/rows.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

class Levels {
 public:
  Levels(const Rows& rows, const std::vector<const int*>& factors, Monitor& monitor);

  [[nodiscard]] int count() const { return length(stored.weight); }
  [[nodiscard]] int leading() const { return count() - static_cast<int>(cross_.rows()); }
  // Whether S has a dense root. If not, it is solved by iteration.
  [[nodiscard]] bool is_direct() const { return !stored.root.empty() || leading() == count(); }
  // So many columns are fitted at once: a cache line of a row.
  static constexpr int kColumns = 8;
  using Line = Eigen::Array<double, 1, kColumns>;
  using Table = Eigen::Matrix<double, Eigen::Dynamic, kColumns, Eigen::RowMajor>;
  // The least-squares effects of some columns, from their weighted sums in each level. An iteration
  // ends once each column's error is far below its entry of `sizes`.
  [[nodiscard]] Table solve(Table sums, const Line& sizes, Monitor& monitor) const;

  // For each factor, the leading one first: each row's number among all the levels.
  std::vector<Indices> of_row;
  // Of D. Past two factors and without a dense root, it may be too high.
  int rank = 0;
  Absorbed stored;  // Without the effects.

 private:
  using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;

  void tabulate(const Rows& rows);
  void find_root(Monitor& monitor);
  [[nodiscard]] Table iterate(Table left, const Line& sizes, Monitor& monitor) const;

  // Leading by further levels: their weight in common, as a share of the leading one's.
  Sparse shares_;
  Sparse cross_;  // The weight that two further levels have in common.
};

// A row's indicators, with the leading factor's means taken off, in coordinates where D'WD is the
// identity. One thread uses one, and rows of one leading level are quickest in a run.
class FurtherCoordinates {
 public:
  explicit FurtherCoordinates(const Absorbed& absorbed);

  [[nodiscard]] int size() const { return static_cast<int>(root_.cols()); }
  // `levels` has one of each factor, the leading one first.
  const Eigen::RowVectorXd& of(const Indices& levels);

 private:
  const Absorbed& absorbed_;
  int leading_;
  Eigen::Map<const RowMatrix> root_;
  int level_ = -1;
  Eigen::RowVectorXd mean_;
  Eigen::RowVectorXd own_;
};

}  // namespace bayesleaps
