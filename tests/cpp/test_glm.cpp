#include <cmath>
#include <limits>

#include "bayesleaps/results.hpp"
#include "bayesleaps/search.hpp"
#include "check.hpp"
#include "glm_example.hpp"

namespace bayesleaps::testing {
namespace {

TEST(a_two_by_two_table_gives_its_odds_ratio) {
  const std::vector<double> x{0, 1};
  const std::vector<double> successes{10, 30};
  const std::vector<double> failures{40, 20};
  const MatrixView rows = MatrixView::row_major(x.data(), 2, 1);
  const Problem problem({rows, successes.data()}, Glm{"binomial", failures.data()}, {});
  const Results results(occam_window(problem));
  CHECK_NEAR(results.effects({0}).mean()[0], std::log(6.0), 1e-8);
  CHECK_NEAR(response_moments(results.predict(rows), "binomial").mean[1], 0.6, 1e-8);
  CHECK_EQUAL(average(problem).evidence.name, "g_n");
  CHECK_REFUSED("event", Problem({rows, successes.data()}, Glm{"cox"}, {}));
}

// The likelihoods are concave, so coefficients at which the slope is 0 are the maximum.
void check_every_fit(const GlmExample& example) {
  const Posterior all = every_model(example.problem());
  CHECK_EQUAL(all.models.listed, 1 << example.columns);
  const std::map<std::vector<int>, Coefficients> fits = fits_of(all);
  const double null = example.log_likelihood(fits.at({}));
  for (const auto& [model, score] : scores_of(all)) {
    const Coefficients& fit = fits.at(model);
    const double price = static_cast<double>(model.size()) * std::log(example.sample_size()) / 2;
    CHECK_NEAR(score, example.log_likelihood(fit) - null - price, 1e-7);
    for (const auto& entry : fit) {
      Coefficients up = fit;
      Coefficients down = fit;
      up[entry.first] += 1e-5;
      down[entry.first] -= 1e-5;
      CHECK_NEAR((example.log_likelihood(up) - example.log_likelihood(down)) / 2e-5, 0, 1e-3);
    }
  }
}

TEST(glm_fits_maximise_the_likelihood_with_weights_and_an_offset) {
  for (const char* family : kFamilies) check_every_fit(GlmExample(family, 61, 4, 1));
}

TEST(every_search_agrees_under_a_prior_on_the_slopes) {
  for (const char* family : kFamilies) {
    const GlmExample example(family, 61, 5, 3);
    const Problem problem(example.data(), example.glm(), {{0, 1, 2, 2, 3}, {3}, {}});
    for (const Evidence& evidence :
         {Evidence::g_prior("n"), Evidence::gaussian(1), Evidence::robust()}) {
      auto options = untimed<WindowOptions>(2);
      options.evidence = evidence;
      options.ratio = std::numeric_limits<double>::infinity();
      Searches(problem, options).check_against(scores_of(occam_window(problem, options)), {3});
    }
  }
}

TEST(wide_rows_are_read_in_place_and_are_not_in_a_stored_posterior) {
  for (const char* family : kFamilies) {
    const GlmExample example(family, 45, 300, 4);
    auto options = untimed<AverageOptions>(2);
    options.tol = 0.1;
    const Results results(average(example.problem(), options));
    const Posterior stored = results.without_rows();
    CHECK(stored.glm.x.empty() && stored.glm.y.empty() && stored.basis.factor.empty());
    const MatrixView rows = example.data().x;
    CHECK_NEAR(response_mean(Results(stored).predict(rows), family),
               response_moments(results.predict(rows), family).mean, 1e-9);
    validate(median_model(stored).posterior);
  }
}

TEST(cox_fits_maximise_breslows_likelihood_too) {
  GlmExample example("cox", 61, 4, 1);
  const double efron = every_model(example.problem()).models.log_evidence[0];
  example.breslow = true;
  check_every_fit(example);
  // Or else the example would have too few ties to tell the rules apart.
  CHECK_LESS(0.1, std::abs(every_model(example.problem()).models.log_evidence[0] - efron));
}

TEST(survival_curves_average_those_of_the_models) {
  const std::vector<double> times{0, 0.25, 0.6, 1, 100};
  const int rows = 3;
  for (const bool breslow : {false, true}) {
    GlmExample example("cox", 45, 3, 2);
    example.breslow = breslow;
    const Posterior all = every_model(example.problem());
    const Scores scores = scores_of(all);
    double total = 0;
    for (const auto& entry : scores) total += std::exp(entry.second);
    std::vector<double> wanted(rows * times.size());
    for (const auto& [model, fit] : fits_of(all)) {
      const std::vector<double> eta = example.predictors(fit);
      for (std::size_t t = 0; t < times.size(); ++t) {
        double hazard = 0;
        for (const auto& term : example.partial_terms(eta))
          hazard += term.time <= times[t] ? 1 / term.risk : 0;
        for (int i = 0; i < rows; ++i) {
          wanted[(i * times.size()) + t] +=
              std::exp(scores.at(model) - (hazard * std::exp(eta[i]))) / total;
        }
      }
    }
    PredictOptions options;
    options.offset = example.offset.data();
    const MatrixView first_rows{example.x.data(), rows, example.columns, 1, example.rows};
    CHECK_NEAR(Results(all).survival(first_rows, times, options), wanted, 1e-8);
  }
}

TEST(glm_searches_are_right_and_the_same_on_any_threads) {
  for (const char* family : kFamilies) {
    const Problem problem = GlmExample(family, 70, 8, 3).problem();
    const Searches together(problem, untimed<SearchOptions>(3));
    together.check_against(scores_of(every_model(problem)));
    check_same_bits(together, Searches(problem, untimed<SearchOptions>(1)));
  }
}

TEST(threads_share_a_large_glm_tree) {
  for (const char* family : kFamilies) {
    const Problem problem = GlmExample(family, 150, 18, 4).problem();
    const Posterior alone = occam_window(problem, untimed<WindowOptions>(1));
    CHECK(alone.exact);
    check_same_bits(occam_window(problem, untimed<WindowOptions>(4)), alone);
  }
}

TEST(a_glm_of_wide_data_scores_each_column_as_on_its_own) {
  for (const char* family : kFamilies) {
    const GlmExample example(family, 41, 70, 5);
    const Problem problem = example.problem();
    CHECK(problem.borrows_data());
    Scores wanted{{{}, 0}};
    for (int j = 0; j < example.columns; ++j) {
      Data one = example.data();
      one.x = MatrixView::column_major(&example.x[j * example.rows], example.rows, 1);
      wanted[{j}] = scores_of(every_model(Problem(one, example.glm(), {}))).at({0});
    }
    auto options = untimed<SearchOptions>(2);
    options.max_size = 1;
    Searches(problem, options).check_against(wanted);
  }
}

TEST(a_saturated_table_may_have_every_term_forced) {
  const std::vector<double> x{0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 1};
  const std::vector<double> counts{40, 10, 20, 30};
  const Problem problem({MatrixView::row_major(x.data(), 4, 3), counts.data()}, Glm{"poisson"},
                        {{}, {0, 1, 2}, {}});
  const Searches found(problem, untimed<SearchOptions>(2));
  for (const Posterior& posterior : {found.window, found.enumerated, found.sampled}) {
    check_scores(posterior, {{{}, 0}}, 1e-9);
    CHECK_EQUAL(posterior.inclusion, {1, 1, 1});
    CHECK_EQUAL(posterior.glm.dispersion, 1);
    const Distributions effects = Results(posterior).effects({kIntercept, 0, 1, 2});
    CHECK_NEAR(effects.mean(), {std::log(40), std::log(0.25), std::log(0.5), std::log(6)}, 1e-8);
    CHECK_NEAR(effects.sd()[3], std::sqrt((1 / 40.0) + (1 / 10.0) + (1 / 20.0) + (1 / 30.0)), 1e-8);
  }
}

TEST(dispersion_is_pearsons_and_scales_the_evidence_and_the_variances) {
  const std::vector<double> x{0, 0, 0, 0, 0, 1, 1, 1, 1, 1};
  const std::vector<double> counts{1, 19, 4, 16, 10, 10, 50, 20, 40, 30};
  const double pearson = (234.0 / 10) + (1000.0 / 30);
  const double gain = (50 * std::log(10.0 / 20)) + (150 * std::log(30.0 / 20));
  for (const std::optional<double> given : {std::optional<double>(), {1.0}, {2.5}}) {
    Glm glm{"poisson"};
    glm.dispersion = given;
    const Posterior all =
        every_model(Problem({MatrixView::row_major(x.data(), 10, 1), counts.data()}, glm, {}));
    const double dispersion = given.value_or(pearson / 8);
    CHECK_NEAR(all.glm.dispersion, dispersion, 1e-6);
    check_scores(all, {{{}, 0}, {{0}, (gain / dispersion) - (std::log(10) / 2)}}, 1e-6);
    const Distributions slope = Results(all).effects({0}, true);
    CHECK_NEAR(slope.mean()[0], std::log(3), 1e-6);
    CHECK_NEAR(slope.sd()[0], std::sqrt(dispersion * ((1 / 50.0) + (1 / 150.0))), 1e-6);
  }
}

}  // namespace
}  // namespace bayesleaps::testing
