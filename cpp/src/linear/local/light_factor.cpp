#include "linear/local/light_factor.hpp"

#include <utility>

#include "kernels/product.hpp"
#include "kernels/weights.hpp"
#include "linear/branch_factor.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// Two ways to one pivot that differ by this multiple of the tolerance show more error than the wear
// allows for.
constexpr double kMostDrift = 10;
// Of a flip, over its pivot, and of an RSS, over its fall.
constexpr double kRoundingError = 1e-16;
// Any wear above 1 forces a rebuild.
constexpr double kWornOut = 2;
// A rebuild that starts out more worn would soon be due again.
constexpr double kMostWearWhenNew = 0.25;
// A term's block is eliminated so many rows at a time, the earlier rows coming in as one product.
constexpr int kBand = 2 * kernels::kPadding;
// A rebuild runs on the kernels, and so costs about as much as flipping this share of the columns.
constexpr double kShareWorthRebuild = 0.125;

// Of a definite matrix, which needs no pivoting. Eigen's LU is slow to compile.
Eigen::MatrixXd inverse_of(Eigen::MatrixXd matrix) {
  for (Eigen::Index j = 0; j < matrix.cols(); ++j) {
    const double reciprocal = 1 / std::exchange(matrix(j, j), 1);
    matrix.col(j) *= reciprocal;
    for (Eigen::Index other = 0; other < matrix.cols(); ++other) {
      if (other != j) matrix.col(other) -= std::exchange(matrix(j, other), 0) * matrix.col(j);
    }
  }
  return matrix;
}

}  // namespace

void LightFactor::select(const Indices& terms, bool for_many_models) {
  regressor_ = joined(regressors_.columns_of(terms), {regressors_.response()});
  gram_.select(regressor_, for_many_models);
  frozen_terms_.clear();
  base_.columns.clear();
  first_.assign(1, 0);
  groups_.clear();
  block_of_term_.clear();
  for (const int term : terms) {
    block_of_term_.push_back(regressors_.width(term) > 1 ? length(groups_) : -1);
    if (regressors_.width(term) > 1) groups_.push_back(length(first_) - 1);
    first_.push_back(first_.back() + regressors_.width(term));
  }
}

void LightFactor::point_at_rows() {
  row_pointers_.assign(1, state_.rows.data());
  for (const int slot : state_.slots)
    row_pointers_.push_back(state_.rows.data() + (std::ptrdiff_t{slot} * width()));
  scratch_.resize(row_pointers_.size());
}

void LightFactor::restore() {
  state_ = saved_;
  point_at_rows();
}

void LightFactor::rebuild(const Indices& terms) {
  if (!rebuild_by_gram(terms)) rebuild_by_qr(terms);
}

bool LightFactor::rebuild_by_gram(const Indices& terms) {
  const auto is_wide = [&](int term) {
    return first_[term + 1] - first_[term] > kMostNarrowColumns;
  };
  if (std::any_of(groups_.begin(), groups_.end(), is_wide)) return false;
  State& state = state_;
  const int response = first_.back();
  Indices needed{response};
  for (const int term : joined(terms, groups_))
    needed = joined(std::move(needed), index_range(first_[term], first_[term + 1]));
  gram_.fill_rows(sorted(needed));
  const double* cross = gram_.row(response);
  state.rows.assign(cross, cross + width());
  state.diagonal.assign(width(), 1.0);
  for (int column = 0; column < response; ++column) state.diagonal[column] = gram_.diagonal(column);
  state.blocks.clear();
  for (const int term : groups_) {
    const int span = first_[term + 1] - first_[term];
    Eigen::MatrixXd& block = state.blocks.emplace_back(span, span);
    for (int j = 0; j < span; ++j)
      std::copy_n(gram_.row(first_[term] + j) + first_[term], span, block.col(j).data());
  }
  state.is_in.assign(width(), 0.0);
  state.columns.clear();
  state.slots.clear();
  state.frozen = 0;
  state.log_determinant = state.wear = 0;
  state.highest_rss = rss();
  point_at_rows();
  const auto enters_cleanly = [&](int term) {
    flip(term);
    return state.wear < kMostWearWhenNew;
  };
  const Indices free = without(terms, frozen_terms_);
  const Indices frozen = without(terms, free);
  if (!std::all_of(frozen.begin(), frozen.end(), enters_cleanly)) return false;
  if (!frozen.empty()) project_out_present_columns();
  return std::all_of(free.begin(), free.end(), enters_cleanly);
}

// Every rebuild within a set gives the same base, so a saved state stays valid.
void LightFactor::project_out_present_columns() {
  if (base_.columns != state_.columns) {
    base_ = state_;
    base_rows_.clear();
    for (const int slot : base_.slots)
      base_rows_.push_back(base_.rows.data() + (std::ptrdiff_t{slot} * width()));
    for (Buffer& row : projected_rows_) row.clear();
    projected_rows_.resize(regressor_.size());
  }
  state_.frozen = length(state_.columns);
  state_.columns.clear();
  state_.slots.clear();
  state_.rows.resize(width());
  point_at_rows();
}

