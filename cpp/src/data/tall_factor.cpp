#include "data/tall_factor.hpp"

#include <utility>

#include "support/memory.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Segments are the threads' tasks. Each needs a triangle and a merge, so they are limited in
// number, and are at least some milliseconds of work.
constexpr int kMostSegments = 64;
constexpr double kLeastSegmentFlops = 3e7;
// Their triangles take at most a twentieth of the data's memory, or else there are two, where the
// rows are still several times as many as a merge absorbs.
constexpr double kDataForTriangles = 20;
constexpr double kRowsForColumnToHalve = 6;

// A block stays in a first-level cache of 32 KB, unless that leaves too few rows to repay its pass
// over the triangle.
constexpr int kDoublesInCache = 4096;
constexpr int kLeastBlockRows = 64;
constexpr int kMostBlockRows = 128;
// A narrower block is so quick that progress is reported only for several at once.
constexpr int kMostQuickColumns = 200;
constexpr int kQuickBlocksInReport = 64;

// The reduction and its test for dependent columns hold so many squares at once.
constexpr double kSquaresHeld = 8;
// A shift may lengthen a column by this factor, which leaves most of kDependenceTolerance to spare.
constexpr double kMostLengthening = 8;

int rows_in_block(int columns) {
  const int rows = kDoublesInCache / padded(columns) / kernels::kPadding * kernels::kPadding;
  return std::clamp(rows, kLeastBlockRows, kMostBlockRows);
}

// Depends on the shape alone, so that the sums are the same on any number of threads.
int count_segments(double rows, double columns) {
  const double width = columns + kernels::kPadding;
  const double worthwhile = 2 * rows * square(width) / kLeastSegmentFlops;
  const double affordable = std::max(rows / (kDataForTriangles * width),
                                     rows > kRowsForColumnToHalve * columns ? 2.0 : 1.0);
  int segments = 1;
  while (2 * segments <= std::min({worthwhile, affordable, 1.0 * kMostSegments})) segments *= 2;
  return segments;
}

void merge(Triangle& into, const Triangle& other, Monitor& monitor) {
  Block rows = Block::from(other.matrix());
  into.absorb(rows, &monitor);
}

}  // namespace

TallFactor::TallFactor(int columns, Terms terms) : terms_(std::move(terms)), columns_(columns) {
  require(columns >= 0 && columns <= kMostColumns,
          "a fit from chunks takes at most 20,000 columns; pass X whole instead");
  require_memory(kSquaresHeld * square(columns),
                 "X has too many columns to reduce to a square factor");
}

void TallFactor::pack(const Rows& rows, std::ptrdiff_t first, Block& block) const {
  const int count = static_cast<int>(std::min<std::ptrdiff_t>(block.rows(), rows.count() - first));
  const Eigen::ArrayXd factor =
      Eigen::Map<const Eigen::ArrayXd>(scaling_.scale.data(), columns_).inverse();
  rows.x()->read_rows(first, count, {scaling_.shift.data(), factor.data()}, block[0] + 1,
                      block.stride());
  const double response_factor = 1 / scaling_.scale[columns_];
  for (int i = 0; i < count; ++i) {
    block[i][0] = terms_.fit_intercept ? 1 : 0;
    block[i][columns_ + 1] =
        (rows.response(first + i) - scaling_.shift[columns_]) * response_factor;
    if (!rows.has_weights() && weight_unit_ == 1) continue;
    if (rows.weight(first + i) == 0) {
      block.matrix().row(i).setZero();
    } else {
      block.matrix().row(i) *= std::sqrt(rows.weight(first + i) / weight_unit_);
    }
  }
  block.matrix().bottomRows(block.rows() - count).setZero();
}

