#include <cmath>

#include "bayesleaps/results.hpp"
#include "bayesleaps/search.hpp"
#include "check.hpp"

namespace bayesleaps::testing {
namespace {

TEST(a_two_by_two_table_gives_its_odds_ratio) {
  const std::vector<double> x{0, 1};
  const std::vector<double> successes{10, 30};
  const std::vector<double> failures{40, 20};
  const MatrixView rows = MatrixView::row_major(x.data(), 2, 1);
  const Problem problem({rows, successes.data()}, Glm{"binomial", failures.data()}, {});
  const Results results(occam_window(problem));
  CHECK(std::abs(results.effects({0}).mean()[0] - std::log(6.0)) < 1e-8);
  CHECK(std::abs(response_moments(results.predict(rows), "binomial").mean[1] - 0.6) < 1e-8);
  CHECK_REFUSED("BIC() or AIC()", average(problem));
  CHECK_REFUSED("event", Problem({rows, successes.data()}, Glm{"cox"}, {}));
}

}  // namespace
}  // namespace bayesleaps::testing
