// For each line "name a n k r" (a is 0 where there is none), prints the log Bayes factor with an
// intercept, the means of 1 / (1 + g) and of its square, and the log Bayes factor as tabulated.

#include <iostream>

#include "linear/evidence/evidence_table.hpp"
#include "support/common.hpp"

int main() {
  std::cout.precision(17);
  std::string name;
  double a = 0;
  double rows = 0;
  int k = 0;
  double r = 0;
  while (std::cin >> name >> a >> rows >> k >> r) {
    const auto formula =
        bayesleaps::make_formula({name, std::vector<double>(a > 0 ? 1 : 0, a)}, {rows, 1, 500, 1});
    const auto [log, within] = formula->both(k, r);
    bayesleaps::EvidenceTable table(*formula, r);
    std::cout << log << ' ' << within.discount << ' ' << within.discount_squared << ' '
              << table.log2_bayes_factor(k, r) * bayesleaps::kLog2 << '\n';
  }
}
