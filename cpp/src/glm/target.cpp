#include "glm/target.hpp"

#include <set>
#include <utility>

namespace bayesleaps {
namespace {

constexpr std::size_t kMostRemembered = 2'000'000;

double freedom_of(const GlmDesign& design) { return design.sample_size - length(design.fixed); }

// Rows that stand for many cases may be fitted exactly.
int room_of(const GlmRegression& data) {
  const double room =
      std::min(data.reduction().sample.freedom(), std::ceil(freedom_of(data.design())) - 1);
  return static_cast<int>(std::max(0.0, room));
}

std::string remedy_for(const GlmDesign& design) {
  return std::string("Set max_size. Here n is ") +
         (design.family == Family::kCox ? "the number of events" : "the number of cases") +
         ", with weights as frequencies";
}

}  // namespace

GlmTarget::GlmTarget(const GlmRegression& regression, const SearchOptions& options)
    : data(regression),
      design(regression.design()),
      penalty(design.column_penalty(options.evidence)),
      space(data.reduction().graph, options, design.sample_size, room_of(data)),
      overfit(!options.max_size, data.reduction().regressors.response(), freedom_of(design),
              remedy_for(design)) {
  require(freedom_of(design) > 0,
          "too few cases or events are left beside the intercept and the always columns; weights "
          "are frequencies in this family, so do not scale them to sum to 1");
}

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
  factor_.compute(terms);
  return factor_.triangle().first_dependent(reduction.magnitudes_of(factor_.columns()),
                                            factor_.size()) < factor_.size();
}

std::optional<ScoredModel> GlmScorer::score(Indices terms) {
  if (is_dependent(terms)) return std::nullopt;
  const ModelSpace& space = target_.space;
  const double gain =
      target_.data.null().loss - newton_.least_loss(target_.design.columns_of(terms));
  if (newton_.separates()) {
    for (const int column : newton_.diverging()) {
      if (!contains(target_.data.lopsided(), column)) continue;
      throw InputError(
          "the fit does not converge, since column {} of X has values over 1e10 times its usual "
          "spread. Recode them if they mark missing values, or transform the column",
          {column});
    }
    Indices named = terms;
    for (int& term : named) term = space.graph().optional[term];
    const std::scoped_lock lock(target_.mutex_);
    target_.diverging_.emplace(std::move(named), newton_.diverging());
  }
  const double log_evidence =
      terms.empty() ? 0 : gain - (target_.penalty * space.count_columns(terms));
  const double log_prior = space.log_prior(terms);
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
