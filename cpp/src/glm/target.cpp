#include "glm/target.hpp"

#include <set>
#include <utility>

namespace bayesleaps {
namespace {

// Shares that were rounded to two digits still sum to less.
constexpr double kLeastCases = 1.5;
// About 100 MB. A fit takes two of these for each column, and so many more.
constexpr double kMostRemembered = 1.2e7;
constexpr double kValuesBesideColumns = 28;

double freedom_of(const GlmDesign& design) {
  // In columns of the data, where all the intercepts are one.
  const auto [intercepts, blocks] = design.predictors;
  const int fixed = length(design.fixed) - (design.has_intercept ? intercepts - blocks : 0);
  return design.response->sample_size - (1.0 * fixed / blocks);
}

// Counts, and rows that stand for many cases, may be fitted exactly.
int room_of(const GlmRegression& data) {
  const double cells = data.reduction().most_independent;
  if (data.has_counts()) return static_cast<int>(cells);
  return static_cast<int>(std::clamp(std::ceil(freedom_of(data.design())) - 1, 0.0, cells));
}

OverfitGuard guard_for(const GlmRegression& data, const SearchOptions& options, bool has_prior) {
  const Response& response = *data.design().response;
  const Vector& weights = response.source.weight;
  const bool scaled_down = std::accumulate(weights.begin(), weights.end(), 0.0) < response.cases();
  const std::string meaning = "Here n is the number of " + data.design().family->traits.sample_unit;
  const std::string remedy =
      scaled_down
          ? meaning +
                ", and weights are frequencies in this family, but these average "
                "below 1. Scale them to the cases that they stand for"
          : "Set max_size, or use evidence=GPrior(\"n\") with model_prior=BetaBinomial(). " +
                meaning + ", with weights as frequencies";
  const int columns = data.reduction().regressors.response();
  const bool saturates_at_most = data.has_counts() && columns <= room_of(data);
  return {!has_prior && !options.max_size && !saturates_at_most, columns,
          data.has_counts() ? room_of(data) : freedom_of(data.design()), remedy};
}

// With n at most 1, BIC would not charge for a column.
const GlmDesign& with_enough_cases(const GlmRegression& data) {
  const GlmDesign& design = data.design();
  const Vector& weights = design.response->source.weight;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (total < kLeastCases && total < design.response->cases()) {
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

std::shared_ptr<const Fitted> FitMemo::find(const Indices& terms) const {
  const std::scoped_lock lock(mutex_);
  const auto found = fits_.find(terms);
  return found == fits_.end() ? nullptr : found->second;
}

std::shared_ptr<const Fitted> FitMemo::add(const Indices& terms, Fitted fit) {
  const double values = kValuesBesideColumns + (2 * length(fit.columns));
  auto shared = std::make_shared<const Fitted>(std::move(fit));
  const std::scoped_lock lock(mutex_);
  if ((values_ += values) > kMostRemembered) {
    fits_.clear();
    values_ = values;
  }
  return fits_.try_emplace(terms, std::move(shared)).first->second;
}

GlmTarget::GlmTarget(const GlmRegression& regression, const SearchOptions& options)
    : data(regression),
      design(with_enough_cases(regression)),
      evidence(make_glm_evidence(options.evidence, data.null(), data.reduction().sample.columns)),
      space(data.reduction().graph, options, design.response->sample_size,
            static_cast<int>(std::min<double>(
                room_of(data), evidence->most_columns() / design.predictors.blocks))),
      overfit(guard_for(regression, options, evidence->prior() != nullptr)) {
  if (evidence->prior() != nullptr && !design.response->margins.are_complete &&
      !data.null().diverging.empty() && data.null().released.empty()) {
    throw InputError(
        "the always columns {} have no finite coefficients, which with late entry a prior on the "
        "slopes cannot allow for. Make them optional, or use BIC()",
        design.data_columns_of(data.null().diverging));
  }
}

std::shared_ptr<FitMemo> GlmTarget::fits_near(const Indices& home) const {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(home_, home) != home || !near_home_) near_home_ = std::make_shared<FitMemo>();
  return near_home_;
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

double GlmScorer::log_evidence(const Indices& terms, const Hints& hints) {
  assert(std::is_sorted(terms.begin(), terms.end()));
  if (terms.empty()) {
    note_separation({}, target_.data.null().diverging);
    return 0;
  }
  const double value =
      target_.evidence->log_bayes_factor(target_.design.columns_of(terms), newton_, hints);
  if (target_.design.family->traits.outcomes == "amounts" &&
      newton_.fit().point.shape() == target_.design.response->most_shape) {
    throw InputError(
        "the columns {} fit y to within 1e-5 of its size, which leaves no shape to estimate. "
        "Remove a column that y was computed from",
        target_.design.data_columns_of(target_.design.columns_of(terms)));
  }
  if (!newton_.diverging().empty()) note_separation(terms, newton_.diverging());
  return value;
}

std::optional<ScoredModel> GlmScorer::score(Indices terms) {
  if (is_dependent(terms)) return std::nullopt;
  const double value = log_evidence(terms, {});
  const double log_prior = target_.space.log_prior(terms);
  return ScoredModel{std::move(terms), value, log_prior};
}

std::optional<ScoredModel> GlmScorer::score_once(Indices terms) {
  const double value = remember(terms)->log_evidence;
  if (value == -kInfinity) return std::nullopt;
  const double log_prior = target_.space.log_prior(terms);
  return ScoredModel{std::move(terms), value, log_prior};
}

std::shared_ptr<const Fitted> GlmScorer::remember(const Indices& terms) {
  FitMemo& memo = target_.final_fits();
  if (auto known = memo.find(terms)) return known;
  if (is_dependent(terms)) return memo.add(terms, {-kInfinity, {}, {}, true});
  return remember(terms, memo, [] { return Hints(); });
}

std::shared_ptr<const Fitted> GlmScorer::remember(const Indices& terms, FitMemo& memo,
                                                  const std::function<Hints()>& hints) {
  if (auto known = memo.find(terms)) return known;
  const NullFit& null = target_.data.null();
  const double value = log_evidence(terms, hints());
  if (terms.empty()) return memo.add(terms, {value, null.kept, null.mode});
  return memo.add(terms, {value, newton_.separation().columns(), newton_.coefficients(),
                          newton_.diverging().size() > null.diverging.size() ||
                              (target_.evidence->prior() == nullptr &&
                               newton_.separation().released().size() > null.released.size())});
}

}  // namespace bayesleaps
