#pragma once

#include <optional>

#include "bayesleaps/glm.hpp"
#include "bayesleaps/problem.hpp"
#include "factor/reduction.hpp"
#include "glm/newton.hpp"

namespace bayesleaps {

// Everything that a search needs of a GLM, whatever the priors. Which columns are constant,
// redundant or dependent is decided as for a linear regression on the rows that count.
class GlmRegression {
 public:
  GlmRegression(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options);
  GlmRegression(const GlmRegression&) = delete;
  GlmRegression& operator=(const GlmRegression&) = delete;
  ~GlmRegression() = default;

  [[nodiscard]] const Reduction& reduction() const { return *reduction_; }
  [[nodiscard]] const GlmDesign& design() const { return *design_; }
  [[nodiscard]] const NullFit& null() const { return *null_; }
  // Whether the outcomes are counts, which need no residual degree of freedom.
  [[nodiscard]] bool has_counts() const { return has_counts_; }
  // The coefficients that the search of a tree starts from.
  [[nodiscard]] const Vector& tree_start() const {
    return largest_fit_.empty() ? null_->start : largest_fit_;
  }
  // The data's columns with values so far out that float64 loses the others beside them.
  [[nodiscard]] const Indices& lopsided() const { return lopsided_; }
  // Sets the basis, the rows and the dependencies, for models of these terms.
  void add_data(const Indices& terms, Posterior& posterior) const;

 private:
  void lay_out_design(const MatrixView& x, Cases& cases, Monitor& monitor);

  std::int64_t counted_rows_ = 0;
  bool has_counts_ = false;
  Vector largest_fit_;
  Vector weights_;  // The linear reduction may borrow them.
  std::shared_ptr<const Reduction> reduction_;
  Vector shift_;  // Of each column of the design.
  Indices lopsided_;
  std::optional<GlmDesign> design_;
  std::optional<NullFit> null_;
};

}  // namespace bayesleaps
