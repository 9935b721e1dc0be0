#pragma once

#include <memory>
#include <unordered_map>

#include "glm/local/elimination.hpp"
#include "glm/target.hpp"

namespace bayesleaps {

// As a share of its diagonal entry. An estimate with a smaller pivot has lost too many digits.
inline constexpr double kLeastTrustedPivot = 1e-9;

// The columns that a walker may use: the fixed ones, and then those of its terms. A column's place
// is its position here.
class WorkingSet {
 public:
  explicit WorkingSet(const GlmDesign& design);
  void select(const Indices& chosen, Lines::Use use);

  [[nodiscard]] int width() const { return padded(std::max(1, length(columns))); }
  // So many lines from a place on.
  [[nodiscard]] HeldLines lines(int place, int count) const;
  // Adds each left line's products with all the columns to a row of `out`.
  void cross(const std::vector<const double*>& left, Expansion& point, double* out,
             std::ptrdiff_t stride) const;
  void add_diagonal(Likelihood& likelihood, double* out) const;

  Indices columns;

 private:
  const GlmDesign& design_;
  // Where this serves, no lines are held.
  const SparseLines* sparse_;
  HeldLines lines_;
};

// The passes over the rows that quadratics need. One thread uses one.
class RowPasses {
 public:
  RowPasses(const GlmDesign& design, Indices released, Monitor& monitor)
      : design(design), point_(design, &monitor), released_(std::move(released)) {}

  // Costs nothing if it is there already.
  Expansion& at(const std::shared_ptr<const Fitted>& centre);

  const GlmDesign& design;
  Block left;  // Scratch.

 private:
  Expansion point_;
  Indices released_;
  std::shared_ptr<const Fitted> centre_;
};

// The loss to second order about one fit, as  constant - linear'b + b'Hb / 2  for any coefficients
// b of the working set. Rows of H are made on first use, and their bits depend on nothing but the
// fit and the two columns. One thread uses one.
class Quadratic {
 public:
  // The first `projected` columns are projected out of H.
  Quadratic(const WorkingSet& set, RowPasses& passes, std::shared_ptr<const Fitted> centre,
            int projected = 0)
      : set_(set), passes_(passes), centre_(std::move(centre)), projected_(projected) {}

  [[nodiscard]] const Fitted& centre() const { return *centre_; }
  // Makes these rows, in one pass. It must come before all that follows.
  void fill(const Indices& places);

  [[nodiscard]] double constant() const { return constant_; }
  [[nodiscard]] const double* linear() const { return vectors_[0]; }
  [[nodiscard]] const double* diagonal() const { return vectors_[1]; }
  // The same before the projection, to which rounding errors are proportional.
  [[nodiscard]] const double* magnitudes() const { return vectors_[2]; }
  [[nodiscard]] const double* row(int place) const { return rows_[place].data(); }
  // The lower triangle of H in adjacent columns.
  const Block& block(int place, int width);

 private:
  // Has a row for each place, and then the linear part if it is asked for.
  Block products(const Indices& places, bool with_linear);

  const WorkingSet& set_;
  RowPasses& passes_;
  std::shared_ptr<const Fitted> centre_;
  int projected_;
  Elimination projection_;
  double constant_ = 0;
  Block vectors_;
  std::vector<Buffer> rows_;
  std::unordered_map<int, Block> blocks_;
};

}  // namespace bayesleaps
