#pragma once

#include <memory>

#include "glm/family.hpp"
#include "glm/lines.hpp"

namespace bayesleaps {

// A GLM's columns and outcomes as the kernels take them. Threads share it.
struct GlmDesign {
  // `lines` has one for each column of the basis, with a value for each case, less its shift and
  // over its scale. Of the basis, only the columns, the shifts and the scales are read.
  GlmDesign(GlmRows rows, std::shared_ptr<const Lines> lines, const Basis& basis,
            const Indices& starts, Monitor& monitor);

  // For an executor's worker.
  explicit GlmDesign(const std::string& message);
  [[nodiscard]] std::string to_message() const;

  [[nodiscard]] int columns() const { return x->count(); }
  [[nodiscard]] int rows() const { return x->rows(); }
  [[nodiscard]] int padded_rows() const { return padded(rows()); }
  [[nodiscard]] kernels::ColumnList list_of(const std::vector<const double*>& lines) const {
    return {lines.data(), length(lines), padded_rows()};
  }
  [[nodiscard]] Indices term_columns(int term) const {
    return index_range(first[term], first[term + 1]);
  }
  [[nodiscard]] int width(int term) const { return first[term + 1] - first[term]; }
  // The fixed columns, and then those of the terms.
  [[nodiscard]] Indices columns_of(const Indices& terms) const;
  // Their positions in the data, ascending, with the intercept left out.
  [[nodiscard]] Indices data_columns_of(const Indices& columns) const;
  // As the kernel, where the right lines are those of whole columns of the basis.
  void cross(const std::vector<const double*>& left, const std::vector<const double*>& right,
             double* out, std::ptrdiff_t stride) const;
  void set_dispersion(double dispersion);

  const Family* family = nullptr;
  std::unique_ptr<const Response> response;
  Predictors predictors;
  // The basis's lines, and those of the coefficients, which in most families are the same.
  std::shared_ptr<const Lines> cases;
  std::shared_ptr<const Lines> x;
  Indices fixed;  // In every model. A baseline hazard takes the intercept's place.
  bool has_intercept = false;
  Indices first;  // Term t has the columns from first[t] up to first[t + 1].
  // For each column: its place in the basis, its position in the data, its largest size, and its
  // uncentred norm, to which its rounding error is proportional.
  Indices origin;
  Indices data_column;
  Vector reach;
  Vector magnitude;
  // Its mean and SD over all cases. The mean counts as 0 in a model with no intercept or baseline.
  Vector mean;
  Vector spread;

 private:
  void bind(GlmRows rows, Monitor& monitor);
};

}  // namespace bayesleaps
