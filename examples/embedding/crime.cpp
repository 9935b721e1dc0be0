// Which of 15 predictors explain the crime rates of 47 US states?
// Usage: crime_cpp python/bayesleaps/datasets/uscrime.csv

#include <bayesleaps/bayesleaps.hpp>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <sstream>

namespace bl = bayesleaps;

struct Table {
  std::vector<std::string> names;
  std::vector<double> x, y;
};

// The file's first column is the response. Every column is logged but So, which is 0 or 1.
Table read(const char* path) {
  std::ifstream file(path);
  std::string line;
  std::string cell;
  if (!std::getline(file, line)) throw std::runtime_error(std::string("cannot read ") + path);
  Table table;
  std::istringstream header(line);
  std::getline(header, cell, ',');
  while (std::getline(header, cell, ',')) table.names.push_back(cell);
  while (std::getline(file, line)) {
    std::istringstream row(line);
    std::getline(row, cell, ',');
    table.y.push_back(std::log(std::stod(cell)));
    for (const std::string& name : table.names) {
      std::getline(row, cell, ',');
      table.x.push_back(name == "So" ? std::stod(cell) : std::log(std::stod(cell)));
    }
  }
  return table;
}

int main(int count, char** arguments) try {
  const Table table = read(count > 1 ? arguments[1] : "uscrime.csv");
  const auto rows = static_cast<int>(table.y.size());
  const auto columns = static_cast<int>(table.names.size());

  const bl::Problem problem(
      {bl::MatrixView::row_major(table.x.data(), rows, columns), table.y.data()});
  const bl::Posterior posterior = bl::occam_window(problem);
  const bl::Models& models = posterior.models;
  std::printf("%d models, %s\n", static_cast<int>(models.listed),
              posterior.search.stop_reason.c_str());
  std::printf("best, with probability %.4f:", models.weight[0]);
  for (auto i = models.start[0]; i < models.start[1]; ++i) {
    std::printf(" %s", table.names[models.terms[i]].c_str());
  }

  const bl::Results results(posterior);
  std::printf("\n      inclusion      mean        sd\n");
  for (int j = 0; j < columns; ++j) {
    const bl::Distributions effect = results.effects({j});
    std::printf("%-5s %9.4f %9.4f %9.4f\n", table.names[j].c_str(), posterior.inclusion[j],
                effect.mean()[0], effect.sd()[0]);
  }

  const bl::Distributions first =
      results.predict(bl::MatrixView::row_major(table.x.data(), 1, columns));
  const std::vector<double> interval = first.quantile({0.05, 0.95});
  std::printf("first state: %.4f, from %.4f to %.4f\n", first.mean()[0], interval[0], interval[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
