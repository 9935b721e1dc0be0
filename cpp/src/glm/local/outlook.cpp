#include "glm/local/outlook.hpp"

namespace bayesleaps {
namespace {

// A residual within this factor of the tolerance for dependence is left to the exact test.
constexpr double kDependenceMargin = 10;
// With a smaller pivot, a factor of the information would spoil the sixth digit of a score.
constexpr double kLeastPivotOfHint = 1e-6;

double least_pivot_for(const Reduction& reduction) {
  const Vector& magnitudes = reduction.magnitudes;
  if (reduction.independent || magnitudes.size() < 2) return kLeastTrustedPivot;
  const double largest = *std::max_element(magnitudes.begin(), magnitudes.end() - 1);
  return std::max(kLeastTrustedPivot, square(kDependenceMargin * kDependenceTolerance * largest));
}

// Eliminates a whole small matrix, given its lower triangle. Returns the least pivot's share of
// `diagonal`.
template <class Entry, class Right>
double eliminate(int count, const Entry& entry, const Right& right, const double* diagonal,
                 Elimination& rows) {
  rows.reset(count, padded(count));
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b <= a; ++b) rows[a][b] = rows[b][a] = entry(a, b);
    rows[a][padded(count)] = right(a);
  }
  double least = rows.run(index_range(0, count));
  for (int a = 0; a < count && least > 0 && diagonal != nullptr; ++a)
    least = std::min(least, square(rows[a][a]) / diagonal[a]);
  return least;
}

double none(int /*row*/) { return 0; }

double half_explained(const Elimination& rows) {
  double total = 0;
  for (int l = 0; l < rows.count(); ++l) total += square(rows.right(l));
  return total / 2;
}

}  // namespace

Outlook::Outlook(const GlmTarget& target, const WorkingSet& set, Monitor& monitor)
    : null_(target.data.null()),
      prior_(target.evidence->prior()),
      set_(set),
      over_g_(prior_ != nullptr ? prior_->over_g() : 0),
      least_pivot_(least_pivot_for(target.data.reduction())),
      curve_(target.evidence->make_curve()) {
  const Indices& fixed = target.design.fixed;
  for (const int column : null_.kept) kept_.push_back(column - fixed[0]);
  if (prior_ == nullptr || (over_g_ == 0 && target.data.reduction().independent)) return;
  null_passes_.emplace(target.design, Indices(), monitor);
  null_centre_ = std::make_shared<Fitted>(Fitted{0, fixed, picked(null_.finite_fit(), fixed)});
}

void Outlook::reset() {
  if (null_passes_)
    information_.emplace(set_, *null_passes_, null_centre_, length(null_.design.fixed));
  knows_information_ = false;
  own_precision_ = zeros(set_.width());
  for (Buffer* each :
       {&hessian_.diagonal, &hessian_.pivots, &hessian_.after_exit, &null_side_.pivots,
        &null_side_.after_exit, &crosses_, &crosses_after_exit_, &spreads_, &out_, &with_each_})
    each->resize(set_.width());
  for (int place = length(null_.design.fixed); place < length(set_.columns); ++place)
    own_precision_[place] = within_term(place, place);
}

double Outlook::within_term(int place, int other) const {
  return prior_ == nullptr || over_g_ > 0
             ? 0
             : prior_->within_term(set_.columns[place], set_.columns[other]);
}

double Outlook::log_precision(int place, int width) const {
  return prior_->log_determinant(set_.columns[place], width);
}

int Outlook::rank_of(int place) const {
  return static_cast<int>(std::lower_bound(optional_.begin(), optional_.end(), place) -
                          optional_.begin());
}

double Outlook::evidence_of(int columns, double gain, double log_spread) {
  const double fit = curve_->at(columns, std::min(gain, null_.loss));
  return prior_ == nullptr ? fit : fit - (log_spread / 2);
}

bool Outlook::eliminate_information() {
  if (information_ && !knows_information_) {
    information_->fill(optional_);
    Elimination& rows = null_side_.rows;
    rows.reset(length(optional_), set_.width());
    for (int i = 0; i < length(optional_); ++i)
      std::copy_n(information_->row(optional_[i]), set_.width(), rows[i]);
    information_pivot_ = rows.run(optional_);
    for (int i = 0; i < length(optional_) && information_pivot_ > 0; ++i) {
      const double share = square(rows[i][optional_[i]]) / information_->magnitudes()[optional_[i]];
      information_pivot_ = share > 0 ? std::min(information_pivot_, share) : 0;
    }
    knows_information_ = true;
  }
  return information_pivot_ > least_pivot_;
}

