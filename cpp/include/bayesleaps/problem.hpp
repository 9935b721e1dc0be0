#pragma once

#include <memory>
#include <utility>

#include "bayesleaps/data.hpp"
#include "bayesleaps/glm.hpp"
#include "bayesleaps/options.hpp"

namespace bayesleaps {

class Regression;
class TallFactor;

// A regression, reduced once for any number of searches. Cheap to copy, and immutable.
class Problem {
 public:
  // Reduces the data to a square factor. With as many columns as rows, or more than 2,000, it
  // borrows data.x instead, which must then outlive the problem.
  explicit Problem(const Data& data, const Terms& terms = {}, const RunOptions& options = {});
  // A logistic, Poisson or Cox regression, which copies the rows. It borrows data.x as above.
  Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options = {});

  [[nodiscard]] bool borrows_data() const;
  [[nodiscard]] const Regression& regression() const { return *regression_; }

 private:
  friend class ProblemBuilder;
  explicit Problem(std::shared_ptr<const Regression> regression)
      : regression_(std::move(regression)) {}

  std::shared_ptr<const Regression> regression_;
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
