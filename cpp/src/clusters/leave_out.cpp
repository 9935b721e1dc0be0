#include "clusters/leave_out.hpp"

#include <utility>

#include "data/semidefinite.hpp"
#include "kernels/glm.hpp"
#include "kernels/product.hpp"

namespace bayesleaps {
namespace {

// Enough to repay a pass over their sum.
constexpr int kLeastWaitingRows = 64;
// The trace bounds the ratio of the series' terms. Traces add up to the size, so few are above
// this.
constexpr double kMostTraceForSeries = 0.5;
constexpr double kAccuracy = 1e-11;
// A direction with so small a share of a cluster's rows adds nothing to H.
constexpr double kNegligibleRows = 1e-13;

}  // namespace

LeaveOut::LeaveOut(int size, double least_share)
    : size_(size),
      least_share_(least_share),
      left_(std::max(kLeastWaitingRows, size), size),
      right_(left_),
      vectors_(kRows, left_.rows()) {
  for (int i = 0; i < left_.rows(); ++i) {
    lefts_.push_back(left_[i]);
    rights_.push_back(right_[i]);
  }
}

void LeaveOut::add(const double* left, const double* right) {
  if (waiting_ == left_.rows()) flush();
  is_one_sided_ = false;
  std::copy_n(left, size_, left_[waiting_]);
  std::copy_n(right, size_, right_[waiting_++]);
}

void LeaveOut::add(const double* row, double residual) {
  if (waiting_ == left_.rows()) flush();
  vectors_[kResiduals][waiting_] = residual;
  std::copy_n(row, size_, left_[waiting_++]);
}

void LeaveOut::set_information(const RowMatrix& information) {
  sum_ = Block::from(information);
  has_sum_ = true;
  trace_ = kInfinity;
}

void LeaveOut::tally() {
  const kernels::GlmKernels& kernels = *kernels::table().glm;
  double trace = 0;
  kernels.dots({lefts_.data(), 1, waiting_ * left_.stride()}, right()[0], &trace);
  trace_ += trace;
  if (is_one_sided_)
    kernels.combine({lefts_.data(), waiting_, left_.stride()}, vectors_[kResiduals],
                    vectors_[kScore], vectors_[kScore]);
}

void LeaveOut::flush() {
  tally();
  if (!std::exchange(has_sum_, true)) sum_.reset(size_, size_);
  kernels::table().multiply(kernels::product_of(
      {sum_[0], sum_.stride()}, kernels::transposed(left_[0], left_.stride()),
      {right()[0], left_.stride()}, {size_, std::exchange(waiting_, 0), left_.stride()}));
}

Eigen::Map<const Eigen::RowVectorXd> LeaveOut::finish() {
  if (has_sum_) {
    flush();
  } else {
    tally();
  }
  lost_.resize(0, size_);
  std::copy_n(vectors_[kScore], size_, vectors_[kMove]);
  if (trace_ < kMostTraceForSeries) {
    sum_series();
  } else {
    solve_directly();
  }
  score().setZero();
  waiting_ = 0;
  has_sum_ = false;
  trace_ = 0;
  return {vectors_[kMove], size_};
}

// s + H s + H H s + ...
void LeaveOut::sum_series() {
  const kernels::GlmKernels& kernels = *kernels::table().glm;
  const int width = left_.stride();
  auto term = Eigen::RowVectorXd::Map(vectors_[kTerm], size_);
  term = score();
  const double enough = square(kAccuracy) * term.squaredNorm();
  while (square(trace_) * term.squaredNorm() > enough) {
    if (has_sum_) {
      term = Eigen::RowVectorXd(term.lazyProduct(sum_.matrix()));
    } else {
      kernels.dots({(is_one_sided_ ? lefts_ : rights_).data(), waiting_, width}, term.data(),
                   vectors_[kProducts]);
      kernels.combine({lefts_.data(), waiting_, width}, vectors_[kProducts], nullptr, term.data());
    }
    Eigen::RowVectorXd::Map(vectors_[kMove], size_) += term;
  }
}

// With few rows, H acts only within their span, so the work is done in a basis of that.
void LeaveOut::solve_directly() {
  RowMatrix basis = RowMatrix::Identity(has_sum_ ? size_ : 0, size_);
  RowMatrix own;
  if (has_sum_) {
    own = sum_.matrix();
  } else {
    const RowMatrix rows = right().matrix().topRows(waiting_);
    const RowMatrix gram = product(rows, rows.transpose());
    basis =
        product(SemidefiniteRoot(gram, kNegligibleRows * gram.trace()).inverse().transpose(), rows);
    own = product(product(basis, left_.matrix().topRows(waiting_).transpose()),
                  product(rows, basis.transpose()));
  }
  const SemidefiniteRoot rest(
      RowMatrix::Identity(own.rows(), own.rows()) - (own + own.transpose()) / 2, least_share_);
  const RowMatrix lost = rest.null_space();
  const auto off_lost = [&](const RowMatrix& row) -> RowMatrix {
    return row - product(product(row, lost.transpose()), lost);
  };
  const RowMatrix inverse = rest.inverse();
  const RowMatrix along = product(score(), basis.transpose());
  const RowMatrix move = off_lost(product(product(off_lost(along), inverse), inverse.transpose()));
  Eigen::RowVectorXd::Map(vectors_[kMove], size_) += product(move - along, basis);
  lost_ = product(lost, basis);
}

}  // namespace bayesleaps
