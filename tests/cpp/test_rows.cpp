// Clusters, absorbed factors, rules and pools, without Python.

#include <numeric>

#include "bayesleaps/bayesleaps.hpp"
#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

constexpr int kRows = 240;
constexpr int kFirms = 24;
constexpr int kYears = 7;

std::vector<int> labels(int count) {
  std::vector<int> out(kRows);
  for (int i = 0; i < kRows; ++i) out[i] = i % count;
  return out;
}

Terms all_forced(int columns) {
  Terms terms;
  terms.always.resize(columns);
  std::iota(terms.always.begin(), terms.always.end(), 0);
  return terms;
}

// The SDs of the first slopes, by one fit for each firm that is left out.
template <class Fit>
std::vector<double> jackknife_sds(const std::vector<int>& slopes, const Fit& fit) {
  const auto means = [&](int left_out) {
    std::vector<double> weights(kRows);
    for (int i = 0; i < kRows; ++i) weights[i] = i % kFirms == left_out ? 0 : 1;
    return Results(every_model(fit(weights.data()))).effects(slopes).mean();
  };
  const std::vector<double> whole = means(-1);
  std::vector<double> sds(slopes.size());
  for (int firm = 0; firm < kFirms; ++firm) {
    const std::vector<double> own = means(firm);
    for (std::size_t j = 0; j < sds.size(); ++j)
      sds[j] += std::pow(own[j] - whole[j], 2) * (kFirms - 1) / kFirms;
  }
  for (double& sd : sds) sd = std::sqrt(sd);
  return sds;
}

TEST(absorbed_factors_equal_their_indicators_and_their_clusters_the_jackknife) {
  const Example narrow(kRows, 3, 2, 0);
  const std::vector<int> firm = labels(kFirms);
  const std::vector<int> year = labels(kYears);
  Example wide = narrow;
  Terms forced;
  for (const auto& [codes, count] : {std::pair(&firm, kFirms), {&year, kYears}}) {
    for (int level = 0; level < count; ++level) {
      for (const int own : *codes) wide.x.push_back(own == level ? 1 : 0);
      forced.always.push_back(wide.columns++);
    }
  }
  Data data = narrow.data();
  data.absorb = {year.data(), firm.data()};
  const Posterior absorbed = every_model(Problem(data));
  const Posterior dense = every_model(Problem(wide.data(), forced));
  CHECK_NEAR(absorbed.models.log_evidence, dense.models.log_evidence, 1e-9);
  PredictOptions rows;
  rows.levels = data.absorb;
  CHECK_NEAR(Results(single_model(absorbed, 1)).predict(data.x, rows).quantile({0.9}),
             Results(single_model(dense, 1)).predict(wide.data().x).quantile({0.9}), 1e-7);
  CHECK_REFUSED("levels of each absorbed factor", (void)Results(absorbed).predict(data.x));

  const std::vector<double> wanted = jackknife_sds({0, 1, 2}, [&](const double* weights) {
    return Problem({wide.data().x, wide.y.data(), weights}, all_forced(wide.columns));
  });
  data.cluster = firm.data();
  CHECK_NEAR(Results(every_model(Problem(data, all_forced(3)))).effects({0, 1, 2}).sd(), wanted,
             1e-10);
  Data indicated = wide.data();
  indicated.cluster = firm.data();
  std::vector<double> inclusion = every_model(Problem(indicated, forced)).inclusion;
  inclusion.resize(narrow.columns);
  CHECK_NEAR(inclusion, every_model(Problem(data)).inclusion, 1e-9);
}

TEST(clusters_serve_every_family) {
  Example example(kRows, 3, 0, 1);
  const std::vector<double> amounts = example.y;
  const std::vector<int> firm = labels(kFirms);
  const std::vector<double> events(kRows, 1);
  for (const char* family : {"poisson", "gamma", "ordinal", "multinomial", "cox"}) {
    const std::string name = family;
    for (int i = 0; i < kRows; ++i)
      example.y[i] = name == "gamma" || name == "cox" ? std::exp(amounts[i] / 2)
                                                      : (amounts[i] > 1.5) + (amounts[i] > 2.5);
    const Glm glm{name, name == "cox" ? events.data() : nullptr};
    const std::vector<double> wanted = jackknife_sds({0, 1}, [&](const double* weights) {
      return Problem({example.data().x, example.y.data(), weights}, glm, all_forced(3));
    });
    Data data = example.data();
    data.cluster = firm.data();
    CHECK_NEAR(Results(every_model(Problem(data, glm, all_forced(3)))).effects({0, 1}).sd(), wanted,
               0.02 * wanted[0]);
    const Results whole(average(Problem(data, glm, {})));
    const Posterior stored = whole.without_rows();
    CHECK_NEAR(Results(stored).effects({kIntercept, 0}).quantile({0.99}),
               whole.effects({kIntercept, 0}).quantile({0.99}), 1e-9);
    CHECK_NEAR(Results(median_model(stored).posterior).criteria().r2,
               Results(median_model(whole.posterior()).posterior).criteria().r2, 1e-9);
  }
}

