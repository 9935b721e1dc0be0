#pragma once

#include <memory>

#include "bayesleaps/data.hpp"
#include "bayesleaps/glm.hpp"
#include "bayesleaps/options.hpp"

namespace bayesleaps {

class GlmRegression;
struct Reduction;
class TallFactor;

// A regression, reduced once for any number of searches. Cheap to copy, and immutable.
class Problem {
 public:
  // Reduces the data to a square factor. With as many columns as rows, or more than 2,000, it
  // borrows data.x instead, which must then outlive the problem.
  explicit Problem(const Data& data, const Terms& terms = {}, const RunOptions& options = {});
  // A logistic, Poisson or Cox regression, which copies the rows. It borrows data.x as above.
  Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options = {});
  explicit Problem(std::shared_ptr<const Reduction> reduction);

  [[nodiscard]] bool borrows_data() const;
  [[nodiscard]] const Reduction& reduction() const { return *reduction_; }
  // Null for a linear regression.
  [[nodiscard]] const GlmRegression* glm() const { return glm_.get(); }

 private:
  std::shared_ptr<const GlmRegression> glm_;
  std::shared_ptr<const Reduction> reduction_;
};

// Builds a problem from chunks of rows, for data larger than memory.
class ProblemBuilder {
 public:
  explicit ProblemBuilder(int columns, const Terms& terms = {});
  // Nothing of the chunk is kept. A chunk that is refused leaves the builder as it was.
  void add(const Data& chunk, const RunOptions& options = {});
  [[nodiscard]] Problem build(const RunOptions& options = {}) const;

 private:
  std::shared_ptr<const TallFactor> factor_;
};

}  // namespace bayesleaps
