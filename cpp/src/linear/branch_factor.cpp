#include "linear/branch_factor.hpp"

#include "kernels/product.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// The backward error of two QR factors, in units of each column's norm.
constexpr double kFactorError = 16 * kEpsilon;
// Near a dependence the condition number says nothing of the independent subsets. The slack then
// covers those whose own condition number is below this.
constexpr double kWorstCondition = 1e12;
// The slack grows with the RSS, and no limit is above the first number. Where the slack there is
// below this share of a limit, it spares the roots.
constexpr double kHighestLimit = 2;
constexpr double kNegligibleWidening = 1e-9;
// In log score: half of what the window allows the Gram matrices. A term whose slack is more is
// cheaper split off than searched with.
constexpr double kFrailSlack = 0.05;
// Orthogonal columns have inflations of 1, so with a mean root this low, and this share of the RSS
// left, splitting would double the factors for little gain in accuracy.
constexpr double kBenignRootInflation = 3;
constexpr double kBenignRssShare = 0.02;
// Columns within this factor of the worst inflation are taken to be part of the same near
// dependence.
constexpr double kInflationSpread = 100;
// Each column with a lower pivot can double the splits.
constexpr double kWeakPivot = 1e-3;
constexpr int kLeastWeakColumns = 7;

}  // namespace

bool BranchFactor::compute(const Branch& branch) {
  const Indices terms = joined(branch.in, branch.open);
  factor_.compute(terms, &monitor_);
  in_columns_ = target_.space.count_columns(branch.in);
  dependent_ = scorer_.first_dependent(terms, factor_);
  if (dependent_.value_or(in_columns_) < in_columns_) return false;
  term_of_ = target_.regressors.owners(branch.open);

  const int size = factor_.size();
  Triangle& r = factor_.triangle();
  const Block& inverse = r.inverse(size, &monitor_);
  Eigen::ArrayXd coefficients = Eigen::ArrayXd::Zero(size);
  Eigen::ArrayXd variances = Eigen::ArrayXd::Zero(size);
  // The part of the variances that the columns in have with no open one beside them.
  Eigen::ArrayXd own_variances = Eigen::ArrayXd::Zero(in_columns_);
  Eigen::ArrayXd norms = Eigen::ArrayXd::Zero(size + 1);
  for (int i = 0; i < size; ++i) {
    const Eigen::Map<const Eigen::ArrayXd> row(inverse[i], i + 1);
    coefficients.head(i + 1) += r[i][size] * row;
    (i < in_columns_ ? own_variances : variances).head(i + 1) += row.square();
    if (i >= in_columns_)
      norms.tail(size + 1 - i) += Eigen::Map<const Eigen::ArrayXd>(r[i] + i, size + 1 - i).square();
  }
  rss_in_ = norms[size] + rss_all();
  coefficients_.assign(coefficients.begin() + in_columns_, coefficients.end());
  variances_.assign(variances.begin() + in_columns_, variances.end());
  costs_.clear();
  inflations_.clear();
  root_inflations_ = 0;
  for (int j = in_columns_; j < size; ++j) {
    // Several dependent columns can overflow the inverse. A cost of 0 is always a valid bound.
    const bool finite = variances[j] < kInfinity;
    costs_.push_back(finite ? square(coefficients[j] / std::sqrt(variances[j])) : 0);
    inflations_.push_back(finite ? variances[j] * norms[j] : kInfinity);
    root_inflations_ += std::sqrt(inflations_.back());
  }
  const auto slack = [&](double sum) {
    return std::fmin((kFactorError + distance_) * sum, kFactorError * kWorstCondition);
  };
  absolute_slack_ = slack(1 + coefficients.abs().sum());
  relative_slack_ = slack(variances.sqrt().sum());
  stretch_ = 1 / std::sqrt(1 - square(slack(own_variances.sqrt().sum())));
  widest_ = kInfinity;
  widest_ = widened(kHighestLimit) - kHighestLimit;
  return true;
}

// docs/search.md derives this. The first estimate takes the whole RSS as the excess.
double BranchFactor::widened(double rss) const {
  if (rss < 0) return rss;
  if (widest_ < kNegligibleWidening * rss) return rss + widest_;
  const double root = std::sqrt(rss) + absolute_slack_;
  const double excess = square(root / ((1 / stretch_) - relative_slack_)) - rss_all();
  return square(stretch_ * (root + (relative_slack_ * std::sqrt(std::max(0.0, excess)))));
}

