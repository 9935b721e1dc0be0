#include "glm/local/elimination.hpp"

#include "kernels/glm.hpp"

namespace bayesleaps {

void Elimination::reset(int count, int width) {
  width_ = width;
  rows_.reset(count, width + 1 + count);
  lines_.resize(count);
  for (int i = 0; i < count; ++i) lines_[i] = rows_[i];
}

void Elimination::combine(const double* base, double* out, int width) const {
  kernels::table().glm->combine({lines_.data(), length(factors_), width}, factors_.data(), base,
                                out);
}

double Elimination::run(const Indices& places) {
  log_determinant_ = 0;
  double least = 1;
  for (int i = 0; i < count(); ++i) {
    double* row = rows_[i];
    const double diagonal = row[places[i]];
    row[width_ + 1 + i] = 1;
    factors_.resize(i);
    for (int l = 0; l < i; ++l) factors_[l] = -rows_[l][places[i]];
    combine(row, row, rows_.stride());
    const double pivot = row[places[i]];
    if (!(pivot > 0 && diagonal > 0)) return 0;
    least = std::min(least, pivot / diagonal);
    log_determinant_ += std::log(pivot);
    Eigen::ArrayXd::Map(row, rows_.stride()) *= 1 / std::sqrt(pivot);
  }
  return least;
}

double Elimination::variance(int a, int b) const {
  double total = 0;
  for (int l = std::max(a, b); l < count(); ++l) total += inverse(l, a) * inverse(l, b);
  return total;
}

double Elimination::coefficient(int a) const {
  double total = 0;
  for (int l = a; l < count(); ++l) total += inverse(l, a) * right(l);
  return total;
}

double Elimination::explained(int place, int other) const {
  double total = 0;
  for (int l = 0; l < count(); ++l) total += rows_[l][place] * rows_[l][other];
  return total;
}

void Elimination::find_pivots(const double* diagonal, double* out) const {
  auto pivots = Eigen::ArrayXd::Map(out, width_);
  pivots = Eigen::ArrayXd::Map(diagonal, width_);
  for (int l = 0; l < count(); ++l) pivots -= Eigen::ArrayXd::Map(rows_[l], width_).square();
}

void Elimination::find_crosses(const double* right, double* out) {
  factors_.resize(count());
  for (int l = 0; l < count(); ++l) factors_[l] = -this->right(l);
  combine(right, out, width_);
}

void Elimination::reduce_row(int place, double* row) {
  factors_.resize(count());
  for (int l = 0; l < count(); ++l) factors_[l] = -rows_[l][place];
  combine(row, row, width_);
}

void Elimination::find_loadings(int a, double* out) {
  factors_.resize(count());
  for (int l = 0; l < count(); ++l) factors_[l] = inverse(l, a);
  combine(nullptr, out, width_);
}

}  // namespace bayesleaps
