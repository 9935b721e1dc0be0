#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "data/subset_factor.hpp"

namespace bayesleaps {

// The Gram matrix of all the regressors and the response, once it is filled. Threads share it.
class WholeGram {
 public:
  explicit WholeGram(const Regressors& regressors) : regressors_(regressors) {}

  // Does nothing where a sampler's own products with the data would cost less.
  void fill_if_cheap(Monitor& monitor);
  [[nodiscard]] const Block* matrix() const { return is_filled_ ? &matrix_ : nullptr; }

 private:
  const Regressors& regressors_;
  std::mutex mutex_;
  std::atomic<bool> is_filled_{false};
  Block matrix_;
};

// Products of columns that outlive a working set, since the next one has most of the same columns.
// A product has the same bits whenever it is computed.
class GramPool {
 public:
  // Computes what is missing for these columns, in the place of others.
  void hold(const Regressors& regressors, const Indices& columns, Monitor& monitor);
  [[nodiscard]] int slot_of(int column) const { return slot_of_[column]; }
  [[nodiscard]] const Block& products() const { return products_; }

 private:
  // Of the missing columns, in these slots, with those of all the slots.
  Block products_of(const Regressors& regressors, const Indices& missing, const Indices& slots,
                    Monitor& monitor);

  Indices slot_of_;
  Indices column_in_;
  Block values_;
  Block products_;
};

// The Gram matrix of a working set with the prior's rows under it, each row made on first use.
// Columns are numbered within the set.
class GramRows {
 public:
  GramRows(const Regressors& regressors, const Ridge& ridge, const WholeGram& whole,
           Monitor& monitor)
      : regressors_(regressors), ridge_(ridge), whole_(whole), monitor_(monitor) {}

  // Whole terms' columns, and then the response.
  void select(const Indices& columns, bool for_many_models);
  const double* row(int column);
  // Makes these rows in one pass over the data, if they need one.
  void fill_rows(Indices columns);
  // Not for the response. The columns have norm 1.
  [[nodiscard]] double diagonal(int column) const {
    return 1 + ridge_.product(columns_[column], columns_[column]);
  }
  // The columns themselves, with the prior's rows.
  const Block& values();

 private:
  void add_prior(int column);

  const Regressors& regressors_;
  const Ridge& ridge_;
  const WholeGram& whole_;
  Monitor& monitor_;
  Indices columns_;
  GramPool pool_;
  // The whole matrix or the pool's, if there is one, and each column's place there.
  const Block* source_ = nullptr;
  Indices place_in_source_;
  std::vector<Buffer> rows_;
  Block values_;
  bool has_values_ = false;
};

}  // namespace bayesleaps
