// Times the C++ and C calls on the data that suites/interfaces.py writes, and prints one a line.
// Usage: interfaces FILE ROWS COLUMNS GLM_COLUMNS. The file holds X, the new X, y, ill and time.

#include <bayesleaps/bayesleaps.h>

#include <algorithm>
#include <bayesleaps/bayesleaps.hpp>
#include <chrono>
#include <fstream>
#include <iostream>
#include <numeric>
#include <string>
#include <vector>

namespace bl = bayesleaps;

namespace {

template <class Call>
void report(const char* name, Call call) {
  double best = 1e9;
  for (double total = 0; total < 0.2;) {
    const auto start = std::chrono::steady_clock::now();
    call();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
    total += taken.count();
  }
  std::cout << name << '\t' << best << '\n';
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 5) return 1;
  const std::ptrdiff_t n = std::stoi(arguments[2]);
  const int p = std::stoi(arguments[3]);
  std::vector<double> values(n * ((2 * p) + 3));
  std::ifstream(arguments[1], std::ios::binary)
      .read(reinterpret_cast<char*>(values.data()), values.size() * sizeof(double));
  const auto x = bl::MatrixView::row_major(values.data(), n, p);
  const auto new_x = bl::MatrixView::row_major(x.data + (n * p), n, p);
  const double* y = new_x.data + (n * p);
  std::vector<int> columns(p);
  std::iota(columns.begin(), columns.end(), 0);

  const bl::Problem problem({x, y});
  report("Problem", [&] { return bl::Problem({x, y}); });
  report("ProblemBuilder", [&] {
    bl::ProblemBuilder builder(p);
    builder.add({x, y});
    return builder.build();
  });
  report("occam_window", [&] { return bl::occam_window(problem); });
  report("average", [&] { return bl::average(problem); });

  const auto posterior = std::make_shared<const bl::Posterior>(bl::occam_window(problem));
  const auto fresh = [&] { return bl::Results(posterior); };
  report("effects: sd", [&] { return fresh().effects(columns).sd(); });
  report("effects: 2 quantiles", [&] { return fresh().effects(columns).quantile({0.05, 0.95}); });
  report("covariance", [&] { return fresh().covariance(columns); });
  report("draw 1,000", [&] { return fresh().draw(columns, 1000, 0); });
  report("estimates", [&] { return fresh().estimates(columns, posterior->models.listed); });
  report("criteria", [&] { return fresh().criteria(); });
  report("median_model", [&] { return bl::median_model(*posterior); });
  report("predict: sd", [&] { return fresh().predict(new_x).sd(); });
  report("predict: 2 quantiles", [&] { return fresh().predict(new_x).quantile({0.05, 0.95}); });
  const auto first_row = bl::MatrixView::row_major(x.data, 1, p);
  report("contrast: sd", [&] { return fresh().contrast(new_x, first_row).effects.sd(); });
  report("credible_sets", [&] { return bl::credible_sets(*posterior); });
  report("Pool of 10, and effects: sd",
         [&] { return bl::Pool(std::vector(10, fresh())).effects(columns).sd(); });

  bl::MatrixView few = x;
  few.columns = std::stoi(arguments[4]);
  report("Problem and occam_window, logistic",
         [&] { return bl::occam_window(bl::Problem({few, y + n}, {"binomial"}, {})); });
  report("Problem and occam_window, Cox",
         [&] { return bl::occam_window(bl::Problem({few, y + (2 * n)}, {"cox", y + n}, {})); });
  report("Problem and average, gamma",
         [&] { return bl::average(bl::Problem({few, y + (2 * n)}, {"gamma"}, {})); });

  bool failed = false;
  report("C: bayesleaps_occam_window and bayesleaps_predict", [&] {
    bayesleaps_data data{};
    data.x = {x.data, n, p, p, 1};
    data.y = y;
    bayesleaps_new_data rows{};
    rows.x = {new_x.data, n, p, p, 1};
    std::vector<double> sd(n);
    bayesleaps_output output{};
    output.sd = sd.data();
    bayesleaps_fit* fit = nullptr;
    failed |= bayesleaps_occam_window(&data, nullptr, &fit, nullptr) != BAYESLEAPS_OK ||
              bayesleaps_predict(fit, &rows, nullptr, &output, nullptr) != BAYESLEAPS_OK;
    bayesleaps_free(fit);
  });
  return failed ? 1 : 0;
}
