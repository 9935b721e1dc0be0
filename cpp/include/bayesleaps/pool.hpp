#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "bayesleaps/results.hpp"

namespace bayesleaps {

// Row by row, the mixture of some distributions with these weights, which sum to 1. It pools
// predictions: each part's is of the new rows as its own table was coded.
Distributions mixed(std::vector<Distributions> parts, const std::vector<double>& weights);
// Likewise for contrasts, all of which were made with this `given_inclusion`.
Contrasts mixed(const std::vector<Contrasts>& parts, const std::vector<double>& weights,
                bool given_inclusion);

// The mixture of the posteriors of several imputed tables. Its members are as those of Results.
// Coefficients have meaning only where their columns are coded alike in all the tables.
class Pool {
 public:
  // Throws unless the parts have the same terms, family, priors and kind of search. With no
  // weights, they count equally.
  explicit Pool(std::vector<Results> parts, std::vector<double> weights = {},
                const RunOptions& options = {});

  // The probabilities of terms and of models. A model's evidence is its posterior odds against the
  // null model over its prior odds. It holds no data, so Results does not take it.
  [[nodiscard]] const Posterior& posterior() const;
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }

  [[nodiscard]] Distributions effects(const std::vector<int>& columns,
                                      bool given_inclusion = false) const;
  [[nodiscard]] std::vector<double> covariance(const std::vector<int>& columns,
                                               const RunOptions& options = {}) const;
  [[nodiscard]] Results::Draws draw(const std::vector<int>& columns, std::int64_t size,
                                    std::uint64_t seed, const RunOptions& options = {}) const;
  // These two are of listed models, and mix the parts that list each by its weight in them.
  [[nodiscard]] Results::Estimates estimates(const std::vector<int>& columns, std::int64_t models,
                                             const RunOptions& options = {}) const;
  [[nodiscard]] Results::Criteria criteria(std::int64_t models,
                                           const RunOptions& options = {}) const;

  // Two terms' correlation is its mean over the parts that know it.
  [[nodiscard]] std::vector<CredibleSet> credible_sets(double level = 0.95,
                                                       double min_correlation = 0.5,
                                                       const RunOptions& options = {}) const;

  // The new rows as one part takes them.
  struct NewRows {
    AnyMatrix x;
    PredictOptions options;
  };
  [[nodiscard]] std::vector<double> survival(const std::vector<NewRows>& rows,
                                             const std::vector<double>& times) const;
  [[nodiscard]] std::vector<double> survival_quantiles(
      const std::vector<NewRows>& rows, const std::vector<double>& times,
      const std::vector<double>& probabilities) const;

  // The posterior given one model is the pool of these, with these weights.
  struct GivenModel {
    std::vector<int> parts;
    std::vector<Posterior> posteriors;
    std::vector<double> weights;
    std::vector<int> left_out;  // As in MedianModel.
  };
  [[nodiscard]] GivenModel single_model(std::int64_t model, const RunOptions& options = {}) const;
  [[nodiscard]] GivenModel median_model(std::optional<int> max_size = {},
                                        const RunOptions& options = {}) const;

 private:
  struct Merged;

  std::vector<Results> parts_;
  std::vector<double> weights_;
  std::shared_ptr<const Merged> merged_;
};

}  // namespace bayesleaps
