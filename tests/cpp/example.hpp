#pragma once

#include <algorithm>
#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "bayesleaps/search.hpp"
#include "check.hpp"

namespace bayesleaps::testing {

using Scores = std::map<std::vector<int>, double>;

// Correlated columns, of which the first `signals` make y.
struct Example {
  Example(int row_count, int column_count, int signals, unsigned seed)
      : rows(row_count),
        columns(column_count),
        x(static_cast<std::size_t>(rows) * columns),
        y(rows) {
    std::mt19937 engine(seed);
    std::normal_distribution<double> normal;
    for (int i = 0; i < rows; ++i) {
      const double shared = normal(engine);
      y[i] = 2 + normal(engine);
      for (int j = 0; j < columns; ++j) {
        at(i, j) = normal(engine) + (0.7 * shared) + j;
        if (j < signals) y[i] += at(i, j) / (1 + j);
      }
    }
  }

  double& at(int row, int column) { return x[(static_cast<std::size_t>(column) * rows) + row]; }
  [[nodiscard]] Data data() const {
    return {MatrixView::column_major(x.data(), rows, columns), y.data()};
  }

  int rows;
  int columns;
  std::vector<double> x;
  std::vector<double> y;
};

inline Scores scores_of(const Posterior& posterior) {
  const Models& models = posterior.models;
  Scores scores;
  for (int i = 0; i < models.listed; ++i) {
    scores[{models.terms.begin() + models.start[i], models.terms.begin() + models.start[i + 1]}] =
        models.log_evidence[i];
  }
  return scores;
}

template <class Options>
Options untimed(int threads) {
  Options options;
  options.time_limit.reset();
  options.threads = threads;
  return options;
}

// Every model under BIC and a uniform prior. An infinite window prunes nothing.
inline Posterior every_model(const Problem& problem) {
  auto options = untimed<WindowOptions>(1);
  options.ratio = INFINITY;
  return occam_window(problem, options);
}

// The models within `ratio` of the best.
inline Scores window_of(const Scores& all, double ratio) {
  double best = -INFINITY;
  for (const auto& entry : all) best = std::max(best, entry.second);
  Scores inside;
  for (const auto& entry : all) {
    if (entry.second > best - std::log(ratio)) inside.insert(entry);
  }
  return inside;
}

inline void check_scores(const Posterior& posterior, const Scores& wanted, double tolerance) {
  const Scores found = scores_of(posterior);
  const auto agree = [&](const auto& a, const auto& b) {
    return a.first == b.first && std::abs(a.second - b.second) <= tolerance;
  };
  if (!std::equal(found.begin(), found.end(), wanted.begin(), wanted.end(), agree))
    CHECK_HERE("the models' scores").fail("\n  found  ", found, "\n  wanted ", wanted);
}

// A problem's three searches, with the same priors and the same threads or executor.
struct Searches {
  Searches(const Problem& problem, const SearchOptions& options) {
    WindowOptions narrow;
    AverageOptions whole;
    static_cast<SearchOptions&>(narrow) = static_cast<SearchOptions&>(whole) = options;
    window = occam_window(problem, narrow);
    whole.method = Method::kEnumerate;
    enumerated = average(problem, whole);
    whole.method = Method::kSample;
    whole.tol = 0.02;
    sampled = average(problem, whole);
  }

  // `all` has the score of every model, and the model prior must be uniform.
  void check_against(const Scores& all, const std::vector<int>& always = {}) const {
    const Scores inside = window_of(all, WindowOptions().ratio);
    CHECK(window.exact);
    CHECK(enumerated.exact);
    CHECK_EQUAL(sampled.search.stop_reason, "converged");
    check_scores(window, inside, 1e-6);
    std::vector<double> inclusion(window.inclusion.size());
    double total = 0;
    for (const auto& [model, score] : all) {
      const double weight = std::exp(score - inside.begin()->second);
      total += weight;
      for (const int term : model) inclusion[term] += weight;
      for (const int term : always) inclusion[term] += weight;
    }
    for (std::size_t term = 0; term < inclusion.size(); ++term) {
      CHECK_NEAR(enumerated.inclusion[term], inclusion[term] / total, 1e-6);
      CHECK_NEAR(sampled.inclusion[term], inclusion[term] / total,
                 (5 * sampled.inclusion_error[term]) + 2e-3);
    }
  }

  Posterior window;
  Posterior enumerated;
  Posterior sampled;
};

inline void check_same_bits(const Posterior& found, const Posterior& wanted) {
  CHECK_EQUAL(found.exact, wanted.exact);
  CHECK_EQUAL(found.models.terms, wanted.models.terms);
  CHECK_EQUAL(found.models.log_evidence, wanted.models.log_evidence);
  CHECK_EQUAL(found.models.weight, wanted.models.weight);
  CHECK_EQUAL(found.inclusion, wanted.inclusion);
  CHECK_EQUAL(found.moments.mean, wanted.moments.mean);
}

inline void check_same_bits(const Searches& found, const Searches& wanted) {
  check_same_bits(found.window, wanted.window);
  check_same_bits(found.enumerated, wanted.enumerated);
  check_same_bits(found.sampled, wanted.sampled);
}

}  // namespace bayesleaps::testing
