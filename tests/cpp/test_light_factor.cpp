#include "check.hpp"
#include "data/reduction.hpp"
#include "example.hpp"
#include "linear/local/light_factor.hpp"
#include "search/engine.hpp"
#include "support/monitor.hpp"

namespace bayesleaps::testing {
namespace {

enum class Source : std::uint8_t { kData, kPool, kWholeGram };

void check_flips(const Problem& problem, double ridge_strength, Source source) {
  const Reduction& data = problem.regression().reduction();
  const Ridge ridge(data.regressors, ridge_strength, data.sample.rows);
  Monitor monitor({});
  WholeGram whole(data.regressors);
  if (source == Source::kWholeGram) whole.fill_if_cheap(monitor);
  LightFactor light(data.regressors, ridge, whole, 1e-10, monitor);
  SubsetFactor fresh(data.regressors, ridge);
  // The pool keeps some of this set.
  light.select(index_range(5, 18), source != Source::kData);
  light.rebuild({});
  light.select(index_range(0, 12), source != Source::kData);
  light.rebuild({});
  std::mt19937 engine(0);
  Indices model;
  for (int step = 0; step < 2000; ++step) {
    const int term = static_cast<int>(engine() % 12);
    const double rss = light.rss();
    const double log_determinant = light.log_determinant();
    const LightFactor::Change change = light.change(term);
    light.save();
    light.flip(term);
    if (step % 7 == 0) {
      light.restore();
      CHECK_EQUAL(light.rss(), rss);
      continue;
    }
    model = contains(model, term) ? without(model, {term}) : sorted(joined(model, {term}));
    fresh.compute(model);
    CHECK_EQUAL(light.size(), fresh.size());
    CHECK_NEAR(light.rss() / fresh.rss(), 1, 1e-9);
    CHECK_NEAR((rss + change.rss) / fresh.rss(), 1, 1e-9);
    CHECK_NEAR(light.log_determinant(), fresh.log_determinant(fresh.size()), 1e-8);
    CHECK_NEAR(log_determinant + change.log_determinant, light.log_determinant(), 1e-8);
    if (light.is_worn() || step % 100 == 0) light.rebuild(model);
  }
}

TEST(flips_match_fresh_factors) {
  for (const int columns : {30, 80}) {
    const Example example(50, columns, 6, 0);
    Terms grouped{index_range(0, columns), {}, {}};
    for (int& term : grouped.term_of_column) term = term < 15 ? term / 3 : term - 10;
    for (const double ridge : {0.0, 2.0}) {
      for (const Source source : {Source::kData, Source::kPool, Source::kWholeGram}) {
        check_flips(Problem(example.data()), ridge, source);
        check_flips(Problem(example.data(), grouped), ridge, source);
      }
    }
  }
}

}  // namespace
}  // namespace bayesleaps::testing
