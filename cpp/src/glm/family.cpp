#include "glm/family.hpp"

#include <sstream>

namespace bayesleaps {

const Family& binomial_family();
const Family& poisson_family();
const Family& cox_family();

namespace {

// Past this the rounding error of a log likelihood is as large as the differences that matter.
constexpr double kMostCases = 1e15;
// exp of a wider span leaves no room for the columns' own effects.
constexpr double kWidestOffset = 200;
// A count that was computed, as a rate times an exposure, is whole to about this.
constexpr double kCountRounding = 1e-7;

std::vector<const Family*> all_families() {
  return {&binomial_family(), &poisson_family(), &cox_family()};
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
    if (!std::isfinite(total)) throw NonFiniteError("y or offset has a NaN or an infinity");
  }
  const auto [low, high] = std::minmax_element(values.offset.begin(), values.offset.end());
  require(values.offset.empty() || *high - *low < kWidestOffset,
          "offset spans more than 200, but it is on the log scale. For an exposure, pass its log");
}

void Cases::keep(const Indices& places) {
  row = picked(row, places);
  for (Vector* each : {&values.y, &values.weight, &values.offset, &second, &trials}) {
    if (!each->empty()) *each = picked(*each, places);
  }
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
