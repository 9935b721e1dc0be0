// Sparse and small-type matrices, cross products, stored problems and credible sets, without
// Python.

#include "bayesleaps/bayesleaps.hpp"
#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

// Mostly zeros, in each form.
struct Counts : Example {
  Counts(int row_count, int column_count) : Example(row_count, column_count, 2, 0) {
    for (int j = 0; j < columns; ++j) {
      for (int i = 0; i < rows; ++i) {
        at(i, j) = std::max(0.0, std::round(at(i, j) - j));
        small.push_back(static_cast<std::int8_t>(at(i, j)));
        if (at(i, j) == 0) continue;
        row.push_back(i);
        value.push_back(at(i, j));
      }
      start.push_back(static_cast<int>(row.size()));
    }
  }
  [[nodiscard]] std::vector<AnyMatrix> forms() const {
    return {AnyMatrix::dense(small.data(), rows, columns, 1, rows),
            AnyMatrix::sparse(rows, columns, start.data(), row.data(), value.data())};
  }

  std::vector<std::int8_t> small;
  std::vector<int> start{0};
  std::vector<int> row;
  std::vector<double> value;
};

void check_alike(const Posterior& found, const Posterior& expected) {
  CHECK_EQUAL(found.inclusion.size(), expected.inclusion.size());
  for (std::size_t j = 0; j < found.inclusion.size(); ++j)
    CHECK_NEAR(found.inclusion[j], expected.inclusion[j], 1e-6);
}

TEST(every_storage_gives_the_dense_answer) {
  auto options = untimed<AverageOptions>(2);
  options.tol = 0.05;
  options.max_size = 2;
  for (const int columns : {6, 70}) {
    Counts example(60, columns);
    for (double& y : example.y) y = y > 3 ? 1 : 0;
    Glm logistic;
    logistic.family = "binomial";
    for (const AnyMatrix& form : example.forms()) {
      Data data = example.data();
      data.matrix = form;
      check_alike(average(Problem(data), options), average(Problem(example.data()), options));
      const Posterior fit = average(Problem(data, logistic, {}), options);
      check_alike(fit, average(Problem(example.data(), logistic, {}), options));
      CHECK_NEAR(Results(fit).predict(form).mean()[59],
                 Results(fit).predict(example.data().x).mean()[59], 1e-12);
    }
  }
}

TEST(a_sparse_matrix_must_be_well_formed) {
  const int start[] = {0, 2};
  const int row[] = {1, 0};
  const double value[] = {1, 1};
  CHECK_REFUSED("ascending", AnyMatrix::sparse(2, 1, start, row, value));
}

TEST(cross_products_and_stored_problems_keep_the_answer_and_its_credible_sets) {
  constexpr int kRows = 150;
  constexpr int kColumns = 5;
  Example example(kRows, kColumns, 1, 0);
  for (int i = 0; i < kRows; ++i) example.at(i, 3) = 2 * example.at(i, 0);
  const auto product = [](const double* a, const double* b) {
    double sums[3] = {};
    for (int i = 0; i < kRows; ++i) sums[0] += a[i], sums[1] += b[i], sums[2] += a[i] * b[i];
    return sums[2] - (sums[0] * sums[1] / kRows);
  };
  const double* y = example.y.data();
  std::vector<double> xtx;
  std::vector<double> xty;
  for (int j = 0; j < kColumns; ++j) {
    xty.push_back(product(&example.at(0, j), y));
    for (int k = 0; k < kColumns; ++k) xtx.push_back(product(&example.at(0, j), &example.at(0, k)));
  }
  const Problem rows(example.data());
  const Problem products = Problem::of_products(
      {MatrixView::row_major(xtx.data(), kColumns, kColumns), xty.data(), product(y, y), kRows});
  for (const Problem& problem : {products, Problem::restored(rows.stored(), {})}) {
    const Posterior posterior = every_model(problem);
    check_alike(posterior, every_model(rows));
    const std::vector<CredibleSet> sets = credible_sets(posterior);
    CHECK_EQUAL(static_cast<int>(sets.size()), 1);
    CHECK_EQUAL(sets[0].terms[0] + sets[0].terms[1], 3);
    CHECK_NEAR(sets[0].probability, any_inclusion(posterior, {0, 3}), 1e-12);
  }
}

}  // namespace
}  // namespace bayesleaps::testing
