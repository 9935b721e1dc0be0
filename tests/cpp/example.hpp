#pragma once

#include <cmath>
#include <map>
#include <random>
#include <vector>

#include "bayesleaps/search.hpp"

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

}  // namespace bayesleaps::testing