TEST(bad_labels_are_refused) {
  const Example example(kRows, 3, 1, 2);
  std::vector<int> codes = labels(5);
  Data data = example.data();
  data.cluster = codes.data();
  CHECK_REFUSED("too few clusters", Problem(data, {}));
  CHECK_REFUSED("not chunks", ProblemBuilder(3).add(data));
  codes[7] = -1;
  CHECK_REFUSED("cluster must number", Problem(data, {}));
  data.absorb = {codes.data()};
  CHECK_REFUSED("absorb must number", Problem(data, {}));
}

TEST(exclusive_terms_keep_the_other_models_scores) {
  const Example example(60, 12, 5, 3);
  Terms terms;
  terms.parents = {{3, 1}};
  Scores allowed = scores_of(every_model(Problem(example.data(), terms)));
  terms.exclusive = {{0, 1}, {3, 4, 9}};
  for (auto entry = allowed.begin(); entry != allowed.end();) {
    const auto has = [&](int term) {
      return std::count(entry->first.begin(), entry->first.end(), term);
    };
    entry = has(0) + has(1) > 1 || has(3) + has(4) + has(9) > 1 ? allowed.erase(entry) : ++entry;
  }
  const Problem problem(example.data(), terms);
  CHECK_EQUAL(every_model(problem).models.weight.size(), allowed.size());
  CHECK_EQUAL(occam_window(problem).models.weight.size(), window_of(allowed, 20).size());
  auto options = untimed<AverageOptions>(2);
  options.evidence = Evidence::bic();
  options.model_prior = ModelPrior::uniform();
  CHECK_NEAR(average(problem, options).inclusion, every_model(problem).inclusion, 1e-6);
  options.method = Method::kSample;
  CHECK_NEAR(average(problem, options).inclusion, every_model(problem).inclusion, 0.02);
  terms.exclusive = {{3, 1}};
  CHECK_REFUSED("two terms of one exclusive list", Problem(example.data(), terms));
}

TEST(a_pool_is_the_mean_of_its_parts) {
  const Example one(40, 4, 2, 4);
  const Example other(40, 4, 2, 5);
  const Results first(occam_window(Problem(one.data())));
  const Results second(occam_window(Problem(other.data())));
  const auto halfway = [](std::vector<double> a, const std::vector<double>& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = (a[i] + b[i]) / 2;
    return a;
  };
  const Pool pool({first, second});
  CHECK_NEAR(pool.posterior().inclusion,
             halfway(first.posterior().inclusion, second.posterior().inclusion), 1e-14);
  const std::vector<int> columns{kIntercept, 0, 3};
  CHECK_NEAR(pool.effects(columns).mean(),
             halfway(first.effects(columns).mean(), second.effects(columns).mean()), 1e-12);
  CHECK_NEAR(std::sqrt(pool.covariance(columns)[4]), pool.effects(columns).sd()[1], 1e-12);
  const MatrixView x = one.data().x;
  const MatrixView y = MatrixView::column_major(one.y.data(), 40, 1);
  const auto cdf = [&](const Distributions& own) {
    return own.evaluate(Distributions::Function::kCdf, y);
  };
  CHECK_NEAR(cdf(mixed({first.predict(x), second.predict(x)}, pool.weights())),
             halfway(cdf(first.predict(x)), cdf(second.predict(x))), 1e-9);
  const Pool::GivenModel best = pool.single_model(0);
  const Pool given(std::vector<Results>(best.posteriors.begin(), best.posteriors.end()),
                   best.weights);
  CHECK_NEAR(given.effects(columns).sd(), pool.estimates(columns, 1).sd, 1e-12);
  CHECK_EQUAL(pool.draw(columns, 9, 0).coefficients.size(), std::size_t{27});
  CHECK_REFUSED("differ in their evidence", Pool({first, Results(average(Problem(one.data())))}));
}

TEST(a_contrast_of_one_unit_is_an_effect) {
  const Example example(kRows, 4, 1, 3);
  const Results results(average(Problem(example.data())));
  const std::vector<double> rows{1, 2, 4, 5, 1, 2, 3, 5};
  const auto x = MatrixView::row_major(rows.data(), 2, 4);
  const auto reference = MatrixView::row_major(&rows[4], 1, 4);
  for (const bool given : {false, true}) {
    const Contrasts own = results.contrast(x, reference, given);
    const Contrasts pooled = mixed({own, own}, {0.5, 0.5}, given);
    const Distributions wanted = results.effects({2}, given);
    for (const Contrasts& found : {own, pooled}) {
      CHECK_NEAR(found.inclusion, (std::vector<double>{results.posterior().inclusion[2], 0}),
                 1e-12);
      CHECK_NEAR(found.effects.sd()[0], wanted.sd()[0], 1e-10);
      CHECK_NEAR(found.effects.quantile({0.001})[0], wanted.quantile({0.001})[0], 1e-8);
      CHECK_EQUAL(std::isnan(found.effects.mean()[1]), given);
    }
  }
  CHECK_REFUSED("one row", results.contrast(example.data().x, x));
}

}  // namespace
}  // namespace bayesleaps::testing