bool Outlook::eliminate_hessian() {
  const int width = set_.width();
  const int fixed = length(kept_);
  const Indices& first = null_.design.first;
  quadratic_->fill(places_);
  Elimination& rows = hessian_.rows;
  rows.reset(length(places_), width);
  log_spread_ = -null_.log_determinant;
  for (int i = 0; i < length(places_); ++i) {
    std::copy_n(quadratic_->row(places_[i]), width, rows[i]);
    rows[i][width] = quadratic_->linear()[places_[i]];
    if (i < fixed || over_g_ == 0) continue;
    Eigen::ArrayXd::Map(rows[i], width).tail(width - length(null_.design.fixed)) +=
        over_g_ * Eigen::ArrayXd::Map(information_->row(places_[i]), width)
                      .tail(width - length(null_.design.fixed));
  }
  if (over_g_ > 0) {
    log_spread_ -= null_side_.rows.log_determinant() + (length(optional_) * std::log(over_g_));
  } else if (prior_ != nullptr) {
    for (int i = fixed; i < length(places_);) {
      const int place = places_[i];
      const int column = set_.columns[place];
      const int count = *std::upper_bound(first.begin(), first.end(), column) - column;
      log_spread_ -= log_precision(place, count);
      for (int a = 0; a < count; ++a, ++i) {
        for (int b = 0; b < count; ++b) rows[i][place + b] += within_term(place + a, place + b);
      }
    }
  }
  if (!(rows.run(places_) > least_pivot_)) return false;
  log_spread_ += rows.log_determinant();
  gain_ = null_.loss - quadratic_->constant() + half_explained(rows);
  return true;
}

void Outlook::look(const Indices& optional, Quadratic& quadratic) {
  knows_information_ = knows_information_ && optional == optional_;
  knows_entries_ = false;
  optional_ = optional;
  places_.assign(kept_.begin(), kept_.end());
  places_.insert(places_.end(), optional.begin(), optional.end());
  quadratic_ = &quadratic;
  log_evidence_ = !quadratic.centre().separates && eliminate_information() && eliminate_hessian()
                      ? evidence_of(length(optional), gain_, log_spread_)
                      : kNotANumber;
}

Hints Outlook::hints() const {
  Hints hints;
  hints.is_rough = true;
  const Elimination& rows = hessian_.rows;
  hints.start.coefficients.resize(rows.count());
  hints.start.root.setZero(rows.count(), rows.count());
  for (int a = 0; a < rows.count(); ++a) {
    hints.start.coefficients[a] = rows.coefficient(a);
    for (int b = 0; b <= a; ++b) hints.start.root(a, b) = rows.inverse(a, b);
  }
  if (over_g_ == 0 || information_pivot_ < kLeastPivotOfHint) return hints;
  const int count = length(optional_);
  hints.prior_root.reset(count, count);
  for (int a = 0; a < count; ++a) {
    for (int b = a; b < count; ++b)
      hints.prior_root[a][b] = std::sqrt(over_g_) * null_side_.rows[a][optional_[b]];
  }
  return hints;
}

void Outlook::find_entries() {
  if (std::exchange(knows_entries_, true)) return;
  const int width = set_.width();
  auto diagonal = Eigen::ArrayXd::Map(hessian_.diagonal.data(), width);
  diagonal = Eigen::ArrayXd::Map(quadratic_->diagonal(), width) +
             Eigen::ArrayXd::Map(own_precision_.data(), width);
  if (over_g_ > 0) diagonal += over_g_ * Eigen::ArrayXd::Map(information_->diagonal(), width);
  hessian_.rows.find_pivots(diagonal.data(), hessian_.pivots.data());
  hessian_.rows.find_crosses(quadratic_->linear(), crosses_.data());
  if (information_) null_side_.rows.find_pivots(information_->diagonal(), null_side_.pivots.data());
  score_entries(length(optional_) + 1, gain_, log_spread_, crosses_.data(), hessian_.pivots.data(),
                null_side_.pivots.data(), with_each_);
}

const double* Outlook::score_entries(int columns, double gain, double log_spread,
                                     const double* crosses, const double* pivots,
                                     const double* null_pivots, Buffer& out) {
  kernels::Entries job{};
  job.width = set_.width();
  job.crosses = crosses;
  job.pivots = pivots;
  job.diagonal = hessian_.diagonal.data();
  job.plain_pivots = information_ ? null_pivots : pivots;
  job.plain_diagonal = information_ ? information_->magnitudes() : job.diagonal;
  job.least_pivot = least_pivot_;
  if (prior_ != nullptr) job.precisions = over_g_ > 0 ? null_pivots : own_precision_.data();
  job.log_spread = log_spread - (over_g_ > 0 ? std::log(over_g_) : 0);
  job.gain = gain;
  job.most_gain = null_.loss;
  job.gains = out.data();
  job.costs = spreads_.data();
  kernels::table().glm->score_entries(job);
  curve_->apply(columns, out.data(), job.width);
  Eigen::ArrayXd::Map(out.data(), job.width) -= Eigen::ArrayXd::Map(spreads_.data(), job.width);
  return out.data();
}