bool BranchFactor::is_benign() const {
  return root_inflations_ <= kBenignRootInflation * open_columns() &&
         rss_all() >= kBenignRssShare * rss_in_;
}

std::optional<int> BranchFactor::frail_term() const {
  assert(open_columns() > 0);
  const auto worst = std::max_element(variances_.begin(), variances_.end());
  if (target_.data.sample.rows * kFactorError * std::sqrt(*worst) < kFrailSlack)
    return std::nullopt;
  return term_of_[worst - variances_.begin()];
}

bool BranchFactor::has_many_weak_columns() {
  const auto pivots = factor_.triangle().matrix().diagonal().segment(in_columns_, open_columns());
  return (pivots.array().abs() < kWeakPivot).count() >= kLeastWeakColumns;
}

int BranchFactor::term_to_split() const {
  if (dependent_) return term_of_[*dependent_ - in_columns_];
  const double worst = *std::max_element(inflations_.begin(), inflations_.end());
  const double least_inflation = worst * rss_all() > rss_in_ ? worst / kInflationSpread : 0;
  int best = -1;
  for (int j = 0; j < open_columns(); ++j) {
    if (inflations_[j] >= least_inflation && (best < 0 || costs_[j] > costs_[best])) best = j;
  }
  assert(best >= 0);
  return term_of_[best];
}

void BranchFactor::fill(Matrices& out) {
  const int count = open_columns();
  Triangle& r = factor_.triangle();
  const Block open = Block::from(r.matrix().block(in_columns_, in_columns_, count, count));
  fill_gram(open, out.gram, monitor_);
  out.cross.reset(1, count);
  add_cross_product(out.cross, Block::from(r.matrix().block(in_columns_, factor_.size(), count, 1)),
                    open);
  fill_gram(
      Block::from(r.inverse(factor_.size()).matrix().block(in_columns_, in_columns_, count, count)),
      out.inverse, monitor_, true);
  out.coefficients.reset(1, count);
  std::copy(coefficients_.begin(), coefficients_.end(), out.coefficients[0]);
}

namespace {

// Whole tiles of the product on every instruction set. Each band starts on a vector's boundary.
constexpr int kGramBand = 96;
static_assert(kGramBand % kernels::kPadding == 0);

// The band's rows up to the diagonal, and their mirror image.
void fill_gram_band(const Block& left, int band, bool lower, Block& out) {
  const int rows = std::min(kGramBand, left.columns() - band);
  const int first = lower ? band : 0;
  kernels::table().multiply(kernels::product_of(
      {out[band], out.stride()}, kernels::transposed(left[first] + band, left.stride()),
      {left[first], left.stride()}, {rows, left.rows() - first, padded(band + rows)}));
  out.matrix().block(0, band, band, rows) = out.matrix().block(band, 0, rows, band).transpose();
}

}  // namespace

void fill_gram(const Block& left, Block& out, Monitor& monitor, bool lower) {
  out.reset(left.columns(), left.columns());
  for (int band = 0; band < left.columns(); band += kGramBand) {
    if (band > 0) monitor.throw_if_cancelled();
    fill_gram_band(left, band, lower, out);
  }
}

void fill_gram_on_threads(const Block& left, Block& out, Monitor& monitor) {
  out.reset(left.columns(), left.columns());
  const int bands = (left.columns() + kGramBand - 1) / kGramBand;
  // The longest go first.
  parallel_for(monitor, bands, [&](int item, int /*worker*/) {
    fill_gram_band(left, (bands - 1 - item) * kGramBand, false, out);
  });
  monitor.throw_if_cancelled();
}

Block project_out(const Block& basis, Block& columns, Triangle& triangle, Monitor& monitor) {
  const Block q = orthonormalise(basis, triangle, &monitor);
  Block along(basis.columns(), columns.columns());
  add_cross_product(along, q, columns, 1, &monitor);
  add_product(columns, q, along, -1, &monitor);
  return along;
}

}  // namespace bayesleaps
