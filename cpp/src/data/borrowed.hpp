#pragma once

#include "data/columns.hpp"
#include "data/rows.hpp"

namespace bayesleaps {

// Columns that are read from X in place. Where X is sparse, a column that keeps most of its norm
// when the forced ones are projected out is "lean". Its products come from its entries, less those
// of its forced part, and little cancels.
class BorrowedColumns final : public Columns {
 public:
  BorrowedColumns(const Rows& rows, Scaling scaling);

  [[nodiscard]] int rows() const override { return length(kept_); }
  [[nodiscard]] const Vector& roots() const { return roots_; }
  Scaling& scaling() { return scaling_; }
  // `basis` is orthonormal.
  void project_out(Block basis);

  void gather(const Indices& columns, Block& out) const override { gather_residuals(columns, out); }
  // Returns the coordinates along the basis.
  Block gather_residuals(const Indices& columns, Block& out) const;
  void gather_raw(const Indices& columns, Block& out) const {
    rows_.gather(kept_, columns, scaling_, roots_, out);
  }

  // Finds out whether the column is lean. If so, it gives the norm of its residual and sets its
  // coordinates along the basis, both as gather_residuals would. Threads may take different
  // columns.
  std::optional<double> measure_if_lean(int column, Eigen::VectorXd& part);
  // The probe less its part along the basis.
  [[nodiscard]] Block residual_of(Block probe) const;

  Block along(const Block& vectors, const Indices& columns, Block& scratch) const override;
  Block folded(const Indices& columns, int height, Block& scratch) const override;
  [[nodiscard]] bool has_quick_products() const override { return entries_ != nullptr; }
  [[nodiscard]] Block products(const Indices& left, const Indices& right) const override;

 private:
  [[nodiscard]] bool is_lean(int column) const {
    return !is_lean_.empty() && is_lean_[column] != 0;
  }
  // The places in the list of the columns that are not lean.
  [[nodiscard]] Indices places_of_dense(const Indices& columns) const;
  // Calls use(place among the kept rows, the value times the root of its weight).
  template <class Use>
  void for_each_entry(int column, const Use& use) const;

  Vector y_;
  Rows rows_;
  std::vector<std::ptrdiff_t> kept_;
  Vector roots_;
  Scaling scaling_;
  Block basis_;

  const Storage::Entries* entries_;
  Indices place_of_row_;  // -1 for none.
  std::vector<char> is_lean_;
  RowMatrix parts_;  // Of each lean column along the basis, before it is shifted and scaled.
  Eigen::RowVectorXd part_of_ones_;
};

}  // namespace bayesleaps
