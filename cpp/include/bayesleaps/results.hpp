#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "bayesleaps/distributions.hpp"
#include "bayesleaps/posterior.hpp"

namespace bayesleaps {

class Average;

// Stands for the intercept in a list of the data's columns. Ordinal and multinomial fits have one
// for each class but the first, numbered downward from this. A multinomial fit also has as many
// coefficients for each column, so that it numbers them column * (classes - 1) + class - 1.
inline constexpr int kIntercept = -1;

struct PredictOptions : RunOptions {
  // A precision for each new row, where the training rows have mean 1. Null gives each 1.
  const double* weights = nullptr;
  // The distribution of the mean response, which leaves out the noise.
  bool mean_response = false;
  // The normal approximation of R's predict.bicreg.
  bool bicreg = false;
  // For a GLM, null or an offset for each new row.
  const double* offset = nullptr;
  // For the survival curves of a fit with strata, each new row's.
  const int* strata = nullptr;
  // Each new row's level of each absorbed factor, as in Data::absorb.
  std::vector<const int*> levels{};
};

// Differences of the linear predictor between rows.
struct Contrasts {
  // Each has a spike for the models that hold no term in which its two rows differ, unless it is
  // given that some such term is in.
  Distributions effects;
  // The probability of the other models.
  std::vector<double> inclusion;
};

// All that follows from a posterior, in the data's units. Each part is worked out on first use.
// Cheap to copy, and safe to share between threads. Tables are row-major, and columns are named by
// their positions in the data.
class Results {
 public:
  explicit Results(Posterior posterior);
  explicit Results(std::shared_ptr<const Posterior> posterior);

  [[nodiscard]] const Posterior& posterior() const;

  // Each coefficient's posterior: with a spike at 0 for the models that lack it, or given that it
  // is in the model. NaN where no stored model tells.
  [[nodiscard]] Distributions effects(const std::vector<int>& columns,
                                      bool given_inclusion = false) const;
  // Beside an infinite variance, a covariance is NaN.
  [[nodiscard]] std::vector<double> covariance(const std::vector<int>& columns,
                                               const RunOptions& options = {}) const;
  // What it needs of `x` is copied. For a GLM it is the linear predictor: see glm.hpp.
  [[nodiscard]] Distributions predict(const AnyMatrix& x, const PredictOptions& options = {}) const;
  // Each row of `x` less `reference`, which has one row or as many. A multinomial fit has one for
  // each class but the first, for one row after another. `options.offset` has the offsets'
  // differences. Both rows are taken at the same absorbed levels.
  [[nodiscard]] Contrasts contrast(const AnyMatrix& x, const AnyMatrix& reference,
                                   bool given_inclusion = false,
                                   const PredictOptions& options = {}) const;

  // A Cox model's averaged survival curves: rows by times.
  [[nodiscard]] std::vector<double> survival(const AnyMatrix& x, const std::vector<double>& times,
                                             const PredictOptions& options = {}) const;

  // Their quantiles: rows by times by probabilities. Within a model the cumulative hazard is
  // normal, with the uncertainty of the baseline and of the coefficients.
  [[nodiscard]] std::vector<double> survival_quantiles(const AnyMatrix& x,
                                                       const std::vector<double>& times,
                                                       const std::vector<double>& probabilities,
                                                       const PredictOptions& options = {}) const;
  // An ordinal or multinomial fit's prediction: the log odds of each class against all the others,
  // for one row after another. The family "binomial" takes them to chances, as in glm.hpp.
  [[nodiscard]] Distributions predict_classes(const AnyMatrix& x,
                                              const PredictOptions& options = {}) const;

  struct Draws {
    std::vector<std::int64_t> model;
    std::vector<double> coefficients;  // Draws by columns.
    std::vector<double> noise_sd;
  };
  [[nodiscard]] Draws draw(const std::vector<int>& columns, std::int64_t size, std::uint64_t seed,
                           const RunOptions& options = {}) const;

  // Of the first `models` models. An absent column has 0 in both.
  struct Estimates {
    std::vector<double> mean, sd;  // Models by columns.
  };
  [[nodiscard]] Estimates estimates(const std::vector<int>& columns, std::int64_t models,
                                    const RunOptions& options = {}) const;

  // Of each listed model's least-squares fit, whatever the evidence. For a GLM, r2 is the share of
  // the deviance explained.
  struct Criteria {
    std::vector<double> r2, bic;
    // 0 where the family has no shape.
    std::vector<double> shape;
  };
  [[nodiscard]] Criteria criteria(const RunOptions& options = {}) const;
  // Of the first `models` of them.
  [[nodiscard]] Criteria criteria(std::int64_t models, const RunOptions& options = {}) const;

  // The posterior to store or share: a GLM's holds its models' fits in place of the training rows.
  // Its median model is the one of this `max_size`.
  [[nodiscard]] Posterior without_rows(std::optional<int> max_size = {},
                                       const RunOptions& options = {}) const;

 private:
  friend class Pool;

  std::shared_ptr<const Average> average_;
};

// The probability that a model holds at least one of these terms. It takes a pool's posterior too.
double any_inclusion(const Posterior& posterior, const std::vector<int>& terms);

// The weighted SD of each column of the data, or NaN where no model holds it, and last of a linear
// model's response, or else 1. They are within any absorbed levels, and with no intercept a linear
// model's are about 0. A GLM needs its rows.
std::vector<double> column_sds(const Posterior& posterior);

// Small sets of terms that do not overlap. A model holds one of each with probability `level` or
// more, and all of a set's terms are correlated by at least `min_correlation` in size.
struct CredibleSet {
  std::vector<int> terms;  // The most probable first.
  double probability;
};
std::vector<CredibleSet> credible_sets(const Posterior& posterior, double level = 0.95,
                                       double min_correlation = 0.5,
                                       const RunOptions& options = {});

// Throws InputError unless the parts fit together. For a posterior that was read from storage.
void validate(const Posterior& posterior);

// The posterior given one of the listed models.
Posterior single_model(const Posterior& posterior, std::int64_t model,
                       const RunOptions& options = {});

struct MedianModel {
  Posterior posterior;
  std::vector<int> left_out;
};
// The terms of inclusion 1/2 or more, taken from the most probable down. A term is left out if it
// depends on those before it, is the rival of one, lacks a term that it needs, or would make the
// model too large.
MedianModel median_model(const Posterior& posterior, std::optional<int> max_size = {},
                         const RunOptions& options = {});

}  // namespace bayesleaps
