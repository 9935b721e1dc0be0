#include "data/triangle.hpp"

#include <Eigen/Householder>
#include <Eigen/Jacobi>

#include "kernels/product.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Long work goes in bands of so many rows, which share each pass over a triangle and leave chances
// to cancel.
constexpr int kRowsAtOnce = 128;
// The kernels do all but factor a panel, so it is narrow, but whole vectors wide.
constexpr int kPanelColumns = 32;
static_assert(kPanelColumns % kernels::kPadding == 0);
// Far below any rounding error, and yet the square of its reciprocal is finite.
constexpr double kLeastPivot = 1e-90;
// A column is part of a dependence if its share is this multiple of the whole combination's
// rounding error.
constexpr double kInvolvedMultiple = 100;
// A few milliseconds. Shorter work is never cancelled, so a small model can be scored after a stop.
constexpr double kProductsBetweenPolls = 2e7;
// With fewer columns, the search for rows that need no reflection costs about what it saves.
constexpr int kLeastColumnsForStairs = 128;

// Lets the monitor cancel work once it has become long.
class Pacer {
 public:
  explicit Pacer(Monitor* monitor) : monitor_(monitor) {}
  void before(double products) {
    products_ += products;
    if (monitor_ == nullptr || products_ < kProductsBetweenPolls) return;
    products_ = 0;
    monitor_->throw_if_cancelled();
  }

 private:
  Monitor* monitor_;
  double products_ = 0;
};

void multiply_in_bands(const kernels::Product& whole, Monitor* monitor) {
  if (monitor == nullptr) return kernels::table().multiply(whole);
  Pacer pacer(monitor);
  for (int first = 0; first < whole.rows; first += kRowsAtOnce) {
    kernels::Product band = whole;
    band.rows = std::min(kRowsAtOnce, whole.rows - first);
    band.out += first * band.out_stride;
    band.left += first * band.left_row_stride;
    pacer.before(1.0 * band.rows * band.depth * band.width);
    kernels::table().multiply(band);
  }
}

// Householder's QR of a narrow panel. Eigen's class would also compile a blocked one for wide ones.
struct PanelQr {
  explicit PanelQr(Eigen::MatrixXd panel) : packed(std::move(panel)), taus(packed.cols()) {
    for (int j = 0; j < packed.cols(); ++j) {
      auto column = packed.col(j).tail(packed.rows() - j);
      double pivot = 0;
      column.makeHouseholderInPlace(taus[j], pivot);
      column[0] = pivot;
      reflect(j, packed, j + 1);
    }
  }
  // Applies reflector j to the columns from `first`.
  void reflect(int j, Eigen::MatrixXd& matrix, int first) const {
    const Eigen::Index below = packed.rows() - j - 1;
    const auto essential = packed.col(j).tail(below);
    for (int other = first; other < matrix.cols(); ++other) {
      auto rest = matrix.col(other).tail(below);
      const double share = taus[j] * (matrix(j, other) + essential.dot(rest));
      matrix(j, other) -= share;
      rest -= share * essential;
    }
  }

  Eigen::MatrixXd packed;  // R, and below it the reflectors.
  Eigen::VectorXd taus;
};

// Overwrites the panel with its Q, and returns its R.
RowMatrix factor_panel(Block& panel) {
  const PanelQr qr(panel.matrix());
  Eigen::MatrixXd q = Eigen::MatrixXd::Identity(panel.rows(), panel.columns());
  for (int j = panel.columns() - 1; j >= 0; --j) qr.reflect(j, q, j);
  panel.matrix() = q;
  return qr.packed.topRows(panel.columns()).triangularView<Eigen::Upper>();
}

}  // namespace

void add_cross_product(Block& out, const Block& left, const Block& right, double sign,
                       Monitor* monitor) {
  // `left` may have spare columns, and `right` spare rows.
  assert(out.rows() <= left.columns() && left.rows() <= right.rows() &&
         out.stride() <= right.stride());
  multiply_in_bands(kernels::product_of(
                        {out[0], out.stride()}, kernels::transposed(left[0], left.stride()),
                        {right[0], right.stride()}, {out.rows(), left.rows(), out.stride()}, sign),
                    monitor);
}

