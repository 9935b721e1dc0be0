#pragma once

#include <memory>
#include <utility>

#include "bayesleaps/data.hpp"
#include "bayesleaps/glm.hpp"
#include "bayesleaps/options.hpp"
#include "bayesleaps/posterior.hpp"

namespace bayesleaps {

class Regression;
class TallFactor;

// A problem as plain values, apart from its Terms. A GLM's holds the rows.
struct StoredProblem {
  // Of no optional term, but with the data of them all.
  Posterior data;
  // The rows that decide which columns are dependent, and y's entry of Basis::magnitude.
  std::int64_t rows = 0;
  double response_magnitude = 0;
  // Of a GLM: whether y holds counts, the columns with values far out, and a fit to start from.
  bool has_counts = false;
  std::vector<int> lopsided;
  std::vector<double> start;
};

// A regression, reduced once for any number of searches. Cheap to copy, and immutable.
class Problem {
 public:
  // Reduces the data to a square factor. With as many columns as rows, or more than 2,000, it
  // borrows data.x instead, which must then outlive the problem.
  explicit Problem(const Data& data, const Terms& terms = {}, const RunOptions& options = {});
  // Any other family, which copies the rows. It borrows X as above, and a large one that is sparse
  // or of a small type.
  Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options = {});

  // A linear regression with an intercept, as if of centred columns. Nothing is borrowed. The
  // matrix may be singular, or indefinite by rounding.
  static Problem of_products(const CrossProducts& products, const Terms& terms = {},
                             const RunOptions& options = {});
  // The same in standardised units, from the columns' correlations and each one's own t statistic.
  static Problem of_statistics(const MatrixView& correlation, const double* t, std::int64_t rows,
                               const Terms& terms = {}, const RunOptions& options = {});
  // `terms` are those of the problem that was stored.
  static Problem restored(const StoredProblem& stored, const Terms& terms,
                          const RunOptions& options = {});

  // From cross products: the largest change in a correlation that made the matrix semidefinite.
  [[nodiscard]] double adjustment() const { return adjustment_; }
  // Throws if it borrows the data.
  [[nodiscard]] StoredProblem stored() const;
  [[nodiscard]] bool borrows_data() const;
  [[nodiscard]] const Regression& regression() const { return *regression_; }

 private:
  friend class ProblemBuilder;
  explicit Problem(std::shared_ptr<const Regression> regression)
      : regression_(std::move(regression)) {}

  Problem(const CrossProducts& products, double unit, const Terms& terms,
          const RunOptions& options);

  std::shared_ptr<const Regression> regression_;
  double adjustment_ = 0;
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
