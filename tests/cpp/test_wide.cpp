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

// Terms of 1, 1, 3 and `width` columns.
struct WideTerm {
  WideTerm(int width, double strength) : example(200, 5 + width, 2, 1), columns(5 + width) {
    std::iota(columns.begin(), columns.end(), 0);
    terms.term_of_column.resize(example.columns, 3);
    for (int j = 5; j + 1 < example.columns; j += 2) {
      for (int i = 0; i < example.rows; ++i)
        example.y[i] += strength * (example.at(i, j) - example.at(i, j + 1));
    }
    for (int bits = 0; bits < 16; ++bits) {
      std::vector<int> model;
      std::vector<int> in;
      for (const int j : columns) {
        const int term = terms.term_of_column[j];
        if (((bits >> term) & 1) == 0) continue;
        in.push_back(j);
        if (model.empty() || model.back() != term) model.push_back(term);
      }
      scores[model] = score_of(example, in);
    }
  }

  Example example;
  Terms terms{{0, 1, 2, 2, 2}, {}, {}};
  std::vector<int> columns;
  Scores scores;
};

// It is useless, weak, or so strong that an enumeration takes it in from the start.
TEST(a_term_of_over_64_columns_matches_brute_force) {
  for (const double strength : {0.0, 0.23, 3.0}) {
    const WideTerm wide(67, strength);
    const Problem problem(wide.example.data(), wide.terms);
    const Posterior all = every_model(problem);
    check_scores(all, wide.scores, 1e-7);
    check_scores(occam_window(problem, untimed<WindowOptions>(3)), window_of(wide.scores, 20),
                 1e-7);
    auto options = untimed<AverageOptions>(3);
    options.evidence = Evidence::bic();
    options.model_prior = ModelPrior::uniform();
    options.method = Method::kEnumerate;
    const Posterior enumerated = average(problem, options);
    CHECK_NEAR(enumerated.inclusion, all.inclusion, 1e-6);
    // An enumeration passes moments up its tree, where a window fits each model.
    CHECK_NEAR(Results(enumerated).effects(wide.columns).mean(),
               Results(all).effects(wide.columns).mean(), 1e-5);
  }
}

// The sampler factors the term's block at every step, so this one is narrower.
TEST(a_term_of_many_columns_is_sampled) {
  const WideTerm wide(19, 0.19);
  Searches(Problem(wide.example.data(), wide.terms), untimed<SearchOptions>(3))
      .check_against(wide.scores);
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
