#include <cstring>
#include <thread>

#include "bayesleaps/bayesleaps.h"
#include "bayesleaps/bayesleaps.hpp"
#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

bayesleaps_data data_of(const Example& example) {
  bayesleaps_data data{};
  data.x = {example.x.data(), example.rows, example.columns, 1, example.rows};
  data.y = example.y.data();
  return data;
}

struct Call {
  Call(decltype(bayesleaps_average) search, const bayesleaps_data& data,
       const bayesleaps_options& options = bayesleaps_default_options())
      : status(search(&data, &options, &fit, &error)), summary(bayesleaps_summarize(fit)) {}
  Call(const Call&) = delete;
  ~Call() { bayesleaps_free(fit); }

  [[nodiscard]] bool gives(const Posterior& wanted) const {
    return status == BAYESLEAPS_OK && summary.model_count == wanted.models.listed &&
           std::vector(summary.inclusion, summary.inclusion + summary.term_count) ==
               wanted.inclusion;
  }
  [[nodiscard]] bool refuses(const char* words) const {
    return status == BAYESLEAPS_BAD_INPUT && fit == nullptr &&
           std::strstr(error.message, words) != nullptr;
  }

  bayesleaps_fit* fit = nullptr;
  bayesleaps_error error{};
  bayesleaps_status status;
  bayesleaps_summary summary;
};

TEST(c_passes_on_clusters_and_exclusive_terms) {
  const Example example(60, 4, 3, 0);
  std::vector<int> cluster(60);
  for (int i = 0; i < 60; ++i) cluster[i] = i / 3;
  const std::vector<int> lists{7, -1, 7, -1};
  Terms terms;
  terms.exclusive = {{0, 2}};
  for (const bool by_rows : {false, true}) {
    Data data = example.data();
    bayesleaps_data plain = data_of(example);
    plain.cluster = data.cluster = by_rows ? nullptr : cluster.data();
    plain.unequal_variance = by_rows ? 1 : 0;
    data.equal_variance = !by_rows;
    plain.exclusive = lists.data();
    CHECK(Call(bayesleaps_average, plain).gives(average(Problem(data, terms))));
  }
}

TEST(c_passes_on_the_terms_and_options) {
  const Example example(40, 7, 4, 0);
  const std::vector<double> weights(example.x.end() - 40, example.x.end());
  const Terms terms{{0, 1, 1, 2, 3, 4, 5}, {5}, {{2, 3}}, false};
  const Problem problem({example.data().x, example.y.data(), weights.data()}, terms);
  const int parents[] = {2, 3};
  bayesleaps_data data = data_of(example);
  data.weights = weights.data();
  data.term_of_column = terms.term_of_column.data();
  data.always = terms.always.data();
  data.parents = parents;
  data.always_count = data.parent_count = 1;
  data.no_intercept = 1;
  CHECK(Call(bayesleaps_occam_window, data).gives(occam_window(problem)));
  CHECK(Call(bayesleaps_average, data).gives(average(problem)));

  const double a = 2.5;
  bayesleaps_options options = bayesleaps_default_options();
  options.time_limit = INFINITY;
  options.evidence = {"hyper_g", &a, 1};
  options.model_prior = {"beta_binomial", &a, 1};
  WindowOptions window;
  AverageOptions whole;
  window.evidence = whole.evidence = Evidence::hyper_g(a);
  window.model_prior = whole.model_prior = ModelPrior::beta_binomial(a);
  window.max_size = whole.max_size = options.max_size = 4;
  window.ratio = options.ratio = 1e6;
  window.nbest = options.nbest = 2;
  window.strict = true;
  options.strict = 1;
  whole.method = Method::kSample;
  options.method = "sample";
  whole.tol = options.tol = 0.05;
  whole.seed = options.seed = 7;
  CHECK(Call(bayesleaps_occam_window, data, options).gives(occam_window(problem, window)));
  CHECK(Call(bayesleaps_average, data, options).gives(average(problem, whole)));
}

TEST(c_fits_a_glm) {
  const double x[] = {0, 1};
  const double successes[] = {10, 30};
  const double failures[] = {40, 20};
  bayesleaps_data data{};
  data.x = {x, 2, 1, 1, 1};
  data.y = successes;
  data.second = failures;
  CHECK(Call(bayesleaps_occam_window, data).refuses("need a family"));
  data.family = "binomial";
  const Call call(bayesleaps_occam_window, data);
  double logits[2] = {};
  const bayesleaps_new_data rows{data.x, nullptr, nullptr, 0, 0};
  const bayesleaps_output output{logits, nullptr, nullptr, 0, nullptr};
  CHECK_EQUAL(bayesleaps_predict(call.fit, &rows, nullptr, &output, nullptr), BAYESLEAPS_OK);
  CHECK_NEAR(logits[1], std::log(1.5), 1e-8);
}

