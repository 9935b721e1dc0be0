#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "bayesleaps/results.hpp"
#include "example.hpp"

namespace bayesleaps::testing {

inline constexpr std::array kFamilies{"binomial", "poisson", "cox"};

// By column, with kIntercept for the intercept.
using Coefficients = std::map<int, double>;

// Rows with frequencies and an offset, whose response follows the first two columns. Times are
// rounded up to quarters, so most are tied. The likelihoods are written as their definitions.
struct GlmExample : Example {
  GlmExample(std::string name, int row_count, int column_count, unsigned seed)
      : Example(row_count, column_count, 0, seed),
        family(std::move(name)),
        weight(rows),
        offset(rows),
        event(rows) {
    std::mt19937 engine(seed + 1);
    std::uniform_real_distribution<double> uniform;
    for (int i = 0; i < rows; ++i) {
      weight[i] = i % 5 == 4 ? 0 : 1 + (i % 2);
      offset[i] = uniform(engine) - 0.5;
      const double rate = std::exp(offset[i] + (0.7 * at(i, 0)) - (0.4 * at(i, 1)));
      if (family == "binomial") y[i] = uniform(engine) < rate / (1 + rate) ? 1 : 0;
      if (family == "poisson") y[i] = std::poisson_distribution<int>(rate)(engine);
      if (family == "cox") y[i] = std::ceil(-4 * std::log1p(-uniform(engine)) / rate) / 4;
      event[i] = uniform(engine) < 0.75 ? 1 : 0;
    }
    if (family == "poisson") dispersion = 1;
  }

  [[nodiscard]] Data data() const { return {Example::data().x, y.data(), weight.data()}; }
  [[nodiscard]] Glm glm() const {
    return {family, family == "cox" ? event.data() : nullptr, offset.data(), breslow, dispersion};
  }
  [[nodiscard]] Problem problem() const { return {data(), glm(), {}}; }

  [[nodiscard]] double sample_size() const {
    double total = 0;
    for (int i = 0; i < rows; ++i) total += weight[i] * (family == "cox" ? event[i] : 1);
    return total;
  }

  [[nodiscard]] std::vector<double> predictors(const Coefficients& coefficients) const {
    std::vector<double> eta = offset;
    for (const auto& [column, value] : coefficients) {
      for (int i = 0; i < rows; ++i)
        eta[i] += value * (column == kIntercept ? 1 : x[(column * rows) + i]);
    }
    return eta;
  }

  // The denominators of the partial likelihood, one for each event.
  struct PartialTerm {
    double time;
    double risk;
  };
  [[nodiscard]] std::vector<PartialTerm> partial_terms(const std::vector<double>& eta) const {
    std::vector<PartialTerm> terms;
    for (const double time : std::set<double>(y.begin(), y.end())) {
      double at_risk = 0;
      double failing = 0;
      double events = 0;
      for (int i = 0; i < rows; ++i) {
        if (y[i] < time) continue;
        at_risk += weight[i] * std::exp(eta[i]);
        if (y[i] > time || event[i] == 0) continue;
        failing += weight[i] * std::exp(eta[i]);
        events += weight[i];
      }
      for (int gone = 0; gone < events; ++gone)
        terms.push_back({time, at_risk - (breslow ? 0 : failing * gone / events)});
    }
    return terms;
  }

  // Up to a constant.
  [[nodiscard]] double log_likelihood(const Coefficients& coefficients) const {
    const std::vector<double> eta = predictors(coefficients);
    double total = 0;
    if (family == "cox") {
      for (int i = 0; i < rows; ++i) total += weight[i] * event[i] * eta[i];
      for (const PartialTerm& term : partial_terms(eta)) total -= std::log(term.risk);
      return total;
    }
    const bool is_count = family == "poisson";
    for (int i = 0; i < rows; ++i) {
      const double rate = std::exp(eta[i]);
      total += weight[i] * ((y[i] * eta[i]) - (is_count ? rate : std::log1p(rate)));
    }
    return total;
  }

  std::string family;
  std::vector<double> weight;
  std::vector<double> offset;
  std::vector<double> event;
  bool breslow = false;
  std::optional<double> dispersion;
};

// The library's estimates in each listed model, where every column is a term.
inline std::map<std::vector<int>, Coefficients> fits_of(const Posterior& posterior) {
  const Models& models = posterior.models;
  const Results results(posterior);
  std::map<std::vector<int>, Coefficients> fits;
  for (int i = 0; i < models.listed; ++i) {
    std::vector<int> columns(models.terms.begin() + models.start[i],
                             models.terms.begin() + models.start[i + 1]);
    Coefficients& fit = fits[columns];
    if (posterior.basis.has_intercept) columns.push_back(kIntercept);
    const std::vector<double> means = results.estimates(columns, i + 1).mean;
    for (std::size_t j = 0; j < columns.size(); ++j)
      fit[columns[j]] = means[(i * columns.size()) + j];
  }
  return fits;
}

}  // namespace bayesleaps::testing