void add_product(Block& out, const Block& left, const Block& right, double sign, Monitor* monitor) {
  assert(left.rows() <= out.rows() && right.rows() <= left.columns() &&
         out.stride() <= right.stride());
  multiply_in_bands(
      kernels::product_of({out[0], out.stride()}, kernels::upright(left[0], left.stride()),
                          {right[0], right.stride()}, {left.rows(), right.rows(), out.stride()},
                          sign),
      monitor);
}

RowMatrix product(const RowMatrix& left, const RowMatrix& right) {
  Block out(static_cast<int>(left.rows()), static_cast<int>(right.cols()));
  if (out.matrix().size() > 0) add_product(out, Block::from(left), Block::from(right));
  return out.matrix();
}

void Triangle::reset(int size) {
  size_ = size;
  inverted_ = 0;
  r_.reset(padded(size), size);
}

void Triangle::absorb(Block& rows, Monitor* monitor) { absorb_rows(rows, rows.rows(), monitor); }

void Triangle::absorb_rows(Block& rows, int count, Monitor* monitor) {
  assert(count <= rows.rows() && rows.stride() == r_.stride());
  inverted_ = 0;
  Pacer pacer(monitor);
  for (int first = 0; first < count; first += kRowsAtOnce) {
    const int height = std::min(kRowsAtOnce, count - first);
    pacer.before(height * square(size_));
    kernels::table().absorb(r_[0], rows[first], height, r_.stride());
  }
}

// A row that is the first to start in its column is a row of a triangle already. So most of a
// square factor's columns are factored again in quadratic time.
void Triangle::factor(Block& rows, Monitor* monitor) {
  reset(rows.columns());
  if (size_ < kLeastColumnsForStairs) return absorb(rows, monitor);
  int left = 0;
  for (int i = 0; i < rows.rows(); ++i) {
    double* row = rows[i];
    const auto start = static_cast<int>(
        std::find_if(row, row + size_, [](double value) { return value != 0; }) - row);
    if (start == size_) continue;
    double* place = r_[start][start] == 0 ? r_[start] : rows[left++];
    if (place != row) std::copy(row, row + size_, place);
  }
  absorb_rows(rows, left, monitor);
}

const Block& Triangle::inverse(int end, Monitor* monitor) {
  assert(end <= size_);
  if (inverted_ == 0) inverse_.reset(size_, r_.columns());
  Pacer pacer(monitor);
  while (inverted_ < end) {
    const int stop = std::min(end, inverted_ + kRowsAtOnce);
    pacer.before((stop - inverted_) * square(stop) / 2);
    for (int j = inverted_; j < stop; ++j) {
      if (std::abs(r_[j][j]) < kLeastPivot) r_[j][j] = kLeastPivot;
    }
    kernels::table().invert(r_[0], inverse_[0], inverted_, stop, r_.stride());
    inverted_ = stop;
  }
  return inverse_;
}

// Mirroring in the antidiagonal turns substitution by rows into substitution by columns.
void Triangle::inverse_for_rows(int end, Triangle& scratch, Block& out) const {
  scratch.reset(end);
  scratch.matrix() = matrix().topLeftCorner(end, end).reverse().transpose();
  out.reset(end, end);
  out.matrix() = scratch.inverse(end).matrix().reverse().transpose();
}

bool Triangle::is_dependent(const std::vector<double>& magnitudes, int column) {
  const double* coefficients = inverse(column + 1)[column];
  double total = 0;
  for (int i = 0; i <= column; ++i) total += std::abs(coefficients[i]) * magnitudes[i];
  return !(total * kDependenceTolerance < 1) || magnitudes[column] == 0;
}

int Triangle::first_dependent(const std::vector<double>& magnitudes, int end, Monitor* monitor) {
  assert(end <= size_ && end <= length(magnitudes));
  // Substitution with absolute values bounds the exact test's sum, without the inverse.
  growth_.assign(magnitudes.begin(), magnitudes.begin() + end);
  int column = 0;
  for (; column < end; ++column) {
    const double* row = r_[column];
    const double bound = growth_[column] / std::abs(row[column]);
    if (!(bound * kDependenceTolerance < 1)) break;
    for (int j = column + 1; j < end; ++j) growth_[j] += bound * std::abs(row[j]);
  }
  if (column < end) inverse(end, monitor);
  while (column < end && !is_dependent(magnitudes, column)) ++column;
  return column;
}