const double* LightFactor::gram_row(int column) {
  if (state_.frozen == 0) return gram_.row(column);
  Buffer& row = projected_rows_[column];
  if (row.empty()) {
    row.resize(width());
    kernels::table().swept_row(gram_.row(column), base_rows_.data(), base_.columns.data(),
                               state_.frozen, width(), row.data());
  }
  return row.data();
}

void LightFactor::rebuild_by_qr(const Indices& terms) {
  State& state = state_;
  state.frozen = 0;
  state.columns.clear();
  for (const int term : terms)
    state.columns = joined(std::move(state.columns), index_range(first_[term], first_[term + 1]));
  const int count = size();
  const int response = first_.back();
  residuals_ = gram_.values();
  Triangle triangle;
  const Block along = project_out(Block::from(residuals_.matrix()(Eigen::all, state.columns)),
                                  residuals_, triangle, monitor_);
  const Block& inverse = triangle.inverse(count, &monitor_);
  Block coefficients(count, response + 1);
  add_cross_product(coefficients, inverse, along, 1, &monitor_);
  Block variances;
  fill_gram(inverse, variances, monitor_, true);
  coefficients.matrix()(Eigen::all, state.columns) = -variances.matrix();

  state.rows.assign(static_cast<std::size_t>(count + 1) * width(), 0.0);
  std::copy(coefficients[0], coefficients[count], state.rows.begin() + width());
  kernels::table().multiply(kernels::product_of(
      {state.rows.data(), 0}, kernels::one_row(residuals_[0] + response, width()),
      {residuals_[0], width()}, {1, residuals_.rows(), width()}));
  state.diagonal.assign(width(), 0.0);
  Eigen::Map<Eigen::RowVectorXd> diagonal(state.diagonal.data(), response);
  for (int i = 0; i < residuals_.rows(); ++i)
    diagonal += residuals_.matrix().row(i).head(response).cwiseAbs2();
  std::fill(state.diagonal.begin() + response, state.diagonal.end(), 1.0);
  state.is_in.assign(width(), 0.0);
  state.slots = index_range(1, count + 1);
  state.log_determinant = 0;
  for (int l = 0; l < count; ++l) {
    const int column = state.columns[l];
    state.rows[column] = coefficients[l][response];
    state.diagonal[column] = -variances[l][l];
    state.is_in[column] = 1;
    state.log_determinant += std::log(square(ridge_.stretch(regressor_[column], triangle[l][l])));
  }
  state.blocks.clear();
  Block own;
  for (const int term : groups_) {
    const int span = first_[term + 1] - first_[term];
    const auto place =
        std::find(state.columns.begin(), state.columns.end(), first_[term]) - state.columns.begin();
    if (place < count) {
      state.blocks.emplace_back(-variances.matrix().block(place, place, span, span));
    } else {
      fill_gram(Block::from(residuals_.matrix().middleCols(first_[term], span)), own, monitor_);
      state.blocks.emplace_back(own.matrix());
    }
  }
  state.highest_rss = rss();
  state.wear = 0;
  point_at_rows();
}

// A sum, where a search would have an exit to mispredict.
int LightFactor::rank_of(int column) const {
  int rank = 0;
  for (int l = 0; l < length(state_.columns); ++l) rank += state_.columns[l] == column ? l : 0;
  assert(state_.columns[rank] == column);
  return rank;
}

