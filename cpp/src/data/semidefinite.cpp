#include "data/semidefinite.hpp"

#include "kernels/product.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

SemidefiniteRoot::SemidefiniteRoot(const RowMatrix& matrix, double least_pivot, Monitor* monitor) {
  const auto size = static_cast<int>(matrix.rows());
  Block all(size, size);
  Eigen::RowVectorXd left = matrix.diagonal();
  for (int pivot = 0, row = 0; row < size && left.maxCoeff(&pivot) > least_pivot; ++row) {
    if (monitor != nullptr) monitor->throw_if_cancelled();
    auto own = all.matrix().row(row);
    own = matrix.row(pivot);
    kernels::table().multiply(kernels::product_of(
        {all[row], all.stride()}, kernels::one_row(all[0] + pivot, all.stride()),
        {all[0], all.stride()}, {1, row, all.stride()}, -1));
    own /= std::sqrt(left[pivot]);
    for (const int earlier : pivots) own[earlier] = 0;
    left -= own.cwiseAbs2();
    left[pivot] = -kInfinity;
    pivots.push_back(pivot);
  }
  rows = all.matrix().topRows(rank());
}

RowMatrix SemidefiniteRoot::inverse() const {
  RowMatrix out = RowMatrix::Zero(rows.cols(), rank());
  Triangle triangle(rank());
  triangle.matrix() = rows(Eigen::all, pivots);
  if (rank() > 0)
    out(pivots, Eigen::all) =
        triangle.inverse(rank()).matrix().topLeftCorner(rank(), rank()).transpose();
  return out;
}

RowMatrix SemidefiniteRoot::null_space() const {
  const auto size = static_cast<int>(rows.cols());
  const Indices rest = without(index_range(0, size), pivots);
  Block vectors(size, length(rest));
  if (rest.empty()) return vectors.matrix().transpose();
  add_product(vectors, Block::from(inverse()), Block::from(rows(Eigen::all, rest)), -1);
  for (int j = 0; j < length(rest); ++j) vectors[rest[j]][j] = 1;
  Triangle unused;
  return orthonormalise(vectors, unused).matrix().transpose();
}

}  // namespace bayesleaps
