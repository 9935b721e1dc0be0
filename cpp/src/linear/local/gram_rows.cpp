#include "linear/local/gram_rows.hpp"

#include "linear/branch_factor.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// About 60 ms and 50 MB, which is what the scans and working sets of a short run cost without it.
constexpr double kMostWholeProducts = 1e9;
constexpr int kMostWholeColumns = 2500;
// In a larger set most columns never enter, so only the rows of those that do are computed.
constexpr int kMostPooledColumns = 1500;
// Sets vary in size, and a pool that grows starts again.
constexpr double kPoolOverSet = 1.25;

}  // namespace

void WholeGram::fill_if_cheap(Monitor& monitor) {
  const int count = regressors_.response() + 1;
  if (count > kMostWholeColumns || square(count) * regressors_.rows() / 2 > kMostWholeProducts)
    return;
  const std::scoped_lock lock(mutex_);
  if (is_filled_) return;
  Block values;
  regressors_.gather(index_range(0, count), values);
  fill_gram_on_threads(values, matrix_, monitor);
  is_filled_ = true;
}

void GramPool::hold(const Regressors& regressors, const Indices& columns, Monitor& monitor) {
  if (length(columns) > length(column_in_)) {
    const int slots = padded(
        std::min(regressors.response() + 1, static_cast<int>(kPoolOverSet * length(columns))));
    slot_of_.assign(regressors.response() + 1, -1);
    column_in_.assign(slots, -1);
    values_.reset(regressors.source->has_quick_products() ? 0 : regressors.rows(), slots);
    products_.reset(slots, slots);
  }
  Indices missing;
  std::vector<char> is_kept(column_in_.size());
  for (const int column : columns) {
    if (slot_of_[column] < 0) {
      missing.push_back(column);
    } else {
      is_kept[slot_of_[column]] = 1;
    }
  }
  if (missing.empty()) return;
  // Empty slots go first.
  Indices slots;
  for (const bool is_empty : {true, false}) {
    for (int slot = 0; slot < length(column_in_); ++slot) {
      if (is_kept[slot] == 0 && (column_in_[slot] < 0) == is_empty) slots.push_back(slot);
    }
  }
  slots.resize(missing.size());
  for (const int slot : slots) {
    if (column_in_[slot] >= 0) slot_of_[std::exchange(column_in_[slot], -1)] = -1;
  }
  const Block rows = products_of(regressors, missing, slots, monitor);
  for (int i = 0; i < length(missing); ++i) {
    products_.matrix().row(slots[i]) = rows.matrix().row(i);
    products_.matrix().col(slots[i]) = rows.matrix().row(i).transpose();
    column_in_[slots[i]] = missing[i];
    slot_of_[missing[i]] = slots[i];
  }
}

Block GramPool::products_of(const Regressors& regressors, const Indices& missing,
                            const Indices& slots, Monitor& monitor) {
  if (regressors.source->has_quick_products()) {
    Indices all = column_in_;
    for (int j = 0; j < length(slots); ++j) all[slots[j]] = missing[j];
    // What an empty slot gets is never read.
    std::replace(all.begin(), all.end(), -1, missing[0]);
    return regressors.products(missing, all);
  }
  Block fresh;
  regressors.gather(missing, fresh);
  for (int i = 0; i < fresh.rows(); ++i) {
    for (int j = 0; j < length(slots); ++j) values_[i][slots[j]] = fresh[i][j];
  }
  Block rows(length(missing), values_.columns());
  add_cross_product(rows, fresh, values_, 1, &monitor);
  return rows;
}

void GramRows::select(const Indices& columns, bool for_many_models) {
  place_in_source_ = columns_ = columns;
  for (Buffer& row : rows_) row.clear();
  rows_.resize(columns.size());
  has_values_ = false;
  source_ = whole_.matrix();
  if (source_ != nullptr || !for_many_models || length(columns) > kMostPooledColumns) return;
  try {
    pool_.hold(regressors_, columns, monitor_);
  } catch (const Cancelled&) {
    // A small model can still be factored from the data.
    return;
  }
  source_ = &pool_.products();
  for (int& place : place_in_source_) place = pool_.slot_of(place);
}

const Block& GramRows::values() {
  if (!std::exchange(has_values_, true)) {
    const int count = length(columns_) - 1;
    regressors_.gather(columns_, values_, ridge_.rows(count));
    ridge_.stack(columns_, count, values_, regressors_.rows());
  }
  return values_;
}

void GramRows::fill_rows(Indices columns) {
  erase_where(columns, [&](int column) { return !rows_[column].empty(); });
  if (source_ != nullptr || columns.empty()) return;
  if (regressors_.source->has_quick_products()) {
    const Block products = regressors_.products(picked(columns_, columns), columns_);
    for (int j = 0; j < length(columns); ++j) {
      rows_[columns[j]].assign(products[j], products[j + 1]);
      add_prior(columns[j]);
    }
    return;
  }
  const Block& all = values();
  Block own(all.rows(), length(columns));
  for (int i = 0; i < all.rows(); ++i) {
    for (int j = 0; j < length(columns); ++j) own[i][j] = all[i][columns[j]];
  }
  Block products(length(columns), all.columns());
  add_cross_product(products, own, all, 1, &monitor_);
  for (int j = 0; j < length(columns); ++j) rows_[columns[j]].assign(products[j], products[j + 1]);
}

const double* GramRows::row(int column) {
  Buffer& row = rows_[column];
  if (row.empty() && source_ == nullptr) fill_rows({column});
  if (!row.empty()) return row.data();
  const int count = length(columns_);
  row.assign(padded(count), 0.0);
  const double* from = (*source_)[place_in_source_[column]];
  for (int other = 0; other < count; ++other) row[other] = from[place_in_source_[other]];
  add_prior(column);
  return row.data();
}

void GramRows::add_prior(int column) {
  if (!ridge_.active() || column == length(columns_) - 1) return;
  const int own = columns_[column];
  const int term = regressors_.term_of(own);
  for (int other = regressors_.first[term]; other < regressors_.first[term + 1]; ++other)
    rows_[column][column + other - own] += ridge_.product(own, other);
}

}  // namespace bayesleaps