TEST(c_fixes_or_estimates_the_dispersion) {
  const double x[] = {0, 0, 0, 0, 0, 1, 1, 1, 1, 1};
  const double counts[] = {1, 19, 4, 16, 10, 10, 50, 20, 40, 30};
  const double pearson = (234.0 / 10) + (1000.0 / 30);
  const int column = 0;
  bayesleaps_data data{};
  data.x = {x, 10, 1, 1, 1};
  data.y = counts;
  data.always = &column;
  data.always_count = 1;
  data.dispersion = 2;
  CHECK(Call(bayesleaps_occam_window, data).refuses("need a family"));
  data.family = "poisson";
  for (const double given : {0.0, 1.0, 2.5}) {
    data.dispersion = given;
    const Call call(bayesleaps_occam_window, data);
    double sd = 0;
    const bayesleaps_output output{nullptr, &sd, nullptr, 0, nullptr};
    CHECK_EQUAL(bayesleaps_coefficients(call.fit, &column, 1, nullptr, &output, nullptr),
                BAYESLEAPS_OK);
    CHECK_NEAR(sd * sd / ((1 / 50.0) + (1 / 150.0)), given == 0 ? pearson / 8 : given, 1e-6);
  }
  for (const double bad : {-1.0F, NAN, INFINITY}) {
    data.dispersion = bad;
    CHECK(Call(bayesleaps_occam_window, data).refuses("dispersion"));
  }
}

TEST(c_reports_bad_input) {
  Example example(30, 3, 2, 0);
  const auto changed = [&](const auto& change) {
    bayesleaps_data data = data_of(example);
    bayesleaps_options options = bayesleaps_default_options();
    change(data, options);
    return Call(bayesleaps_average, data, options);
  };
  CHECK(changed([](auto& data, auto&) { data.y = nullptr; }).refuses("null"));
  CHECK(changed([](auto& data, auto&) { data.x.rows = -1; }).refuses("negative"));
  CHECK(changed([](auto& data, auto&) { data.x.row_stride = 0; }).refuses("stride"));
  CHECK(changed([](auto& data, auto&) { data.always_count = 1; }).refuses("always"));
  CHECK(changed([](auto& data, auto&) { data.family = "gamma"; }).refuses("family"));
  CHECK(changed([](auto&, auto& options) { options.method = "all"; }).refuses("method"));
  CHECK(changed([](auto&, auto& options) { options.max_size = -2; }).refuses("max_size"));
  CHECK(changed([](auto&, auto& options) { options = {}; }).refuses("method"));
  for (const char* name : {"g", "hyper_g", "hyper_g_n", "gaussian", "unknown"}) {
    CHECK(changed([&](auto&, auto& options) { options.evidence.name = name; }).refuses(""));
  }
  for (const char* name : {"bernoulli", "beta_binomial", "expected_size", "size", "unknown"}) {
    CHECK(changed([&](auto&, auto& options) { options.model_prior.name = name; }).refuses(""));
  }
  CHECK_EQUAL(bayesleaps_average(nullptr, nullptr, nullptr, nullptr), BAYESLEAPS_BAD_INPUT);

  const Call call(bayesleaps_occam_window, data_of(example));
  double mean[30];
  const bayesleaps_output output{mean, nullptr, nullptr, 0, nullptr};
  for (const int column : {-2, 3}) {
    CHECK_EQUAL(bayesleaps_coefficients(call.fit, &column, 1, nullptr, &output, nullptr),
                BAYESLEAPS_BAD_INPUT);
  }
  const bayesleaps_new_data narrow{{example.x.data(), 30, 2, 1, 30}, nullptr, nullptr, 0, 0};
  CHECK_EQUAL(bayesleaps_predict(call.fit, &narrow, nullptr, &output, nullptr),
              BAYESLEAPS_BAD_INPUT);
  CHECK_EQUAL(bayesleaps_predict(nullptr, &narrow, nullptr, &output, nullptr),
              BAYESLEAPS_BAD_INPUT);
}

TEST(c_cancels_and_lets_no_exception_out) {
  const Example endless(300, 150, 150, 0);
  int calls = 0;
  bayesleaps_options options = bayesleaps_default_options();
  options.run = {2, [](double, void* count) { return ++*static_cast<int*>(count) < 3 ? 1 : 0; },
                 &calls};
  const Call cancelled(bayesleaps_occam_window, data_of(endless), options);
  CHECK_EQUAL(calls, 3);
  CHECK_EQUAL(cancelled.summary.exact, 0);
  CHECK(cancelled.status == BAYESLEAPS_CANCELLED ||
        std::string(cancelled.summary.stop_reason) == "cancelled");

  options.run.progress = [](double, void*) -> int { throw 1; };
  CHECK_EQUAL(Call(bayesleaps_occam_window, data_of(endless), options).status, BAYESLEAPS_FAILED);
}

TEST(searches_at_the_same_time_do_not_meet) {
  const Example examples[] = {{60, 18, 5, 1}, {60, 18, 9, 2}};
  const Posterior wanted[] = {average(Problem(examples[0].data())),
                              average(Problem(examples[1].data()))};
  bool same[2] = {};
  const auto search = [&](int i) {
    same[i] = Call(bayesleaps_average, data_of(examples[i])).gives(wanted[i]);
  };
  std::thread other(search, 0);
  search(1);
  other.join();
  CHECK(same[0] && same[1]);
}

}  // namespace
}  // namespace bayesleaps::testing
