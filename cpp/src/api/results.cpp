#include "bayesleaps/results.hpp"

#include <utility>

#include "clusters/fitter.hpp"
#include "glm/results/fitter.hpp"
#include "glm/results/stored_fits.hpp"
#include "linear/fitter.hpp"
#include "posterior/average.hpp"
#include "posterior/credible_sets.hpp"
#include "posterior/single_model.hpp"

namespace bayesleaps {
namespace {

std::unique_ptr<const Refitter> refitter_of(const Posterior& posterior) {
  auto plain = posterior.glm.active() ? make_glm_refitter(posterior)
                                      : make_linear_refitter(posterior, posterior.basis);
  if (!posterior.clusters.active()) return plain;
  return make_clustered_refitter(posterior, std::move(plain));
}

}  // namespace

Results::Results(Posterior posterior)
    : Results(std::make_shared<const Posterior>(std::move(posterior))) {}

Results::Results(std::shared_ptr<const Posterior> posterior) {
  validate(*posterior);
  auto refitter = refitter_of(*posterior);
  average_ = std::make_shared<Average>(std::move(posterior), std::move(refitter));
}

const Posterior& Results::posterior() const { return average_->posterior(); }

Posterior Results::without_rows(std::optional<int> max_size, const RunOptions& options) const {
  if (!average_->posterior().glm.has_rows()) return average_->posterior();
  const Criteria judged = criteria(options);
  Monitor monitor(options);
  return with_stored_fits(*average_, judged, max_size, monitor);
}

double any_inclusion(const Posterior& posterior, const Indices& terms) {
  require(all_within(terms, 0, length(posterior.inclusion)), "there is no such term");
  Monitor monitor({1, std::nullopt, {}});
  return any_inclusion_of(posterior, {sorted(terms)}, monitor)[0];
}

Vector column_sds(const Posterior& posterior) {
  const Basis& basis = posterior.basis;
  const GlmRows& glm = posterior.glm;
  require(!glm.active() || glm.has_rows(), "the columns' SDs need the rows, which are not stored");
  const int count = length(basis.column);
  Vector sds(basis.data_columns + 1, kNotANumber);
  const auto from_factor = [&](int j) {
    const auto column = as_rows(basis.factor, count + 1).col(j);
    const double rows = static_cast<double>(basis.rows);
    const int ones = count > 0 && basis.column[0] < 0 ? 1 : 0;
    return column.tail(column.size() - ones).norm() / std::sqrt(rows - ones);
  };
  const auto from_rows = [&](int j) {
    const Eigen::Index rows = length(glm.y);
    const auto x = Eigen::ArrayXd::Map(&glm.x[j * rows], rows);
    const auto weights = Eigen::ArrayXd::Map(glm.weight.data(), rows);
    const double mean = (weights * x).sum() / weights.sum();
    return std::sqrt((weights * (x - mean).square()).sum() / (weights.sum() - 1));
  };
  for (int j = 0; j < count; ++j) {
    if (basis.column[j] >= 0)
      sds[basis.column[j]] = basis.scale[j] * (glm.active() ? from_rows(j) : from_factor(j));
  }
  sds.back() = glm.active() ? 1 : basis.scale.back() * from_factor(count);
  return sds;
}

std::vector<CredibleSet> credible_sets(const Posterior& posterior, double level,
                                       double min_correlation, const RunOptions& options) {
  Monitor monitor(options);
  return grow_sets(
      posterior, level, min_correlation,
      [&](const Indices& terms) { return correlations_of(posterior, terms, monitor); }, monitor);
}

Posterior single_model(const Posterior& posterior, std::int64_t model, const RunOptions& options) {
  const Models& models = posterior.models;
  require(model >= 0 && model < models.listed, "there is no such model");
  Monitor monitor(options);
  return given_terms(posterior, terms_of(models, model), *refitter_of(posterior), monitor);
}

MedianModel median_model(const Posterior& posterior, std::optional<int> max_size,
                         const RunOptions& options) {
  Monitor monitor(options);
  return given_median_terms(posterior, max_size, *refitter_of(posterior), monitor);
}

}  // namespace bayesleaps
