#include <Eigen/Core>
#include <functional>

#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

TEST(eigen_is_the_pinned_release) {
  CHECK_EQUAL(EIGEN_WORLD_VERSION, 3);
  CHECK_EQUAL(EIGEN_MAJOR_VERSION, 4);
  CHECK_EQUAL(EIGEN_MINOR_VERSION, 1);
}

TEST(bad_data_is_refused) {
  for (const int columns : {5, 70}) {
    const Example clean(30, columns, 2, 0);
    for (const double value : {NAN, INFINITY}) {
      Example example = clean;
      example.at(7, 3) = value;
      CHECK_REFUSED("column 3 of X", Problem(example.data()));
      example = clean;
      example.y[29] = value;
      CHECK_REFUSED("y has a NaN", Problem(example.data()));
    }
    Example example = clean;
    example.y.assign(30, 0.1);
    CHECK_REFUSED("y is constant", Problem(example.data()));
    for (int i = 0; i < 30; ++i) example.y[i] = example.at(i, 1) - (3 * example.at(i, 4));
    WindowOptions options;
    options.max_size = 2;
    CHECK_REFUSED("exact combination", occam_window(Problem(example.data()), options));

    Data data = clean.data();
    std::vector<double> weights(30, 0);
    data.weights = weights.data();
    CHECK_REFUSED("no rows", Problem{data});
    weights[0] = 1;
    CHECK_REFUSED("too few rows", Problem{data});
    weights[1] = -1;
    CHECK_REFUSED("weights", Problem{data});
    CHECK_REFUSED("null pointer", Problem(Data{data.x}));
  }
}

TEST(bad_terms_are_refused) {
  const Example example(30, 3, 2, 0);
  CHECK_REFUSED("one entry for each", Problem(example.data(), {{0, 1}, {}, {}}));
  CHECK_REFUSED("no column", Problem(example.data(), {{0, 2, 2}, {}, {}}));
  CHECK_REFUSED("no column", Problem(example.data(), {{0, 2, 2}, {1}, {}}));
  CHECK_REFUSED("always names no term", Problem(example.data(), {{}, {3}, {}}));
  CHECK_REFUSED("parents names no term", Problem(example.data(), {{}, {}, {{0, -1}}}));
  CHECK_REFUSED("own ancestor", Problem(example.data(), {{}, {}, {{0, 1}, {1, 0}}}));
}

TEST(bad_options_are_refused) {
  const Example example(30, 3, 2, 0);
  const Problem problem(example.data());
  const auto window = [&](const std::function<void(WindowOptions&)>& change) {
    WindowOptions options;
    change(options);
    occam_window(problem, options);
  };
  CHECK_REFUSED("ratio", window([](auto& o) { o.ratio = NAN; }));
  CHECK_REFUSED("nbest", window([](auto& o) { o.nbest = 0; }));
  CHECK_REFUSED("max_models", window([](auto& o) { o.max_models = 0; }));
  CHECK_REFUSED("max_size", window([](auto& o) { o.max_size = -1; }));
  CHECK_REFUSED("threads", window([](auto& o) { o.threads = -1; }));
  CHECK_REFUSED("time_limit", window([](auto& o) { o.time_limit = NAN; }));
  CHECK_REFUSED("g must", window([](auto& o) { o.evidence = Evidence::g_prior(0.0); }));
  CHECK_REFUSED("a must", window([](auto& o) { o.evidence = Evidence::hyper_g(2); }));
  CHECK_REFUSED("no evidence", window([](auto& o) { o.evidence = Evidence::g_prior("m"); }));
  CHECK_REFUSED("prob", window([](auto& o) { o.model_prior = ModelPrior::bernoulli({2}); }));
  CHECK_REFUSED("mass", window([](auto& o) { o.model_prior = ModelPrior::size({0, 0}); }));
  AverageOptions whole;
  whole.tol = NAN;
  CHECK_REFUSED("tol", average(problem, whole));
}

TEST(a_refused_chunk_leaves_the_builder_as_it_was) {
  Example example(60, 6, 3, 0);
  const auto chunk = [&](int first, int rows) {
    return Data{{example.x.data() + first, rows, 6, 1, 60}, example.y.data() + first};
  };
  const Scores wanted = scores_of(occam_window(Problem(example.data())));
  ProblemBuilder builder(6);
  CHECK_REFUSED("no rows", static_cast<void>(builder.build()));
  builder.add(chunk(0, 1));
  example.at(0, 2) = NAN;
  CHECK_REFUSED("column 2", builder.add(chunk(0, 20)));
  builder.add(chunk(1, 0));
  builder.add(chunk(1, 59));
  const Scores found = scores_of(occam_window(builder.build()));
  CHECK_EQUAL(found.size(), wanted.size());
  for (const auto& [model, score] : wanted) CHECK_NEAR(found.at(model), score, 1e-9);
}

}  // namespace
}  // namespace bayesleaps::testing
