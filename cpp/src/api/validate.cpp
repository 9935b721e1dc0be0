#include "bayesleaps/results.hpp"
#include "support/common.hpp"

namespace bayesleaps {
namespace {

bool all_within(const Indices& values, int first, int end) {
  return std::all_of(values.begin(), values.end(),
                     [&](int value) { return value >= first && value < end; });
}

bool is_whole(const Models& models, int terms) {
  const std::size_t count = models.weight.size();
  return count > 0 && models.start.size() == count + 1 && models.log_evidence.size() == count &&
         models.log_prior.size() == count && models.listed > 0 &&
         models.listed <= length(models.weight) && models.start[0] == 0 &&
         std::is_sorted(models.start.begin(), models.start.end()) &&
         static_cast<std::size_t>(models.start.back()) == models.terms.size() &&
         all_within(models.terms, 0, terms);
}

bool is_whole(const Basis& basis, int terms) {
  const std::size_t width = basis.column.size() + 1;
  return basis.forced >= (basis.has_intercept ? 1 : 0) && basis.forced <= length(basis.column) &&
         basis.term.size() + 1 == width && basis.shift.size() == width &&
         basis.scale.size() == width && basis.factor.size() % width == 0 &&
         basis.factor.size() > basis.forced * width &&
         length(basis.magnitude) == length(basis.column) - basis.forced &&
         length(basis.term_of_column) == basis.data_columns &&
         all_within(basis.term_of_column, 0, terms) &&
         all_within(basis.column, kIntercept, basis.data_columns) &&
         all_within({basis.term.begin() + basis.forced, basis.term.end()}, 0, terms);
}

bool is_whole(const GlmRows& glm, const Basis& basis) {
  const std::size_t rows = glm.y.size();
  return rows > 0 && glm.weight.size() == rows && glm.dispersion > 0 &&
         (glm.event.empty() || (glm.event.size() == rows && glm.event.back() == 1)) &&
         (glm.offset.empty() || glm.offset.size() == rows) &&
         glm.x.size() == rows * basis.column.size() &&
         all_within(glm.separating, 0, basis.data_columns);
}

}  // namespace

void validate(const Posterior& posterior) {
  const int terms = length(posterior.inclusion);
  const std::size_t slopes = posterior.moments.mean.size();
  const Basis& basis = posterior.basis;
  const bool glm = posterior.glm.active();
  require(is_whole(posterior.models, terms) && is_whole(basis, terms) &&
              (!glm || is_whole(posterior.glm, basis)) && all_within(posterior.always, 0, terms) &&
              (slopes == 0 || (slopes == (glm ? basis.column.size() : basis.magnitude.size()) &&
                               posterior.moments.covariance.size() == slopes * slopes)),
          "the posterior is damaged: its parts do not fit together");
}

}  // namespace bayesleaps