Triangle TallFactor::reduce(const Rows& rows, Monitor& monitor) const {
  const std::ptrdiff_t total = rows.count();
  const int size = columns_ + 2;
  const int height = static_cast<int>(std::min<std::ptrdiff_t>(rows_in_block(size), total));
  const std::ptrdiff_t blocks = (total + height - 1) / height;
  const int segments = count_segments(static_cast<double>(total), size);
  std::vector<Triangle> parts(segments);
  const int blocks_in_report = size > kMostQuickColumns ? 1 : kQuickBlocksInReport;
  std::atomic<std::ptrdiff_t> done{0};
  parallel_for(monitor, segments, [&](int segment, int /*worker*/) {
    parts[segment].reset(size);
    Block block(height, size);
    for (auto i = blocks * segment / segments; i < blocks * (segment + 1) / segments; ++i) {
      if (monitor.cancelled()) return;
      pack(rows, i * height, block);
      parts[segment].absorb(block);
      if (i % blocks_in_report == 0) {
        monitor.report(static_cast<double>(done += blocks_in_report) / static_cast<double>(blocks));
      }
    }
  });
  monitor.throw_if_cancelled();
  for (int segment = 1; segment < segments; ++segment) merge(parts[0], parts[segment], monitor);
  return std::move(parts[0]);
}

bool TallFactor::rescale_unsafe_columns(const Rows& rows, const Triangle& reduced) {
  bool changed = false;
  for (int column = 0; column <= columns_; ++column) {
    if (in_safe_range(reduced.matrix().col(column + 1).norm())) continue;
    double& scale = scaling_.scale[column];
    const double earlier = rows_ > 0 ? triangle_.matrix().col(column + 1).norm() * scale : 0;
    const double size = std::max(earlier, rows.reach(column, scaling_.shift[column]));
    if (size == 0 || power_of_two_near(size) == scale) continue;
    if (earlier > 0) triangle_.matrix().col(column + 1) *= scale / power_of_two_near(size);
    scale = power_of_two_near(size);
    changed = true;
  }
  return changed;
}

// The first chunk may be unlike the rest. A shift that has made a column much longer has rounded it
// more coarsely than the test for dependence allows.
bool TallFactor::drop_harmful_shifts(const Triangle& whole) {
  bool changed = false;
  for (int column = 0; column <= columns_; ++column) {
    const double shift = scaling_.shift[column] / scaling_.scale[column];
    const double along_ones = whole[0][column + 1];
    const double centred = whole.matrix().col(column + 1).tail(columns_ + 1).norm();
    if (std::abs(along_ones) <=
        kMostLengthening * std::hypot(centred, along_ones + (shift * whole[0][0])))
      continue;
    if (rows_ > 0) triangle_[0][column + 1] += shift * triangle_[0][0];
    scaling_.shift[column] = 0;
    changed = true;
  }
  return changed;
}

void TallFactor::add(const Rows& rows, Monitor& monitor) {
  require(rows.columns() == columns_, "every chunk must have the same number of columns");
  if (rows.kept() == 0) return;
  if (scaling_.shift.empty()) {
    scaling_ = rows.guess_scaling(terms_.fit_intercept);
    weight_unit_ = power_of_two_near(rows.mean_weight());
  }
  Triangle reduced = reduce(rows, monitor);
  // Non-finite values show up here too, which spares clean data a pass.
  if (rescale_unsafe_columns(rows, reduced)) reduced = reduce(rows, monitor);
  require(reduced.matrix().allFinite(), "the weights span too many orders of magnitude");
  if (rows_ > 0) merge(reduced, triangle_, monitor);
  if (drop_harmful_shifts(reduced)) return add(rows, monitor);
  triangle_ = std::move(reduced);
  rows_ += rows.kept();
  mean_weight_ += (rows.mean_weight() - mean_weight_) *
                  (static_cast<double>(rows.kept()) / static_cast<double>(rows_));
}

RowMatrix TallFactor::factor() const {
  return triangle_.matrix() * std::sqrt(weight_unit_ / mean_weight_);
}

}  // namespace bayesleaps
