#include "glm/design.hpp"

#include <utility>

namespace bayesleaps {
namespace {

constexpr int kSpreadRows = 64;
// Efron's terms for many tied events change slowly. A run of them that is this share of those left
// is summed by a two-point Gauss rule, to 1e-10 of an event, so huge frequencies cost little.
constexpr double kRunShare = 1.0 / 64;

Buffer padded_copy(const std::vector<double>& values, int size) {
  Buffer out(size);
  std::fill(std::copy(values.begin(), values.end(), out.begin()), out.end(), 0.0);
  return out;
}

double x_log_x(double x) { return x > 0 ? x * std::log(x) : 0; }

// As if each row were repeated as often as its weight says. A last fraction of an event counts as
// that fraction of a term.
void add_efron_terms(int tied, int end, double events, std::vector<RiskSet>& sets) {
  for (double done = 0; events - done > 1e-9 * std::min(events, 1e6) + 1e-14 * events;) {
    const double run = std::floor((events - done) * kRunShare);
    if (run <= 2) {
      sets.push_back({tied, end, done / events, std::min(1.0, events - done)});
      done += 1;
      continue;
    }
    for (const double side : {-1, 1}) {
      const double node = done + ((run - 1) / 2) + (side * std::sqrt((square(run) - 1) / 12));
      sets.push_back({tied, end, node / events, run / 2});
    }
    done += run;
  }
}

double median(std::vector<double>& values) {
  const auto middle = values.begin() + (length(values) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

}  // namespace

Family family_named(const std::string& name) {
  if (name == "binomial") return Family::kBinomial;
  if (name == "poisson") return Family::kPoisson;
  require(name == "cox", R"(family must be "binomial", "poisson" or "cox")");
  return Family::kCox;
}

double typical_spread(int rows, const std::function<double(int)>& value) {
  std::vector<double> sample;
  for (int i = 0; i < rows; i += 1 + (rows / kSpreadRows)) sample.push_back(value(i));
  const double centre = median(sample);
  for (double& entry : sample) entry = std::abs(entry - centre);
  erase_where(sample, [](double distance) { return distance == 0; });
  return sample.empty() ? kInfinity : median(sample);
}

GlmDesign::GlmDesign(GlmRows data, Block columns, int forced, bool intercept_first,
                     const Indices& starts)
    : source(std::move(data)),
      family(family_named(source.family)),
      x(std::move(columns)),
      fixed(index_range(family == Family::kCox && intercept_first ? 1 : 0, forced)),
      has_intercept(intercept_first && family != Family::kCox),
      y(padded_copy(source.y, padded_rows())),
      log_y(padded_copy({}, padded_rows())),
      weight(padded_copy(source.weight, padded_rows())),
      offset(padded_copy(source.offset, padded_rows())) {
  for (const int start : starts) first.push_back(forced + start);
  measure_response();
  if (family == Family::kCox) lay_out_risk_sets();
  measure_columns();
}

void GlmDesign::measure_response() {
  for (int i = 0; i < rows(); ++i) {
    sample_size += weight[i];
    if (family == Family::kBinomial) saturated -= weight[i] * (x_log_x(y[i]) + x_log_x(1 - y[i]));
    if (family == Family::kPoisson && y[i] > 0) {
      log_y[i] = std::log(y[i]);
      loss_scale += weight[i] * y[i] * (1 + std::abs(log_y[i]));
    }
  }
  loss_scale += sample_size * (family == Family::kCox ? 10 : 1);
  unit = std::min(1.0, sample_size / rows());
}

void GlmDesign::lay_out_risk_sets() {
  sample_size = 0;
  for (int tied = 0, end = 1; tied < rows(); tied = end++) {
    if (source.event[tied] == 0) continue;
    double events = weight[tied];
    for (; end < rows() && y[end] == y[tied]; ++end) events += weight[end];
    sample_size += events;
    const int known = length(risk_sets);
    if (source.breslow) {
      risk_sets.push_back({tied, end, 0, events});
    } else {
      add_efron_terms(tied, end, events, risk_sets);
    }
    for (int e = known; e < length(risk_sets); ++e) {
      saturated += risk_sets[e].events * std::log(events * (1 - risk_sets[e].gone));
    }
  }
}

void GlmDesign::measure_columns() {
  for (int j = 0; j < x.rows(); ++j) {
    reach.push_back(x.matrix().row(j).cwiseAbs().maxCoeff());
    outlier_ratio =
        std::max(outlier_ratio, reach[j] / typical_spread(rows(), [&](int i) { return x[j][i]; }));
  }
}

Indices GlmDesign::columns_of(const Indices& terms) const {
  Indices columns = fixed;
  columns.reserve(fixed.size() + terms.size());
  for (const int term : terms) {
    for (int column = first[term]; column < first[term + 1]; ++column) columns.push_back(column);
  }
  return columns;
}

double GlmDesign::column_penalty(const Evidence& evidence) const {
  if (evidence.name == "aic") return 1;
  if (evidence.name == "bic") return std::log(sample_size) / 2;
  throw InputError("evidence must be BIC() or AIC() for the " + source.family +
                   " family. The others hold only for linear models");
}

}  // namespace bayesleaps