const double* Outlook::with_each() {
  find_entries();
  return with_each_.data();
}

const double* Outlook::with_each_instead_of(int place) {
  find_entries();
  const int width = set_.width();
  const auto map = [width](Buffer& values) { return Eigen::ArrayXd::Map(values.data(), width); };
  const int rank = rank_of(place);
  double log_spread = log_spread_;
  if (information_) {
    const double variance = null_side_.rows.variance(rank, rank);
    null_side_.rows.find_loadings(rank, out_.data());
    map(null_side_.after_exit) = map(null_side_.pivots) + (map(out_).square() * (1 / variance));
    if (over_g_ > 0) log_spread -= std::log(variance / over_g_);
  }
  if (own_precision_[place] > 0) log_spread += log_precision(place, 1);
  const int row = length(kept_) + rank;
  const double variance = hessian_.rows.variance(row, row);
  const double coefficient = hessian_.rows.coefficient(row);
  hessian_.rows.find_loadings(row, out_.data());
  map(hessian_.after_exit) = map(hessian_.pivots) + (map(out_).square() * (1 / variance));
  map(crosses_after_exit_) = map(crosses_) + (map(out_) * (coefficient / variance));
  return score_entries(length(optional_), gain_ - (square(coefficient) / variance / 2),
                       log_spread + std::log(variance), crosses_after_exit_.data(),
                       hessian_.after_exit.data(), null_side_.after_exit.data(), out_);
}

double Outlook::with(int place, int width) {
  if (width == 1) return with_each()[place];
  find_entries();
  const auto left_of = [&](const Block& block, const Side& side, int a, int b) {
    return block[a][b] - side.rows.explained(place + a, place + b);
  };
  double log_spread = log_spread_;
  const Block* prior_block = nullptr;
  if (information_) {
    const Block& block = information_->block(place, width);
    const auto entry = [&](int a, int b) { return left_of(block, null_side_, a, b); };
    if (!(eliminate(width, entry, none, information_->magnitudes() + place, term_) > least_pivot_))
      return kNotANumber;
    prior_block = &block;
    if (over_g_ > 0) log_spread -= term_.log_determinant() + (width * std::log(over_g_));
  }
  if (own_precision_[place] > 0) log_spread -= log_precision(place, width);
  const Block& block = quadratic_->block(place, width);
  const auto entry = [&](int a, int b) {
    return left_of(block, hessian_, a, b) +
           (over_g_ > 0 ? over_g_ * (*prior_block)[a][b] : within_term(place + a, place + b));
  };
  const auto cross = [&](int a) { return crosses_[place + a]; };
  if (!(eliminate(width, entry, cross, hessian_.diagonal.data() + place, term_) > least_pivot_))
    return kNotANumber;
  return evidence_of(length(optional_) + width, gain_ + half_explained(term_),
                     log_spread + term_.log_determinant());
}

double Outlook::without(int place, int width) {
  const int rank = rank_of(place);
  // The log determinant of the term's covariance, and what the loss gains without it.
  const auto leave = [&](const Elimination& rows, int first) -> std::pair<double, double> {
    if (width == 1) {
      const double variance = rows.variance(first, first);
      return {std::log(variance), square(rows.coefficient(first)) / variance / 2};
    }
    const auto entry = [&](int a, int b) { return rows.variance(first + a, first + b); };
    const auto right = [&](int a) { return rows.coefficient(first + a); };
    if (!(eliminate(width, entry, right, nullptr, term_) > least_pivot_)) return {0, kNotANumber};
    return {term_.log_determinant(), half_explained(term_)};
  };
  const auto [log_variance, cost] = leave(hessian_.rows, length(kept_) + rank);
  if (std::isnan(cost)) return cost;
  double log_spread = log_spread_ + log_variance;
  if (over_g_ > 0) log_spread -= leave(null_side_.rows, rank).first - (width * std::log(over_g_));
  if (own_precision_[place] > 0) log_spread += log_precision(place, width);
  return evidence_of(length(optional_) - width, gain_ - cost, log_spread);
}

}  // namespace bayesleaps
