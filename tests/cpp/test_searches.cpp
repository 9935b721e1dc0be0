#include <algorithm>
#include <future>
#include <numeric>

#include "check.hpp"
#include "example.hpp"

namespace bayesleaps::testing {
namespace {

// BIC for every subset, by Gram-Schmidt in long double.
class BruteForce {
 public:
  BruteForce(const Example& example, int max_size) : rows_(example.rows), max_size_(max_size) {
    std::vector<Column> columns;
    for (auto at = example.x.begin(); at != example.x.end(); at += rows_)
      columns.emplace_back(at, at + rows_);
    columns.emplace_back(example.y.begin(), example.y.end());
    columns = residuals(columns, 0, Column(rows_, 1));
    total_ = dot(columns.back(), columns.back());
    visit(columns, {});
  }

  [[nodiscard]] Scores window(double ratio) const {
    Scores inside;
    for (const auto& entry : scores_) {
      if (entry.second > best_ - std::log(ratio)) inside.insert(entry);
    }
    return inside;
  }

  [[nodiscard]] double inclusion(int column) const {
    double with = 0;
    double all = 0;
    for (const auto& [model, score] : scores_) {
      all += std::exp(score - best_);
      if (std::binary_search(model.begin(), model.end(), column)) with += std::exp(score - best_);
    }
    return with / all;
  }

 private:
  using Column = std::vector<long double>;

  static long double dot(const Column& a, const Column& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0L);
  }

  static std::vector<Column> residuals(const std::vector<Column>& columns, int first,
                                       const Column& on) {
    std::vector<Column> rest(columns.begin() + first, columns.end());
    for (Column& column : rest) {
      const long double slope = dot(column, on) / dot(on, on);
      for (std::size_t i = 0; i < on.size(); ++i) column[i] -= slope * on[i];
    }
    return rest;
  }

  void visit(const std::vector<Column>& open, const std::vector<int>& model) {
    const int size = static_cast<int>(model.size());
    const auto ratio = static_cast<double>(dot(open.back(), open.back()) / total_);
    scores_[model] = -((rows_ * std::log(ratio)) + (size * std::log(rows_))) / 2;
    best_ = std::max(best_, scores_[model]);
    for (int j = 0; j + 1 < static_cast<int>(open.size()) && size < max_size_; ++j) {
      if (dot(open[j], open[j]) < 1e-22) continue;
      std::vector<int> larger = model;
      larger.push_back((model.empty() ? 0 : model.back() + 1) + j);
      visit(size + 1 == max_size_ ? residuals({open.back()}, 0, open[j])
                                  : residuals(open, j + 1, open[j]),
            larger);
    }
  }

