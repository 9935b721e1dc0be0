#include "check.hpp"
#include "glm_example.hpp"

namespace bayesleaps::testing {
namespace {

// Three groups of 12 rows. Column 0 marks the second, which has no events, and column 1 the third.
// Every model gives each of its groups one mean, so all its figures have closed forms.
struct Groups {
  explicit Groups(const std::string& family) : is_count(family == "poisson") {
    std::vector<double> x;
    std::vector<double> y;
    for (int group = 0; group < 3; ++group) {
      for (int i = 0; i < kRows; ++i) {
        x.insert(x.end(), {group == 1 ? 1.0 : 0.0, group == 2 ? 1.0 : 0.0});
        y.push_back(i < kEvents[group] ? 1 : 0);
      }
    }
    problem.emplace(Data{MatrixView::row_major(x.data(), 3 * kRows, 2), y.data()}, Glm{family},
                    Terms{});
  }

  // At the mean of rows that share one. It is the limit, 0, where they have no events.
  [[nodiscard]] double log_likelihood(double events, double rows) const {
    if (events == 0) return 0;
    const double mean = events / rows;
    return (events * std::log(mean)) + (is_count ? -events : (rows - events) * std::log1p(-mean));
  }
  // Firth's fit adds half an event to each group, and to a binomial one half a failure too.
  [[nodiscard]] double firth_predictor(double events, double rows) const {
    return std::log((events + 0.5) / (is_count ? rows : rows - events + 0.5));
  }

  static constexpr int kRows = 12;
  static constexpr int kEvents[] = {5, 0, 9};
  bool is_count;
  std::optional<Problem> problem;
};

TEST(separated_rows_score_their_limiting_deviance) {
  for (const char* family : {"binomial", "poisson"}) {
    const Groups groups(family);
    const auto part = [&](int events, int rows) { return groups.log_likelihood(events, rows); };
    const double null = part(14, 36);
    const double price = std::log(36) / 2;
    const Scores wanted{{{}, 0},
                        {{0}, part(14, 24) - null - price},
                        {{1}, part(5, 24) + part(9, 12) - null - price},
                        {{0, 1}, part(5, 12) + part(9, 12) - null - (2 * price)}};
    const Posterior all = every_model(*groups.problem);
    check_scores(all, wanted, 1e-8);
    CHECK_EQUAL(all.glm.separating, {0});
    Searches(*groups.problem, untimed<SearchOptions>(2)).check_against(wanted);
  }
}

TEST(only_separated_models_get_firths_fit) {
  for (const char* family : {"binomial", "poisson"}) {
    const Groups groups(family);
    const auto fits = fits_of(every_model(*groups.problem));
    const Coefficients& both = fits.at({0, 1});
    const double first = groups.firth_predictor(5, 12);
    CHECK_NEAR(both.at(kIntercept), first, 1e-7);
    CHECK_NEAR(both.at(0), groups.firth_predictor(0, 12) - first, 1e-7);
    CHECK_NEAR(both.at(1), groups.firth_predictor(9, 12) - first, 1e-7);
    CHECK_NEAR(fits.at({1}).at(kIntercept), std::log(5.0 / (groups.is_count ? 24 : 19)), 1e-7);
  }
}

// Of a concave function, by ternary search.
template <class Function>
double maximum_of(const Function& function) {
  double low = -5;
  double high = 5;
  while (high - low > 1e-6) {
    const double third = (high - low) / 3;
    if (function(low + third) < function(high - third)) {
      low += third;
    } else {
      high -= third;
    }
  }
  return function(low);
}

// Column 0 marks rows that all leave before any other does.
GlmExample early_and_late(bool breslow) {
  GlmExample example("cox", 33, 2, 7);
  example.breslow = breslow;
  for (int i = 0; i < example.rows; ++i) {
    example.at(i, 0) = i % 3 == 0 ? 1 : 0;
    if (i % 3 != 0) example.y[i] += 1000;
  }
  return example;
}

// In the limit the late rows have no share of an early risk set, so the groups are strata.
TEST(separation_splits_the_risk_sets) {
  for (const bool breslow : {false, true}) {
    const GlmExample example = early_and_late(breslow);
    GlmExample early = example;
    GlmExample late = example;
    for (int i = 0; i < example.rows; ++i) (example.x[i] == 1 ? late : early).weight[i] = 0;
    const auto pooled = [&](double slope) { return example.log_likelihood({{1, slope}}); };
    const auto stratified = [&](double slope) {
      return early.log_likelihood({{1, slope}}) + late.log_likelihood({{1, slope}});
    };
    const double price = std::log(example.sample_size()) / 2;
    const Scores wanted{{{}, 0},
                        {{0}, stratified(0) - pooled(0) - price},
                        {{1}, maximum_of(pooled) - pooled(0) - price},
                        {{0, 1}, maximum_of(stratified) - pooled(0) - (2 * price)}};
    const Posterior all = every_model(example.problem());
    check_scores(all, wanted, 1e-7);
    CHECK_EQUAL(all.glm.separating, {0});
    Searches(example.problem(), untimed<SearchOptions>(2)).check_against(wanted);
  }
}

TEST(firths_cox_fit_maximises_the_penalised_likelihood) {
  for (const bool breslow : {false, true}) {
    const GlmExample example = early_and_late(breslow);
    const auto plain = [&](double slope) { return example.log_likelihood({{0, slope}}); };
    const auto penalised = [&](double slope) {
      const double h = 0.01;
      const double information = ((2 * plain(slope)) - plain(slope + h) - plain(slope - h)) / h / h;
      return plain(slope) + (std::log(information) / 2);
    };
    const double slope = fits_of(every_model(example.problem())).at({0}).at(0);
    CHECK_LESS(penalised(slope - 0.002), penalised(slope));
    CHECK_LESS(penalised(slope + 0.002), penalised(slope));
  }
}

}  // namespace
}  // namespace bayesleaps::testing