Indices Triangle::involved(const std::vector<double>& magnitudes, int column) {
  const double* coefficients = inverse(column + 1)[column];
  double total = 0;
  for (int i = 0; i <= column; ++i) total += std::abs(coefficients[i]) * magnitudes[i];
  Indices columns;
  for (int i = 0; i < column; ++i) {
    if (std::abs(coefficients[i]) > kInvolvedMultiple * kDependenceTolerance * total)
      columns.push_back(i);
  }
  return columns;
}

void Triangle::erase(int column) {
  for (int i = 0; i < size_; ++i) {
    std::copy(r_[i] + column + 1, r_[i] + size_, r_[i] + column);
    r_[i][size_ - 1] = 0;
  }
  for (int i = column; i + 1 < size_; ++i) {
    Eigen::JacobiRotation<double> rotation;
    rotation.makeGivens(r_[i][i], r_[i + 1][i]);
    matrix().rightCols(size_ - i).applyOnTheLeft(i, i + 1, rotation.adjoint());
    r_[i + 1][i] = 0;
  }
  --size_;
  inverted_ = std::min(inverted_, column);
}

std::vector<Triangle::Removed> Triangle::remove_dependent(std::vector<double> magnitudes, int end,
                                                          Monitor* monitor) {
  std::vector<Removed> removed;
  Indices original = index_range(0, end);
  for (int column = first_dependent(magnitudes, end, monitor); column < length(original);) {
    if (monitor != nullptr) monitor->throw_if_cancelled();
    if (!is_dependent(magnitudes, column)) {
      ++column;
      continue;
    }
    removed.push_back({original[column], involved(magnitudes, column)});
    for (int& other : removed.back().involved) other = original[other];
    erase(column);
    original.erase(original.begin() + column);
    magnitudes.erase(magnitudes.begin() + column);
  }
  return removed;
}

// A panel's reflectors are I - V T V' together (Schreiber and Van Loan 1989), so the kernels can
// apply them to the other columns.
void make_trapezoid(Block& rows) {
  assert(rows.rows() <= rows.columns());
  for (int first = 0; first < rows.rows(); first += kPanelColumns) {
    const int height = rows.rows() - first;
    const int width = std::min(kPanelColumns, height);
    auto panel = rows.matrix().block(first, first, height, width);
    const PanelQr qr(panel);
    const Eigen::MatrixXd v = qr.packed.triangularView<Eigen::UnitLower>();
    const RowMatrix overlaps = product(v.transpose(), v);
    RowMatrix t = RowMatrix::Zero(width, width);
    for (int j = 0; j < width; ++j) {
      t(j, j) = qr.taus[j];
      for (int i = 0; i < j; ++i)
        t(i, j) = -t(j, j) * t.row(i).head(j).dot(overlaps.row(j).head(j));
    }
    const Eigen::MatrixXd vt = product(v, t);
    Block along(width, rows.columns() - first);
    double* corner = rows[first] + first;
    kernels::table().multiply(
        kernels::product_of({along[0], along.stride()}, kernels::upright(vt.data(), height),
                            {corner, rows.stride()}, {width, height, along.stride()}));
    kernels::table().multiply(
        kernels::product_of({corner, rows.stride()}, kernels::transposed(v.data(), height),
                            {along[0], along.stride()}, {height, width, along.stride()}, -1));
    panel = qr.packed.triangularView<Eigen::Upper>();
  }
}

// Block Gram-Schmidt, twice over, is as accurate as Householder's method and runs on the kernels.
Block orthonormalise(const Block& columns, Triangle& triangle, Monitor* monitor) {
  const int count = columns.columns();
  Block q(columns.rows(), count);
  triangle.reset(count);
  for (int first = 0; first < count; first += kPanelColumns) {
    const int width = std::min(kPanelColumns, count - first);
    Block panel = Block::from(columns.matrix().middleCols(first, width));
    RowMatrix own = RowMatrix::Identity(width, width);
    for (int pass = 0; pass < 2 && first > 0; ++pass) {
      if (monitor != nullptr) monitor->throw_if_cancelled();
      Block along(first, width);
      add_cross_product(along, q, panel);
      add_product(panel, q, along, -1);
      triangle.matrix().block(0, first, first, width) += product(along.matrix(), own);
      own = product(factor_panel(panel), own);
    }
    triangle.matrix().block(first, first, width, width) = first > 0 ? own : factor_panel(panel);
    q.matrix().middleCols(first, width) = panel.matrix();
  }
  return q;
}

}  // namespace bayesleaps
