#include <numeric>

#include "bayesleaps/results.hpp"
#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

// BIC's log Bayes factor, by Gram-Schmidt.
double score_of(const Example& example, const std::vector<int>& columns) {
  const int k = static_cast<int>(columns.size());
  const int rows = example.rows;
  std::vector<double> work(rows, 1.0);
  for (const int j : columns)
    work.insert(work.end(), example.x.begin() + (j * rows), example.x.begin() + ((j + 1) * rows));
  work.insert(work.end(), example.y.begin(), example.y.end());
  const auto dot = [&](const double* a, const double* b) {
    double sum = 0;
    for (int i = 0; i < rows; ++i) sum += a[i] * b[i];
    return sum;
  };
  const double* y = &work[(k + 1) * rows];
  double total = 0;
  for (const double* on = work.data(); on < y; on += rows) {
    const double norm = dot(on, on);
    for (double* later = &work[on - work.data() + rows]; later <= y; later += rows) {
      const double slope = dot(later, on) / norm;
      for (int i = 0; i < rows; ++i) later[i] -= slope * on[i];
    }
    if (on == work.data()) total = dot(y, y);
  }
  return -((rows * std::log(dot(y, y) / total)) + (k * std::log(rows))) / 2;
}

// The last term has 67 columns. It is useless, weak, or so strong that an enumeration takes it
// in from the start.
TEST(a_wide_term_matches_brute_force) {
  Terms terms{{0, 1, 2, 2, 2}, {}, {}};
  terms.term_of_column.resize(72, 3);
  std::vector<int> every_column(72);
  std::iota(every_column.begin(), every_column.end(), 0);
  for (const double strength : {0.0, 0.23, 3.0}) {
    Example example(200, 72, 2, 1);
    for (int i = 0; i < example.rows; ++i) {
      for (int j = 5; j < 71; ++j)
        example.y[i] += (j % 2 == 0 ? 1 : -1) * strength * example.at(i, j);
    }
    Scores wanted;
    for (int bits = 0; bits < 16; ++bits) {
      std::vector<int> model;
      std::vector<int> columns;
      for (const int j : every_column) {
        const int term = terms.term_of_column[j];
        if ((bits >> term & 1) == 0) continue;
        columns.push_back(j);
        if (model.empty() || model.back() != term) model.push_back(term);
      }
      wanted[model] = score_of(example, columns);
    }
    const Problem problem(example.data(), terms);
    const Posterior all = every_model(problem);
    check_scores(all, wanted, 1e-7);
    const Searches found(problem, untimed<SearchOptions>(3));
    found.check_against(wanted);
    // An enumeration passes moments up its tree, where a window fits each model.
    CHECK_NEAR(Results(found.enumerated).effects(every_column).mean(),
               Results(all).effects(every_column).mean(), 1e-5);
  }
}

// Each layout ends at its last value, so that a sanitizer sees any read past it.
TEST(wide_data_is_read_in_place_in_any_layout_and_may_then_go) {
  Example example(21, 67, 2, 2);
  const int rows = example.rows;
  const int columns = example.columns;
  Scores wanted{{{}, 0}};
  for (int j = 0; j < columns; ++j) {
    wanted[{j}] = score_of(example, {j});
    for (int i = 0; i < j; ++i) wanted[{i, j}] = score_of(example, {i, j});
  }
  auto options = untimed<SearchOptions>(2);
  options.max_size = 2;
  const std::vector<double> predicted =
      Results(Searches(Problem(example.data()), options).window).predict(example.data().x).mean();
  const std::pair<int, int> strides[] = {{1, rows}, {columns, 1}, {2, (2 * rows) + 3}};
  for (const auto& [down, across] : strides) {
    std::optional<Searches> found;
    {
      std::vector<double> x(((rows - 1) * down) + ((columns - 1) * across) + 1, NAN);
      for (int i = 0; i < rows; ++i) {
        for (int j = 0; j < columns; ++j) x[(i * down) + (j * across)] = example.at(i, j);
      }
      const Problem problem({{x.data(), rows, columns, down, across}, example.y.data()});
      CHECK(problem.borrows_data());
      found.emplace(problem, options);
    }
    found->check_against(wanted);
    CHECK_NEAR(Results(found->window).predict(example.data().x).mean(), predicted, 1e-9);
  }
}

}  // namespace
}  // namespace bayesleaps::testing
