#include "data/borrowed.hpp"

#include <utility>

#include "data/triangle.hpp"

namespace bayesleaps {
namespace {

// Of its squared norm. A product then loses at most four bits.
constexpr double kLeastLeanShare = 1.0 / 16;

}  // namespace

BorrowedColumns::BorrowedColumns(const Rows& rows, Scaling scaling)
    : y_(rows.count()),
      rows_(rows.x(), nullptr, y_.data()),
      kept_(rows.kept_rows()),
      scaling_(std::move(scaling)),
      entries_(rows.x()->entries()) {
  if (entries_ != nullptr) place_of_row_.assign(rows.count(), -1);
  for (const auto row : kept_) {
    if (entries_ != nullptr) place_of_row_[row] = length(roots_);
    roots_.push_back(std::sqrt(rows.weight(row) / rows.mean_weight()));
    y_[row] = rows.response(row);
  }
}

void BorrowedColumns::project_out(Block basis) {
  basis_ = std::move(basis);
  if (entries_ == nullptr) return;
  is_lean_.resize(rows_.columns() + 1);
  parts_.setZero(rows_.columns(), basis_.columns());
  part_of_ones_ = Eigen::RowVectorXd::Map(roots_.data(), rows()).lazyProduct(basis_.matrix());
}

Block BorrowedColumns::gather_residuals(const Indices& columns, Block& out) const {
  gather_raw(columns, out);
  Block part(basis_.columns(), length(columns));
  add_cross_product(part, basis_, out);
  add_product(out, basis_, part, -1);
  return part;
}

Block BorrowedColumns::residual_of(Block probe) const {
  Block part(basis_.columns(), probe.columns());
  add_cross_product(part, basis_, probe);
  add_product(probe, basis_, part, -1);
  return probe;
}

template <class Use>
void BorrowedColumns::for_each_entry(int column, const Use& use) const {
  for (int at = entries_->start[column]; at < entries_->start[column + 1]; ++at) {
    if (const int place = place_of_row_[entries_->row[at]]; place >= 0)
      use(place, entries_->value[at] * roots_[place]);
  }
}

std::optional<double> BorrowedColumns::measure_if_lean(int column, Eigen::VectorXd& part) {
  if (entries_ == nullptr || column == rows_.columns()) return std::nullopt;
  double squares = 0;
  bool is_empty = true;
  for_each_entry(column, [&](int place, double value) {
    squares += square(value);
    is_empty = is_empty && value == 0;
    parts_.row(column) += value * basis_.matrix().row(place);
  });
  const double left = squares - parts_.row(column).squaredNorm();
  if (!is_empty && !(in_safe_range(std::sqrt(squares)) && left > kLeastLeanShare * squares))
    return std::nullopt;
  is_lean_[column] = 1;
  part = (parts_.row(column) - (scaling_.shift[column] * part_of_ones_)) / scaling_.scale[column];
  return std::sqrt(left) / scaling_.scale[column];
}

Indices BorrowedColumns::places_of_dense(const Indices& columns) const {
  Indices places = index_range(0, length(columns));
  erase_where(places, [&](int place) { return is_lean(columns[place]); });
  return places;
}

Block BorrowedColumns::along(const Block& vectors, const Indices& columns, Block& scratch) const {
  if (entries_ == nullptr) return Columns::along(vectors, columns, scratch);
  Block out(vectors.columns(), length(columns));
  if (const Indices dense = places_of_dense(columns); !dense.empty())
    out.matrix()(Eigen::all, dense) =
        Columns::along(vectors, picked(columns, dense), scratch).matrix();
  Eigen::RowVectorXd sums(vectors.columns());
  for (int j = 0; j < length(columns); ++j) {
    if (!is_lean(columns[j])) continue;
    sums.setZero();
    for_each_entry(columns[j],
                   [&](int place, double value) { sums += value * vectors.matrix().row(place); });
    out.matrix().col(j) = sums / scaling_.scale[columns[j]];
  }
  return out;
}

Block BorrowedColumns::folded(const Indices& columns, int height, Block& scratch) const {
  if (entries_ == nullptr) return Columns::folded(columns, height, scratch);
  Block out(height, length(columns));
  if (const Indices dense = places_of_dense(columns); !dense.empty())
    out.matrix()(Eigen::all, dense) =
        Columns::folded(picked(columns, dense), height, scratch).matrix();
  const Block basis = fold(basis_, height);
  for (int j = 0; j < length(columns); ++j) {
    if (!is_lean(columns[j])) continue;
    auto own = out.matrix().col(j);
    own = -basis.matrix().lazyProduct(parts_.row(columns[j]).transpose());
    for_each_entry(columns[j], [&](int place, double value) {
      own[place % height] += sign_in_fold(place) * value;
    });
    own /= scaling_.scale[columns[j]];
  }
  return out;
}

// Each pair is multiplied in one way, whichever side each is on.
Block BorrowedColumns::products(const Indices& left, const Indices& right) const {
  if (entries_ == nullptr) return Columns::products(left, right);
  Block out(length(left), length(right));
  const Indices dense_left = places_of_dense(left);
  const Indices dense_right = places_of_dense(right);
  const Indices lean_left = without(index_range(0, length(left)), dense_left);
  if (!dense_left.empty())
    out.matrix()(dense_left, Eigen::all) =
        Columns::products(picked(left, dense_left), right).matrix();
  if (lean_left.empty()) return out;
  if (!dense_right.empty())
    out.matrix()(lean_left, dense_right) =
        Columns::products(picked(right, dense_right), picked(left, lean_left)).matrix().transpose();
  Vector line(rows());
  for (const int i : lean_left) {
    for_each_entry(left[i], [&](int place, double value) { line[place] = value; });
    for (int j = 0; j < length(right); ++j) {
      if (!is_lean(right[j])) continue;
      double sum = 0;
      for_each_entry(right[j], [&](int place, double value) { sum += line[place] * value; });
      out[i][j] = (sum - parts_.row(left[i]).dot(parts_.row(right[j]))) /
                  (scaling_.scale[left[i]] * scaling_.scale[right[j]]);
    }
    for_each_entry(left[i], [&](int place, double /*value*/) { line[place] = 0; });
  }
  return out;
}

}  // namespace bayesleaps
