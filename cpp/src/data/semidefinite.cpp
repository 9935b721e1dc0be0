#include "data/semidefinite.hpp"

#include "kernels/product.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Pivots that are applied to the rest of the matrix as one product.
constexpr int kPivotPanel = 64;
constexpr int kBandRows = 128;
// A pivot within this factor of a negative one is rounding too.
constexpr double kOverNegative = 2;

// What is left of the lower triangle in the places that are kept, once the panel is taken off.
Block remainder_of(const Block& rest, const Block& panel, int taken, const Indices& kept,
                   Monitor* monitor) {
  Block rows(taken, length(kept));
  for (int i = 0; i < taken; ++i)
    std::transform(kept.begin(), kept.end(), rows[i], [from = panel[i]](int j) { return from[j]; });
  Block out(length(kept), length(kept));
  const auto update = [&](int band, int /*worker*/) {
    const int first = band * kBandRows;
    const int count = std::min(kBandRows, out.rows() - first);
    for (int i = first; i < first + count; ++i) {
      const double* from = rest[kept[i]];
      std::transform(kept.begin(), kept.begin() + i + 1, out[i], [from](int j) { return from[j]; });
    }
    kernels::table().multiply(kernels::product_of(
        {out[first], out.stride()}, kernels::transposed(rows[0] + first, rows.stride()),
        {rows[0], rows.stride()}, {count, taken, padded(first + count)}, -1));
  };
  const int bands = (out.rows() + kBandRows - 1) / kBandRows;
  if (monitor == nullptr) {
    for (int band = 0; band < bands; ++band) update(band, 0);
  } else {
    parallel_for(*monitor, bands, update);
    monitor->throw_if_cancelled();
  }
  return out;
}

}  // namespace

SemidefiniteRoot::SemidefiniteRoot(const RowMatrix& matrix, double least_pivot, Monitor* monitor)
    : rows(matrix.rows(), matrix.rows()) {
  Indices open = index_range(0, static_cast<int>(matrix.rows()));
  Block rest = Block::from(matrix);
  for (int taken = kPivotPanel; taken == kPivotPanel && !open.empty();) {
    Block panel(std::min(kPivotPanel, rest.rows()), rest.rows());
    Eigen::RowVectorXd left = rest.matrix().diagonal();
    Indices places;
    for (int place = 0;
         length(places) < panel.rows() &&
         left.maxCoeff(&place) > std::max(least_pivot, -kOverNegative * left.minCoeff());) {
      const int row = length(places);
      auto own = panel.matrix().row(row);
      own << rest.matrix().row(place).head(place),
          rest.matrix().col(place).tail(rest.rows() - place).transpose();
      kernels::table().multiply(kernels::product_of(
          {panel[row], panel.stride()}, kernels::one_row(panel[0] + place, panel.stride()),
          {panel[0], panel.stride()}, {1, row, panel.stride()}, -1));
      own /= std::sqrt(left[place]);
      own(places).setZero();
      left -= own.cwiseAbs2();
      left[place] = 0;
      rows.row(rank()).setZero();
      rows.row(rank())(open) = own;
      places.push_back(place);
      pivots.push_back(open[place]);
    }
    taken = length(places);
    const Indices kept = without(index_range(0, length(open)), places);
    rest = remainder_of(rest, panel, taken, kept, monitor);
    open = picked(open, kept);
  }
  rows.conservativeResize(rank(), Eigen::NoChange);
  if (open.empty()) return;
  rest.matrix().triangularView<Eigen::StrictlyUpper>().setZero();
  remainder.size = rest.matrix().cwiseAbs().maxCoeff(&remainder.row, &remainder.column);
  remainder = {remainder.size, open[remainder.row], open[remainder.column]};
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
