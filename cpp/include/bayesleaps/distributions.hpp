#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bayesleaps/data.hpp"
#include "bayesleaps/options.hpp"

namespace bayesleaps {

class MixtureSource;

// One mixture of Student t distributions for each row: of a new case's response, or of a
// coefficient. Cheap to copy, and immutable. Tables are row-major. There is no time limit, and a
// callback that cancels the work raises Cancelled.
class Distributions {
 public:
  explicit Distributions(std::shared_ptr<const MixtureSource> source);
  // `location` and `scale` are rows by components, and are copied. Infinite freedom is a normal.
  Distributions(std::vector<double> weight, std::vector<double> freedom, const MatrixView& location,
                const MatrixView& scale);

  [[nodiscard]] std::int64_t rows() const;
  [[nodiscard]] std::vector<double> mean(const RunOptions& options = {}) const;
  // Infinite where there is no variance.
  [[nodiscard]] std::vector<double> sd(const RunOptions& options = {}) const;
  // Rows by probabilities.
  [[nodiscard]] std::vector<double> quantile(const std::vector<double>& probabilities,
                                             const RunOptions& options = {}) const;

  enum class Function : std::uint8_t {
    kCdf,
    kSurvival,    // The probability of a larger value.
    kLogDensity,  // Of the part beside any spike.
    kCrps,
  };
  // `y` has a row of points for each row, and the result has its shape.
  [[nodiscard]] std::vector<double> evaluate(Function function, const MatrixView& y,
                                             const RunOptions& options = {}) const;

  // Rows by draws. Rows are drawn independently.
  [[nodiscard]] std::vector<double> sample(std::int64_t size, std::uint64_t seed,
                                           const RunOptions& options = {}) const;

  struct Components {
    std::vector<double> weight, freedom, location, scale;
  };
  // Those of one row. A scale of 0 is a spike.
  [[nodiscard]] Components components(std::int64_t row, const RunOptions& options = {}) const;

  [[nodiscard]] const MixtureSource& source() const { return *source_; }

 private:
  std::shared_ptr<const MixtureSource> source_;
};

}  // namespace bayesleaps
