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
  return any_inclusion_of(posterior, terms);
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
