// Python's tests hold these families to independent fits. Here they run under the sanitizers.

#include <cmath>

#include "bayesleaps/results.hpp"
#include "bayesleaps/search.hpp"
#include "check.hpp"
#include "glm_example.hpp"

namespace bayesleaps::testing {
namespace {

struct FamilyExample : GlmExample {
  FamilyExample(const std::string& name, int row_count, int column_count)
      : GlmExample(name == "probit" || name == "cloglog" ? "binomial"
                   : name == "cox"                       ? name
                                                         : "poisson",
                   row_count, column_count, 7),
        strata(rows),
        entry(rows) {
    family = name;
    dispersion.reset();
    for (int i = 0; i < rows; ++i) {
      if (name == "gamma") y[i] += 0.1 + (0.3 * (i % 4));
      if (name == "negative_binomial") y[i] *= i % 3;
      if (has_classes()) y[i] = std::min(y[i], 2.0);
      strata[i] = i % 3;
      entry[i] = y[i] * (i % 4) / 5;
    }
  }

  [[nodiscard]] bool has_classes() const { return family == "ordinal" || family == "multinomial"; }
  [[nodiscard]] Problem problem(const Terms& terms = {}) const {
    Glm own = glm();
    if (family == "multinomial") own.offset = nullptr;
    if (family == "cox") {
      own.entry = entry.data();
      own.strata = strata.data();
    }
    return {data(), own, terms};
  }

  std::vector<int> strata;
  std::vector<double> entry;
};

constexpr const char* kFurtherFamilies[] = {
    "probit", "cloglog", "negative_binomial", "gamma", "ordinal", "multinomial", "cox"};

TEST(every_search_agrees_in_the_further_families) {
  for (const char* family : kFurtherFamilies) {
    const Problem problem = FamilyExample(family, 71, 7).problem();
    for (const Evidence& evidence : {Evidence::bic(), Evidence::gaussian(1)}) {
      auto options = untimed<WindowOptions>(2);
      options.evidence = evidence;
      options.ratio = std::numeric_limits<double>::infinity();
      Searches(problem, options).check_against(scores_of(occam_window(problem, options)));
    }
  }
}

TEST(the_further_families_read_wide_data_and_store_their_fits) {
  for (const char* family : kFurtherFamilies) {
    const FamilyExample example(family, 61, 70);
    auto options = untimed<WindowOptions>(2);
    options.max_size = 2;
    const Results results(occam_window(example.problem(), options));
    const Results stored(results.without_rows());
    const MatrixView rows = example.data().x;
    const auto predicted = [&](const Results& from) {
      return (example.has_classes() ? from.predict_classes(rows) : from.predict(rows))
          .quantile({0.9});
    };
    CHECK_NEAR(predicted(stored), predicted(results), 1e-9);
    CHECK_NEAR(stored.criteria().shape, results.criteria().shape, 1e-9);
    validate(median_model(results.without_rows()).posterior);
  }
}

TEST(chances_of_classes_sum_to_one) {
  for (const char* family : {"ordinal", "multinomial"}) {
    const FamilyExample example(family, 50, 3);
    const Results results(average(example.problem()));
    const std::vector<double> chances =
        response_mean(results.predict_classes(example.data().x), "binomial");
    CHECK_EQUAL(static_cast<int>(chances.size()), 150);
    for (int i = 0; i < 150; i += 3)
      CHECK_NEAR(chances[i] + chances[i + 1] + chances[i + 2], 1, 1e-12);
    CHECK_EQUAL(static_cast<int>(results.effects({kIntercept, kIntercept - 1}).mean().size()), 2);
    CHECK_REFUSED("predict_classes", results.predict(example.data().x));
  }
}

TEST(an_outcomes_quantile_inverts_its_distribution) {
  const FamilyExample example("gamma", 50, 3);
  const Outcomes outcomes(Results(average(example.problem())).predict(example.data().x), "gamma");
  const std::vector<double> ends = outcomes.quantile({0.9});
  CHECK_NEAR(
      outcomes.evaluate(Distributions::Function::kCdf, MatrixView::row_major(ends.data(), 50, 1)),
      std::vector<double>(50, 0.9), 1e-9);
}

TEST(intervals_of_survival_hold_the_curve_in_each_stratum) {
  const FamilyExample example("cox", 90, 3);
  const Results results(single_model(average(example.problem()), 0));
  const MatrixView rows = example.data().x;
  PredictOptions options;
  CHECK_REFUSED("strata", results.survival(rows, {1}, options));
  options.strata = example.strata.data();
  for (const Results& each : {results, Results(results.without_rows())})
    CHECK_NEAR(each.survival_quantiles(rows, {0, 1, 2}, {0.5}, options),
               results.survival(rows, {0, 1, 2}, options), 1e-7);
}

}  // namespace
}  // namespace bayesleaps::testing