void LightFactor::flip_column(int column) {
  State& state = state_;
  const int count = length(state.columns);
  const bool enters = state.is_in[column] == 0;
  const double pivot = state.diagonal[column];
  if (enters) {
    if (length(state.slots) == count) {
      state.slots.push_back(count + 1);
      state.rows.resize(state.rows.size() + width());
      point_at_rows();
    }
    double* row = row_pointers_[count + 1];
    kernels::table().swept_row(gram_row(column), row_pointers_.data() + 1, state.columns.data(),
                               count, width(), row);
    // The pivot comes out a second way here, which shows any drift.
    if (std::abs(row[column] - pivot) > kMostDrift * tolerance_ * pivot) state.wear = kWornOut;
    // By symmetry these entries are known already, and more accurately.
    for (int l = 0; l < count; ++l) row[state.columns[l]] = row_pointers_[l + 1][column];
    row[first_.back()] = cross()[column];
    state.columns.push_back(column);
  } else {
    const int place = rank_of(column);
    std::swap(state.columns[place], state.columns.back());
    std::swap(state.slots[place], state.slots[count - 1]);
    std::swap(row_pointers_[place + 1], row_pointers_[count]);
    state.columns.pop_back();
  }
  const int others = enters ? count + 1 : count;
  double* pivot_row = row_pointers_[others];
  for (int group = 0; group < length(groups_); ++group) {
    const Eigen::Map<const Eigen::VectorXd> part(pivot_row + first_[groups_[group]],
                                                 state.blocks[group].rows());
    state.blocks[group].noalias() -= (part / pivot).lazyProduct(part.transpose());
  }
  kernels::Sweep sweep;
  sweep.rows = row_pointers_.data();
  sweep.row_count = others;
  sweep.pivot_row = pivot_row;
  sweep.column = column;
  sweep.diagonal = state.diagonal.data();
  sweep.width = width();
  sweep.scratch = scratch_.data();
  kernels::table().sweep(sweep);
  state.is_in[column] = enters ? 1 : 0;
  state.log_determinant += log_cost_of_flip(column, enters, enters ? pivot : -pivot);
  state.highest_rss = std::max(state.highest_rss, rss());
  const double growth =
      std::max(std::abs(pivot), 1 / std::abs(pivot)) + (state.highest_rss / rss());
  state.wear +=
      rss() > 0 && (pivot > 0) == enters ? kRoundingError * growth / tolerance_ : kWornOut;
}

bool LightFactor::is_quicker_rebuilt(int term) const {
  const int span = first_[term + 1] - first_[term];
  return span > kMostNarrowColumns && span > kShareWorthRebuild * width();
}

void LightFactor::flip(int term) {
  const int group = block_of_term_[term];
  if (group < 0) {
    flip_column(first_[term]);
    return;
  }
  // The block is read from the term's rows while it has them. Carried across flips on its own, it
  // would drift from the rest of the matrix exponentially.
  const int first = first_[term];
  const int span = first_[term + 1] - first;
  const auto block_from_rows = [&] {
    Eigen::MatrixXd block(span, span);
    for (int l = 0; l < length(state_.columns); ++l) {
      const int row = state_.columns[l] - first;
      if (row < 0 || row >= span) continue;
      block.row(row) = Eigen::Map<const Eigen::RowVectorXd>(row_pointers_[l + 1] + first, span);
      block(row, row) = diagonal()[first + row];
    }
    return block;
  };
  const bool enters = is_in()[first] == 0;
  const Eigen::MatrixXd after_exit = enters ? Eigen::MatrixXd() : inverse_of(-block_from_rows());
  for (int column = first; column < first + span; ++column) {
    if (width() > kMostNarrowColumns) monitor_.throw_if_cancelled();
    flip_column(column);
  }
  state_.blocks[group] = enters ? block_from_rows() : after_exit;
}

// Gaussian elimination in the upper triangle of eliminated_, whose last column is y's.
void LightFactor::eliminate(int span) {
  Block& rows = eliminated_;
  const int stride = rows.stride();
  for (int band = 0; band < span; band += kBand) {
    const int end = std::min(span, band + kBand);
    if (band > 0) {
      monitor_.throw_if_cancelled();
      kernels::table().multiply(kernels::product_of(
          {rows[band] + band, stride}, kernels::transposed(multipliers_[0] + band, stride),
          {rows[0] + band, stride}, {end - band, band, padded(span + 1) - band}, -1));
    }
    for (int j = band; j < end; ++j) {
      const double* pivot = rows[j];
      for (int k = j + 1; k < span; ++k) multipliers_[j][k] = pivot[k] / pivot[j];
      for (int k = j + 1; k < end; ++k) {
        const double multiplier = multipliers_[j][k];
        for (int i = k; i <= span; ++i) rows[k][i] -= multiplier * pivot[i];
      }
    }
  }
}

LightFactor::Change LightFactor::change(int term) {
  const int first = first_[term];
  const int span = first_[term + 1] - first;
  const double sign = state_.is_in[first] == 0 ? 1 : -1;
  if (eliminated_.rows() < span) {
    eliminated_.reset(span, span + 1);
    multipliers_.reset(span, span + 1);
  }
  for (int j = 0; j < span; ++j) eliminated_[j][span] = cross()[first + j];
  if (span == 1) {
    eliminated_[0][0] = diagonal()[first];
  } else {
    const Eigen::MatrixXd& block = state_.blocks[block_of_term_[term]];
    for (int j = 0; j < span; ++j) std::copy_n(block.col(j).data(), span, eliminated_[j]);
    eliminate(span);
  }
  Change out;
  for (int j = 0; j < span; ++j) {
    const double pivot = eliminated_[j][j];
    out.rss -= square(eliminated_[j][span]) / pivot;
    out.least_pivot = sign * pivot > 0 ? std::min(out.least_pivot, sign * pivot) : 0;
    out.log_determinant += log_cost_of_flip(first + j, sign > 0, std::abs(pivot));
  }
  return out;
}

}  // namespace bayesleaps