  int rows_;
  int max_size_;
  long double total_;
  double best_ = 0;
  Scores scores_;
};

void check_all_searches(const Example& example, int max_size) {
  const BruteForce truth(example, max_size);
  const Problem problem(example.data());
  auto window = untimed<WindowOptions>(2);
  window.max_size = max_size;
  const Posterior found = occam_window(problem, window);
  const Scores scores = scores_of(found);
  const Scores wanted = truth.window(window.ratio);
  CHECK(found.exact);
  CHECK_EQUAL(scores.size(), wanted.size());
  for (const auto& [model, score] : wanted) CHECK_NEAR(scores.at(model), score, 1e-6);

  auto whole = untimed<AverageOptions>(2);
  static_cast<SearchOptions&>(whole) = window;
  whole.method = Method::kEnumerate;
  const Posterior enumerated = average(problem, whole);
  whole.method = Method::kSample;
  whole.tol = 0.02;
  const Posterior sampled = average(problem, whole);
  for (int j = 0; j < std::min(example.columns, 12); ++j) {
    CHECK_NEAR(enumerated.inclusion[j], truth.inclusion(j), 1e-6);
    CHECK_NEAR(sampled.inclusion[j], enumerated.inclusion[j],
               (5 * sampled.inclusion_error[j]) + 2e-3);
  }
}

TEST(searches_match_brute_force) {
  for (int columns = 0; columns <= 13; ++columns)
    check_all_searches(Example(40 + columns, columns, columns / 2, columns), columns);
}

TEST(searches_match_brute_force_with_dependent_columns_and_little_noise) {
  Example example(40, 10, 0, 1);
  for (int i = 0; i < example.rows; ++i) {
    example.at(i, 4) = example.at(i, 0);
    example.at(i, 7) = example.at(i, 1) - example.at(i, 2);
    example.y[i] = example.at(i, 0) + example.at(i, 7) + (1e-5 * example.y[i]);
  }
  check_all_searches(example, 10);
}

TEST(searches_match_brute_force_with_more_columns_than_rows) {
  check_all_searches(Example(12, 16, 2, 2), 3);
  check_all_searches(Example(20, 70, 2, 3), 2);
}

TEST(threads_change_nothing) {
  const Example tall(300, 60, 20, 4);
  const Example small(100, 24, 6, 5);
  const Example wide(50, 400, 2, 6);
  const auto results = [&](int threads) {
    const auto run = untimed<RunOptions>(threads);
    auto options = untimed<AverageOptions>(threads);
    options.tol = 0.02;
    options.method = Method::kEnumerate;
    const Posterior enumerated = average(Problem(small.data(), {}, run), options);
    options.method = Method::kSample;
    return std::vector{occam_window(Problem(tall.data(), {}, run), untimed<WindowOptions>(threads)),
                       enumerated, average(Problem(wide.data(), {}, run), options)};
  };
  const std::vector<Posterior> alone = results(1);
  const std::vector<Posterior> together = results(4);
  for (std::size_t i = 0; i < alone.size(); ++i) {
    CHECK_EQUAL(alone[i].models.terms, together[i].models.terms);
    CHECK_EQUAL(alone[i].models.weight, together[i].models.weight);
    CHECK_EQUAL(alone[i].inclusion, together[i].inclusion);
  }
}

TEST(threads_reduce_tall_data_to_the_same_bits) {
  const Example example(60'000, 20, 5, 7);
  const auto factor = [&](int threads) {
    return occam_window(Problem(example.data(), {}, untimed<RunOptions>(threads))).basis.factor;
  };
  CHECK_EQUAL(factor(1), factor(3));
}

TEST(callers_can_share_a_problem) {
  const Example example(100, 30, 8, 8);
  const Problem problem(example.data());
  const auto search = [&] { return scores_of(occam_window(problem, untimed<WindowOptions>(2))); };
  auto other = std::async(std::launch::async, search);
  const Scores own = search();
  CHECK_EQUAL(own, other.get());
}

TEST(groups_and_parents_hold_under_every_kind_of_evidence) {
  const Example example(60, 12, 5, 9);
  const Problem problem(example.data(), {{0, 1, 1, 2, 3, 3, 3, 4, 5, 6, 7, 8}, {8}, {{2, 5}}});
  for (const Evidence& evidence : {Evidence::bic(), Evidence::robust(), Evidence::gaussian(0.5)}) {
    auto window = untimed<WindowOptions>(2);
    window.evidence = evidence;
    window.model_prior = ModelPrior::beta_binomial();
    window.ratio = INFINITY;
    const Posterior all = occam_window(problem, window);
    CHECK_EQUAL(all.models.listed, 192);
    auto whole = untimed<AverageOptions>(2);
    whole.evidence = evidence;
    for (const Method method : {Method::kEnumerate, Method::kSample}) {
      whole.method = method;
      const Posterior posterior = average(problem, whole);
      for (int term = 0; term < 9; ++term) {
        CHECK_NEAR(posterior.inclusion[term], all.inclusion[term],
                   method == Method::kSample ? 0.025 : 1e-6);
      }
    }
  }
}

// Neither search of this problem could end by itself.
// Stops a search by the clock or the callback. One cancelled before it has a model gets longer.
template <class Options, class Search>
void check_stops(Options options, bool by_clock, const Search& search) {
  if (by_clock) options.time_limit = 0.05;
  for (int patience = 4;; patience *= 2) {
    int calls = 0;
    options.progress = [&](double share) {
      CHECK(share >= 0 && share <= 1);
      return by_clock || ++calls < patience;
    };
    try {
      const Posterior stopped = search(options);
      CHECK(!stopped.exact && stopped.models.listed > 0);
      CHECK_EQUAL(stopped.search.stop_reason, (by_clock ? "time_limit" : "cancelled"));
      return;
    } catch (const Cancelled&) {
      CHECK(!by_clock && patience < 1000);
    }
  }
}

TEST(the_callback_and_the_clock_stop_a_search) {
  const Example example(300, 190, 100, 10);
  const Problem problem(example.data());
  auto window = untimed<WindowOptions>(3);
  window.ratio = 2;
  auto whole = untimed<AverageOptions>(3);
  whole.method = Method::kSample;
  whole.tol = 1e-9;
  for (const bool by_clock : {false, true}) {
    check_stops(window, by_clock,
                [&](const auto& options) { return occam_window(problem, options); });
    check_stops(whole, by_clock, [&](const auto& options) { return average(problem, options); });
  }
}

TEST(an_exception_in_the_callback_reaches_the_caller) {
  const Example example(300, 190, 100, 10);
  auto options = untimed<WindowOptions>(3);
  options.progress = [](double /*share*/) -> bool { throw InputError("from the callback"); };
  CHECK_REFUSED("from the callback", occam_window(Problem(example.data()), options));
}

}  // namespace
}  // namespace bayesleaps::testing
