// Reads the crime data from standard input, and fits the best model again with its own Eigen.

#include <Eigen/Core>
#include <Eigen/QR>
#include <bayesleaps/bayesleaps.hpp>
#include <bit>
#include <iostream>

#if !defined(__FAST_MATH__) || defined(__OPTIMIZE__) || defined(EIGEN_NO_DEBUG)
#error "bayesleaps changed the host's flags"
#endif

namespace bl = bayesleaps;

int main() {
  Eigen::MatrixXd x(47, 15);
  Eigen::VectorXd y(47);
  for (int i = 0; i < 47; ++i) {
    std::cin >> y(i);
    for (int j = 0; j < 15; ++j) std::cin >> x(i, j);
  }
  const bl::Data data{bl::MatrixView::row_major(x.data(), 47, 15), y.data()};
  const bl::Posterior posterior = bl::occam_window(bl::Problem(data));
  std::cout << posterior.models.listed << " models\n";

  const auto& terms = posterior.models.terms;
  const std::vector<int> best(terms.begin(), terms.begin() + posterior.models.start[1]);
  const Eigen::MatrixXd centred =
      x(Eigen::all, best).rowwise() - x(Eigen::all, best).colwise().mean();
  const Eigen::VectorXd own = centred.householderQr().solve(y);
  const std::vector<double> theirs = bl::Results(posterior).estimates(best, 1).mean;
  const bool same = own.isApprox(Eigen::VectorXd::Map(theirs.data(), own.size()), 1e-9);
  std::cout << (same ? "same" : "other") << " coefficients\n";

  x(5, 3) = std::bit_cast<double>(~std::uint64_t{0});
  try {
    const bl::Problem refused(data);
  } catch (const bl::NonFiniteError&) {
    std::cout << "NaN refused\n";
  }
}
