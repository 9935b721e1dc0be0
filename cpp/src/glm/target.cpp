#include "glm/target.hpp"

#include <set>
#include <utility>

namespace bayesleaps {
namespace {

// Shares that were rounded to two digits still sum to less.
constexpr double kLeastCases = 1.5;
// About 200 MB.
constexpr std::size_t kMostRemembered = 2'000'000;

double freedom_of(const GlmDesign& design) {
  return design.response->sample_size - length(design.fixed);
}

// Counts, and rows that stand for many cases, may be fitted exactly.
int room_of(const GlmRegression& data) {
  const double cells = data.reduction().sample.freedom();
  if (data.has_counts()) return static_cast<int>(cells);
  return static_cast<int>(std::clamp(std::ceil(freedom_of(data.design())) - 1, 0.0, cells));
}

OverfitGuard guard_for(const GlmRegression& data, const SearchOptions& options) {
  const Response& response = *data.design().response;
  const Vector& weights = response.source.weight;
  const bool scaled_down = std::accumulate(weights.begin(), weights.end(), 0.0) < response.rows();
  const std::string meaning = "Here n is the number of " + data.design().family->traits.sample_unit;
  const std::string remedy =
      scaled_down ? meaning +
                        ", and weights are frequencies in this family, but these average "
                        "below 1. Scale them to the cases that they stand for"
                  : "Set max_size. " + meaning + ", with weights as frequencies";
  const int columns = data.reduction().regressors.response();
  const bool saturates_at_most = data.has_counts() && columns <= room_of(data);
  return {!options.max_size && !saturates_at_most, columns,
          data.has_counts() ? room_of(data) : freedom_of(data.design()), remedy};
}

// With n at most 1, BIC would not charge for a column.
const GlmDesign& with_enough_cases(const GlmRegression& data) {
  const GlmDesign& design = data.design();
  const Vector& weights = design.response->source.weight;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (total < kLeastCases && total < design.rows()) {
    throw InputError(
        "the weights sum to about 1 or less, but they are frequencies in this family. Scale them "
        "to the cases that they stand for");
  }
  require(data.has_counts() || freedom_of(design) > 0,
          "too few cases or events are left beside the intercept and the always columns, with "
          "weights as frequencies");
  return design;
}

}  // namespace

GlmTarget::GlmTarget(const GlmRegression& regression, const SearchOptions& options)
    : data(regression),
      design(with_enough_cases(regression)),
      evidence(make_glm_evidence(options.evidence, data.null())),
      space(data.reduction().graph, options, design.response->sample_size, room_of(data)),
      overfit(guard_for(regression, options)) {}

Indices GlmTarget::separating_columns(const Models& models) const {
  const std::scoped_lock lock(mutex_);
  std::set<std::pair<int, Indices>> by_size;
  for (int i = 0; i < length(models.weight) && !diverging_.empty(); ++i) {
    const auto found = diverging_.find(
        {models.terms.begin() + models.start[i], models.terms.begin() + models.start[i + 1]});
    if (found != diverging_.end()) by_size.emplace(length(found->second), found->second);
  }
  // Under complete separation every column of a larger model diverges along with the cause.
  std::vector<Indices> causes;
  Indices columns;
  for (const auto& entry : by_size) {
    const Indices& own = entry.second;
    const auto explains = [&](const Indices& cause) {
      return std::includes(own.begin(), own.end(), cause.begin(), cause.end());
    };
    if (std::any_of(causes.begin(), causes.end(), explains)) continue;
    causes.push_back(own);
    columns = sorted(joined(columns, own));
  }
  return columns;
}

bool GlmScorer::is_dependent(const Indices& terms) {
  const Reduction& reduction = target_.data.reduction();
  if (reduction.independent) return false;
  factor_.compute(terms, &monitor_);
  return factor_.triangle().first_dependent(reduction.magnitudes_of(factor_.columns()),
                                            factor_.size(), &monitor_) < factor_.size();
}

void GlmScorer::note_separation(Indices terms, const Indices& diverging) {
  if (diverging.empty()) return;
  Indices columns = target_.design.data_columns_of(diverging);
  for (const int column : columns) {
    if (!contains(target_.data.lopsided(), column)) continue;
    throw InputError(
        "the fit does not converge, since column {} of X has values over 1e10 times its usual "
        "spread. Recode them if they mark missing values, or transform the column",
        {column});
  }
  for (int& term : terms) term = target_.space.graph().optional[term];
  const std::scoped_lock lock(target_.mutex_);
  target_.diverging_.emplace(std::move(terms), std::move(columns));
}

std::optional<ScoredModel> GlmScorer::score(Indices terms) {
  assert(std::is_sorted(terms.begin(), terms.end()));
  if (is_dependent(terms)) return std::nullopt;
  double log_evidence = 0;
  if (terms.empty()) {
    note_separation({}, target_.data.null().diverging);
  } else {
    log_evidence = target_.evidence->log_bayes_factor(target_.design.columns_of(terms), newton_);
    if (!newton_.diverging().empty()) note_separation(terms, newton_.diverging());
  }
  const double log_prior = target_.space.log_prior(terms);
  return ScoredModel{std::move(terms), log_evidence, log_prior};
}

std::optional<double> GlmScorer::recall(const Indices& terms) const {
  const std::scoped_lock lock(target_.mutex_);
  const auto found = target_.log_evidence_.find(terms);
  return found == target_.log_evidence_.end() ? std::nullopt : std::optional(found->second);
}

double GlmScorer::remember(const Indices& terms) {
  if (const auto known = recall(terms)) return *known;
  const auto model = score(terms);
  const std::scoped_lock lock(target_.mutex_);
  if (target_.log_evidence_.size() >= kMostRemembered) target_.log_evidence_.clear();
  return target_.log_evidence_[terms] = model ? model->log_evidence : -kInfinity;
}

}  // namespace bayesleaps
