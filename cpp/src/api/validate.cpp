#include "bayesleaps/results.hpp"
#include "glm/families/parts/classes.hpp"
#include "glm/results/stored_fits.hpp"
#include "glm/survival/times.hpp"

namespace bayesleaps {
namespace {

bool is_whole(const Models& models, int terms) {
  const std::size_t count = models.weight.size();
  return count > 0 && models.start.size() == count + 1 && models.log_evidence.size() == count &&
         models.log_prior.size() == count && models.listed > 0 &&
         models.listed <= length(models.weight) && models.start[0] == 0 &&
         std::is_sorted(models.start.begin(), models.start.end()) &&
         static_cast<std::size_t>(models.start.back()) == models.terms.size() &&
         all_within(models.terms, 0, terms);
}

bool is_whole(const Basis& basis, int terms, bool has_factor, int intercepts = 1) {
  const std::size_t width = basis.column.size() + 1;
  return basis.forced >= (basis.has_intercept ? 1 : 0) && basis.forced <= length(basis.column) &&
         basis.term.size() + 1 == width && basis.shift.size() == width &&
         basis.scale.size() == width && basis.factor.size() % width == 0 &&
         (has_factor ? basis.factor.size() > basis.forced * width : basis.factor.empty()) &&
         length(basis.magnitude) == length(basis.column) - basis.forced &&
         length(basis.term_of_column) == basis.data_columns &&
         all_within(basis.term_of_column, 0, terms) &&
         all_within(basis.column, -intercepts, basis.data_columns) &&
         basis.between.size() % (basis.magnitude.size() + 1) == 0 &&
         (basis.forced_root.empty() || length(basis.forced_root) == basis.forced * basis.forced) &&
         all_within({basis.term.begin() + basis.forced, basis.term.end()}, 0, terms);
}

bool is_whole(const Absorbed& absorbed, const Basis& basis) {
  const int count = length(absorbed.weight);
  if (absorbed.first_level.size() != absorbed.levels.size() ||
      2 * absorbed.component.size() !=
          count * absorbed.levels.size() * (absorbed.levels.size() - 1) ||
      absorbed.effects.size() != count * basis.shift.size() ||
      std::accumulate(absorbed.levels.begin(), absorbed.levels.end(), std::int64_t{0}) != count)
    return false;
  int leading = 0;
  for (int f = 0; f < length(absorbed.levels); ++f) {
    const int first = absorbed.first_level[f];
    if (absorbed.levels[f] <= 0 || first < 0 || first > count - absorbed.levels[f]) return false;
    leading = std::max(leading, absorbed.levels[f]);
  }
  const Indices& start = absorbed.cell_start;
  return absorbed.root.empty() ||
         (leading < count && absorbed.root.size() % (count - leading) == 0 &&
          length(start) == leading + 1 && start[0] == 0 &&
          std::is_sorted(start.begin(), start.end()) &&
          start.back() == length(absorbed.cell_level) &&
          start.back() == length(absorbed.cell_share) &&
          all_within(absorbed.cell_level, 0, count - leading));
}

bool has_whole_clusters(const Posterior& posterior) {
  const Basis& own = posterior.clusters.basis;
  const Predictors predictors = predictors_of(posterior.glm);
  const Basis spread = predictors.spread_out(posterior.basis);
  const int idle = spread.forced > 0 && spread.column[0] < 0 && !spread.has_intercept ? 1 : 0;
  return is_whole(own, length(posterior.inclusion), true, predictors.count) &&
         length(own.forced_root) == own.forced * own.forced && own.forced == spread.forced - idle &&
         own.column == Indices(spread.column.begin() + idle, spread.column.end()) &&
         own.term == Indices(spread.term.begin() + idle, spread.term.end()) &&
         all_within(posterior.clusters.lone, 0, posterior.basis.data_columns);
}

bool has_whole_rows(const GlmRows& glm, const Basis& basis) {
  const std::size_t rows = glm.y.size();
  const auto fits_rows = [&](const auto& values) {
    return values.empty() || values.size() == rows;
  };
  if (!(glm.weight.size() == rows && fits_rows(glm.event) && fits_rows(glm.offset) &&
        fits_rows(glm.entry) && fits_rows(glm.stratum) &&
        glm.x.size() == rows * basis.column.size() &&
        all_within(glm.stratum, 0, length(glm.first_event_time) - 1)))
    return false;
  const auto is_class = [&](double y) { return y >= 0 && y < glm.classes; };
  GlmRows again;
  again.y = glm.y;
  again.event = glm.event;
  again.stratum = glm.stratum;
  find_event_times(again);
  return glm.event_times == again.event_times && glm.first_event_time == again.first_event_time &&
         (glm.classes == 0 || std::all_of(glm.y.begin(), glm.y.end(), is_class));
}

bool has_whole_strata(const GlmRows& glm) {
  const Indices& first = glm.first_event_time;
  if (glm.event_times.empty()) return first.empty();
  return !first.empty() && first[0] == 0 && std::is_sorted(first.begin(), first.end()) &&
         first.back() == length(glm.event_times);
}

bool is_whole_glm(const Posterior& posterior) {
  const GlmRows& glm = posterior.glm;
  const FamilyTraits& traits = family_named(glm.family).traits;
  return glm.dispersion > 0 &&
         (traits.has_classes ? glm.classes > 1 && glm.classes <= kMostClasses : glm.classes == 0) &&
         has_whole_strata(glm) && all_within(glm.separating, 0, posterior.basis.data_columns) &&
         traits.has_baseline != glm.event_times.empty() &&
         (glm.has_rows() ? has_whole_rows(glm, posterior.basis) : has_whole_fits(posterior));
}

}  // namespace

void validate(const Posterior& posterior) {
  const int terms = length(posterior.inclusion);
  const std::size_t slopes = posterior.moments.mean.size();
  const Basis& basis = posterior.basis;
  const bool glm = posterior.glm.active();
  require(is_whole(posterior.models, terms) &&
              is_whole(basis, terms, !glm || posterior.glm.has_rows()) &&
              (!glm || is_whole_glm(posterior)) && is_whole(posterior.absorbed, basis) &&
              (!posterior.clusters.active() || has_whole_clusters(posterior)) &&
              all_within(posterior.always, 0, terms) &&
              (slopes == 0 || (slopes == (glm ? predictors_of(posterior.glm).origins(basis).size()
                                              : basis.magnitude.size()) &&
                               posterior.moments.covariance.size() == slopes * slopes)),
          "the posterior is damaged: its parts do not fit together");
}

}  // namespace bayesleaps
