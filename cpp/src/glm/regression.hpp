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

  [[nodiscard]] const Reduction& reduction() const { return linear_->reduction(); }
  [[nodiscard]] const GlmDesign& design() const { return *design_; }
  [[nodiscard]] const NullFit& null() const { return *null_; }
  // The data's columns with values so far out that float64 loses the others beside them.
  [[nodiscard]] const Indices& lopsided() const { return lopsided_; }
  // Sets the basis, the rows and the dependencies, for models of these terms.
  void add_data(const Indices& terms, Posterior& posterior) const;

 private:
  std::int64_t counted_rows_ = 0;
  // The linear reduction may borrow both.
  Vector weights_;
  Vector stand_in_response_;
  std::optional<Problem> linear_;
  Vector shift_;  // Of each column of the design.
  Indices lopsided_;
  std::optional<GlmDesign> design_;
  std::optional<NullFit> null_;
};

}  // namespace bayesleaps
