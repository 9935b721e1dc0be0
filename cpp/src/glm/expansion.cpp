#include "glm/expansion.hpp"

#include <utility>

#include "data/triangle.hpp"
#include "kernels/product.hpp"

namespace bayesleaps {
namespace {

// A pass of more products takes a millisecond or so.
constexpr double kLongPass = 1e7;
// What sums of a million terms lose, as a share of their size.
constexpr double kRoundedShare = 1e-14;
// Nearer in, a row's own curvature, exp(-depth), is far above any brace.
constexpr double kBracedDepth = 20;

// An estimate is lowered by this many times its first-order rounding error. A model's decrement
// from the point is counted as at least the second, which the columns of a typical model gain.
constexpr double kSafety = 100;
constexpr double kTypicalDecrement = 10;

// They leave 1e-12 of a step, which is no step.
constexpr int kMostHalvings = 40;
// Stands for a curvature of 0, and leaves room to divide by it.
constexpr double kLeastMagnitude = 1e-280;

}  // namespace

Expansion::Expansion(const GlmDesign& design, Monitor* monitor)
    : design_(design),
      monitor_(monitor),
      likelihood_(design.response->make_likelihood()),
      eta_(design.padded_rows()),
      change_(design.padded_rows()) {}

void Expansion::move_to(const Indices& columns, const Vector& start, const Indices& released) {
  move_exactly_to(columns, picked(start, columns), released);
}

void Expansion::move_exactly_to(const Indices& columns, Vector coefficients,
                                const Indices& released) {
  if (!released.empty() || !released_.empty()) likelihood_->release(released_ = released);
  likelihood_->restart();
  brace_ = 0;
  penalty_root_.reset(0, 0);
  lines_.clear();
  block_.clear();
  places_.clear();
  widen(columns);
  coefficients_ = std::move(coefficients);
  evaluate();
}

void Expansion::penalise(const Block& root) {
  loss_ -= penalty();
  penalty_root_ = root;
  precision_.reset(root.rows(), root.rows());
  add_cross_product(precision_, root, root, 1, monitor_);
  loss_ += penalty();
}

// By the root, since the precision may have lost the digits.
double Expansion::penalty() {
  const int count = penalty_root_.rows();
  const auto slopes = Eigen::VectorXd::Map(coefficients_.data() + size() - count, count);
  pull_.assign(count, 0);
  double total = 0;
  for (int i = 0; i < count; ++i) {
    const auto row = Eigen::VectorXd::Map(penalty_root_[i] + i, count - i);
    const double along = row.dot(slopes.tail(count - i));
    Eigen::VectorXd::Map(&pull_[i], count - i) += along * row;
    total += square(along);
  }
  return total / 2;
}

void Expansion::release(const Indices& released) {
  likelihood_->release(released_ = released);
  loss_ = likelihood_->evaluate(eta_.data()) + penalty();
}

void Expansion::evaluate() {
  extent_ = combine(places_, coefficients_.data(), design_.response->offset.data(), eta_.data());
  loss_ = likelihood_->evaluate(eta_.data()) + penalty();
}

void Expansion::widen(const Indices& columns) {
  const int blocks = design_.predictors.blocks;
  const bool has_blocks = blocks > 1 && length(block_) == size();
  for (const int column : columns) {
    places_.push_back(length(places_));
    if (has_blocks) block_.push_back(column % blocks);
  }
  design_.x->hold(columns, lines_);
  coefficients_.resize(size());
}

kernels::ColumnList Expansion::in_block(const Indices& places, int block) {
  const int rows = design_.rows() / design_.predictors.blocks;
  aimed_.clear();
  chosen_.clear();
  for (int j = 0; j < length(places); ++j) {
    if (block_[places[j]] != block) continue;
    aimed_.push_back(lines_.values[places[j]] + (std::ptrdiff_t{block} * rows));
    chosen_.push_back(j);
  }
  return {aimed_.data(), length(aimed_), rows};
}

double Expansion::combine(const Indices& places, const double* factors, const double* base,
                          double* out) {
  if (block_.empty()) {
    aimed_.clear();
    for (const int place : places) aimed_.push_back(lines_.values[place]);
    return kernels_.combine(design_.list_of(aimed_), factors, base, out);
  }
  double reach = 0;
  for (int block = 0; block < design_.predictors.blocks; ++block) {
    const kernels::ColumnList own = in_block(places, block);
    const std::ptrdiff_t first = std::ptrdiff_t{block} * own.rows;
    part_.clear();
    for (const int j : chosen_) part_.push_back(factors[j]);
    reach = std::max(reach, kernels_.combine(own, part_.data(),
                                             base != nullptr ? base + first : base, out + first));
  }
  return reach;
}

double Expansion::half_deviance(double shape) {
  likelihood_->hold_shape(shape);
  const double held = likelihood_->evaluate(eta_.data());
  likelihood_->hold_shape(0);
  evaluate();
  return held - design_.response->saturated(shape).value;
}

double Expansion::rounding() const {
  // A Cox model's loss is a difference of sums of eta.
  const double sums =
      design_.family->traits.has_baseline ? extent_ * design_.response->sample_size : 0;
  return kRoundedShare * (design_.response->loss_scale + std::abs(loss_)) + (kEpsilon * sums);
}

void Expansion::poll(double products) const {
  if (monitor_ != nullptr && products > kLongPass) monitor_->throw_if_cancelled();
}

void Expansion::find_gradient() {
  gradient_.resize(size());
  if (block_.empty()) kernels_.dots(columns(), likelihood_->residual(), gradient_.data());
  for (int block = 0; block < design_.predictors.blocks && !block_.empty(); ++block) {
    const kernels::ColumnList own = in_block(places_, block);
    part_.resize(own.count);
    kernels_.dots(own, likelihood_->residual() + (std::ptrdiff_t{block} * own.rows), part_.data());
    for (int j = 0; j < own.count; ++j) gradient_[chosen_[j]] = part_[j];
  }
  for (int j = 0; j < length(pull_); ++j) gradient_[size() - length(pull_) + j] += pull_[j];
}

void Expansion::differentiate() {
  find_gradient();
  magnitudes_.resize(size());
  find_hessian(columns(), hessian_, [this] {
    if (is_braced()) add_brace();
    const int count = penalty_root_.rows();
    if (count > 0)
      hessian_.matrix().block(size() - count, size() - count, count, count) += precision_.matrix();
    for (int j = 0; j < size(); ++j) magnitudes_[j] = std::max(hessian_[j][j], kLeastMagnitude);
  });
}

void Expansion::find_hessian(const kernels::ColumnList& lines, Block& out,
                             const std::function<void()>& before_coupling) {
  out.reset(padded(lines.count), lines.count);
  if (lines.count == 0) return;
  likelihood_->add_own_parts(lines, out, [&] { poll(square(lines.count + 8) * lines.rows); });
  if (before_coupling) before_coupling();
  likelihood_->add_coupling(lines, out);
}

Vector Expansion::hessian_times(const Vector& x) const {
  Vector out(size());
  for (int j = 0; j < size(); ++j) {
    const auto row = Eigen::VectorXd::Map(hessian_[j], j + 1);
    out[j] = row.dot(Eigen::VectorXd::Map(x.data(), j + 1));
    Eigen::VectorXd::Map(out.data(), j) += x[j] * row.head(j);
  }
  return out;
}

void Expansion::add_brace() {
  const Margins& margins = design_.response->margins;
  const Margins::Limits braced_margin = margins.at_depth(kBracedDepth);
  std::vector<char> braced(design_.rows(), 1);
  for (const int row : released_) braced[row] = 0;
  Indices rows = index_range(0, design_.rows());
  erase_where(rows, [&](int row) {
    return braced[row] == 0 || margins.side[row] == Margins::kPinned ||
           margins.of(eta(), row) < braced_margin.of(margins.side[row]);
  });
  if (rows.empty()) return;
  aimed_.resize(size());
  Block lines(size(), length(rows));
  Buffer strengths = zeros(lines.stride());
  for (int i = 0; i < length(rows); ++i) strengths[i] = brace_ / square(margins.of(eta(), rows[i]));
  for (int j = 0; j < size(); ++j) {
    for (int i = 0; i < length(rows); ++i) lines[j][i] = margins.of(lines_.values[j], rows[i]);
    aimed_[j] = lines[j];
  }
  kernels_.gram({aimed_.data(), size(), lines.stride()}, strengths.data(), hessian_[0],
                hessian_.stride());
}

double Expansion::aim(const Indices& places, const Vector& step) {
  poll(square(size()) * design_.rows());
  const double reach = combine(places, step.data(), nullptr, change_.data());
  if (released_.empty()) return reach;
  for (const int row : released_) {
    if (likelihood_->weights()[row] == 0) change_[row] = 0;
  }
  return kernels_.combine({nullptr, 0, design_.padded_rows()}, nullptr, change(), change_.data());
}

void Expansion::move_by(const Vector& step, double share) {
  assert(length(step) == size());
  for (int j = 0; j < size(); ++j) coefficients_[j] += share * step[j];
  const double* change = change_.data();
  extent_ = kernels_.combine({&change, 1, design_.padded_rows()}, &share, eta_.data(), eta_.data());
  loss_ = likelihood_->evaluate(eta_.data()) + penalty();
}

bool Expansion::descend(const Vector& step, double share) {
  const double limit = loss_ + rounding();
  move_by(step, share);
  if (loss_ <= limit) return true;
  for (int halvings = 0; halvings < kMostHalvings && !(loss_ <= limit); ++halvings) {
    move_by(step, -(share /= 2));
  }
  // Going out and back has left its rounding in eta.
  const bool found = loss_ <= limit;
  evaluate();
  return found;
}

void Expansion::change_basis(const Block& inverse, Vector coefficients) {
  Block changed(size(), design_.rows());
  for (int j = 0; j < size(); ++j) {
    poll(square(size()) * design_.rows());
    kernels_.combine({lines_.values.data(), j + 1, design_.padded_rows()}, inverse[j], nullptr,
                     changed[j]);
  }
  own_columns_ = std::move(changed);
  block_.clear();
  for (int j = 0; j < size(); ++j) lines_.values[j] = own_columns_[j];
  coefficients_ = std::move(coefficients);
  if (const int count = penalty_root_.rows(); count > 0) {
    penalise(Block::from(penalty_root_.matrix().lazyProduct(
        inverse.matrix().bottomRightCorner(count, count).transpose())));
  }
  evaluate();
}

void NewtonStep::reset(int capacity) {
  places_.clear();
  if (!decrements_.empty() && capacity <= upper_.rows()) return;
  capacity = padded(capacity);
  upper_.reset(capacity, capacity);
  reduced_.resize(capacity);
  row_.resize(capacity);
  least_pivots_.assign(capacity + 1, 1);
  decrements_.assign(capacity + 1, 0);
}

void NewtonStep::append(const Expansion& point, int place, double gradient) {
  assert(length(places_) < upper_.rows() && (places_.empty() || places_.back() < place));
  const int size = length(places_);
  const double* entries = point.hessian()[place];
  double* row = row_.data();
  for (int j = 0; j < size; ++j) row[j] = entries[places_[j]];
  double pivot = entries[place];
  for (int j = 0; j < size; ++j) {
    double* line = upper_[j];
    const double entry = row[j] * line[j];
    for (int l = j + 1; l < size; ++l) row[l] -= entry * line[l];
    line[size] = entry;
    pivot -= entry * entry;
    gradient -= entry * reduced_[j];
  }
  const double share = std::max(kRoundedShare, pivot / point.magnitude(place));
  upper_[size][size] = 1 / std::sqrt(share * point.magnitude(place));
  reduced_[size] = gradient * upper_[size][size];
  least_pivots_[size + 1] = std::min(least_pivots_[size], share);
  decrements_[size + 1] = decrements_[size] + square(reduced_[size]);
  places_.push_back(place);
}

void NewtonStep::truncate(int size) { places_.resize(size); }

void NewtonStep::factor_all(const Expansion& point) {
  reset(point.size());
  for (int place = 0; place < point.size(); ++place) {
    point.poll(square(place) * place);
    append(point, place);
  }
}

double NewtonStep::least_loss(const Expansion& point, double extra_decrement) const {
  const double gains = kTypicalDecrement + decrement() + extra_decrement;
  const double error = (kEpsilon / least_pivot() * gains) + point.rounding();
  return point.loss() - (decrement() / 2) - (kSafety * error);
}

double NewtonStep::log_determinant(int size) const {
  double total = 0;
  for (int j = 0; j < size; ++j) total -= 2 * std::log(upper_[j][j]);
  return total;
}

const Vector& NewtonStep::step() {
  const int size = length(places_);
  step_.resize(size);
  for (int j = size - 1; j >= 0; --j) {
    const double* line = upper_[j];
    double rest = -reduced_[j];
    for (int l = size - 1; l > j; --l) rest -= line[l] * step_[l];
    step_[j] = rest * line[j];
  }
  return step_;
}

void NewtonStep::invert(Block& out) const {
  const int size = length(places_);
  out.reset(size, size);
  for (int j = 0; j < size; ++j) {
    double* row = out[j];
    kernels::table().multiply(
        kernels::product_of({row, 0}, kernels::one_row(upper_[0] + j, upper_.stride()),
                            {out[0], out.stride()}, {1, j, padded(j)}, -upper_[j][j]));
    row[j] = upper_[j][j];
  }
}

void NewtonStep::trailing_factor(int first, Block& out) const {
  const int size = length(places_) - first;
  out.reset(size, size);
  for (int j = 0; j < size; ++j) {
    std::copy_n(upper_[first + j] + first + j, size - j, out[j] + j);
    out[j][j] = 1 / out[j][j];
  }
}

Vector NewtonStep::transposed_times(const Vector& x) const {
  Vector out(places_.size());
  for (int j = 0; j < length(out); ++j) {
    const int rest = length(out) - j - 1;
    out[j] = (x[j] / upper_[j][j]) + Eigen::VectorXd::Map(upper_[j] + j + 1, rest)
                                         .dot(Eigen::VectorXd::Map(x.data() + j + 1, rest));
  }
  return out;
}

}  // namespace bayesleaps
