#include "glm/family.hpp"

#include <sstream>

namespace bayesleaps {

const Family& binomial_family();
const Family& probit_family();
const Family& cloglog_family();
const Family& poisson_family();
const Family& negative_binomial_family();
const Family& gamma_family();
const Family& ordinal_family();
const Family& multinomial_family();
const Family& cox_family();

namespace {

// Past this the rounding error of a log likelihood is as large as the differences that matter.
constexpr double kMostCases = 1e15;
// exp of a wider span leaves no room for the columns' own effects.
constexpr double kWidestOffset = 200;
// A count that was computed, as a rate times an exposure, is whole to about this.
constexpr double kCountRounding = 1e-7;
// No data has more, and the weights over it stay far from underflow.
constexpr double kMostDispersion = 1e12;

std::vector<const Family*> all_families() {
  return {&binomial_family(),
          &probit_family(),
          &cloglog_family(),
          &poisson_family(),
          &negative_binomial_family(),
          &gamma_family(),
          &ordinal_family(),
          &multinomial_family(),
          &cox_family()};
}

}  // namespace

const Family& family_named(const std::string& name) {
  std::string known;
  for (const Family* family : all_families()) {
    if (family->traits.name == name) return *family;
    known += (known.empty() ? "\"" : ", \"") + family->traits.name + "\"";
  }
  throw InputError("family must be one of " + known);
}

double Family::log_base_measure(double /*outcome*/, double /*dispersion*/) const {
  throw InputError("in this family one linear predictor gives no probability to an outcome");
}

Predictors predictors_of(const GlmRows& rows) {
  return rows.active() ? family_named(rows.family).predictors(rows.classes) : Predictors();
}

Cases checked_cases(const Rows& rows, const Glm& glm) {
  const Family& family = family_named(glm.family);
  const FamilyTraits& traits = family.traits;
  const int columns = 1 + (glm.second != nullptr ? 1 : 0);
  if (columns < traits.least_columns || columns > traits.most_columns)
    throw InputError("y must have " + traits.shape);
  require(traits.has_baseline || (glm.entry == nullptr && glm.strata == nullptr),
          "strata and times of entry apply only to a Cox model. Leave them out");
  require(!glm.dispersion || traits.has_dispersion,
          "dispersion applies only to Poisson and binomial counts. Leave it out");
  require(glm.dispersion.value_or(1) >= 1 / kMostDispersion &&
              glm.dispersion.value_or(1) <= kMostDispersion,
          "dispersion must be a number from 1e-12 to 1e12");
  Cases cases(rows, glm);
  family.prepare(cases);
  cases.values.dispersion = glm.dispersion.value_or(1);
  return cases;
}

Vector link_of(const std::string& family, Vector means) {
  const Family& kind = family_named(family);
  for (double& mean : means) mean = kind.link(mean);
  return means;
}

Vector mean_of(const std::string& family, Vector etas) {
  const Family& kind = family_named(family);
  for (double& eta : etas) eta = kind.mean(eta);
  return etas;
}

Vector slope_at(const std::string& family, Vector means) {
  const Family& kind = family_named(family);
  for (double& mean : means) mean = kind.slope(kind.link(mean), mean);
  return means;
}

std::vector<FamilyTraits> glm_families() {
  std::vector<FamilyTraits> traits;
  for (const Family* family : all_families()) traits.push_back(family->traits);
  return traits;
}

Cases::Cases(const Rows& rows, const Glm& glm) {
  row.reserve(rows.kept());
  for (Vector* each : {&values.y, &values.weight}) each->reserve(rows.kept());
  values.family = glm.family;
  values.breslow = glm.breslow;
  for (int i = 0; i < rows.count(); ++i) {
    if (rows.weight(i) == 0) continue;
    row.push_back(i);
    values.weight.push_back(rows.weight(i));
    double total = values.y.emplace_back(rows.response(i));
    if (glm.second != nullptr) total += second.emplace_back(glm.second[i]);
    if (glm.offset != nullptr) total += values.offset.emplace_back(glm.offset[i]);
    if (glm.entry != nullptr) total += values.entry.emplace_back(glm.entry[i]);
    if (glm.strata != nullptr) values.stratum.push_back(glm.strata[i]);
    if (!std::isfinite(total)) throw NonFiniteError("y or offset has a NaN or an infinity");
  }
  const auto [low, high] = std::minmax_element(values.offset.begin(), values.offset.end());
  require(values.offset.empty() || *high - *low < kWidestOffset,
          "offset spans more than 200, but it is on the log scale. For an exposure, pass its log");
}

void Cases::keep(const Indices& places) {
  row = picked(row, places);
  values = cases_of(values, places);
  for (Vector* each : {&second, &trials}) {
    if (!each->empty()) *each = picked(*each, places);
  }
}

GlmRows cases_of(const GlmRows& rows, const Indices& places) {
  GlmRows out;
  out.family = rows.family;
  out.breslow = rows.breslow;
  out.dispersion = rows.dispersion;
  out.classes = rows.classes;
  if (!rows.stratum.empty()) out.stratum = picked(rows.stratum, places);
  for (const auto each :
       {&GlmRows::y, &GlmRows::event, &GlmRows::weight, &GlmRows::offset, &GlmRows::entry}) {
    if (!(rows.*each).empty()) out.*each = picked(rows.*each, places);
  }
  return out;
}

void refuse_outcomes(const Vector& values, bool (*is_wrong)(double), const char* kind,
                     const std::string& advice) {
  const auto first = std::find_if(values.begin(), values.end(), is_wrong);
  if (first == values.end()) return;
  std::ostringstream message;
  message << "y has " << std::count_if(first, values.end(), is_wrong) << ' ' << kind << ", such as "
          << *first << advice;
  throw InputError(message.str());
}

void require_counts(const Vector& values, const std::string& advice) {
  const std::string rest = ", but it must hold counts. " + advice;
  refuse_outcomes(values, [](double y) { return y < 0; }, "negative values", rest);
  refuse_outcomes(
      values, [](double y) { return std::abs(y - std::rint(y)) > kCountRounding; },
      "fractional values", rest);
}

void require_events(const Vector& events, const Vector& weights) {
  const double total = std::inner_product(events.begin(), events.end(), weights.begin(), 0.0);
  require(total > 0, "y has no events at all, so there is nothing to explain");
  require(std::max(total, std::accumulate(weights.begin(), weights.end(), 0.0)) < kMostCases,
          "y and weights add up to over 1e15 cases, more than float64 can compare");
}

}  // namespace bayesleaps
