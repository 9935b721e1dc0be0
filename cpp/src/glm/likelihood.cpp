#include "glm/likelihood.hpp"

namespace bayesleaps {
namespace {

// Rows of a Hessian's pass that are made between two looks at the monitor.
constexpr int kRowsBetweenPolls = 1024;

}  // namespace

void Likelihood::add_gram(const kernels::ColumnList& columns, const double* weights, Block& out,
                          const std::function<void()>& poll) {
  pieces_.resize(columns.count);
  for (int first = 0; first < columns.rows; first += kRowsBetweenPolls) {
    poll();
    for (int j = 0; j < columns.count; ++j) pieces_[j] = columns.columns[j] + first;
    const int rows = std::min(kRowsBetweenPolls, columns.rows - first);
    kernels_.gram({pieces_.data(), columns.count, rows}, weights + first, out[0], out.stride());
  }
}

void Likelihood::release(const Indices& rows) {
  weights_ = all_weights_.data();
  if (rows.empty()) return;
  fewer_weights_ = all_weights_;
  for (const int row : rows) fewer_weights_[row] = 0;
  weights_ = fewer_weights_.data();
}

void Likelihood::share_out(const double* change, double* score, double* left, double* right) {
  line(score) = line(change) * line(residual());
  line(left) = line(change);
  respond(change, right);
}

void Likelihood::respond(const double* change, double* out) {
  line(out) = line(change) * line(curvature());
}

}  // namespace bayesleaps
