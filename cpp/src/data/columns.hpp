#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "bayesleaps/data.hpp"
#include "support/block.hpp"
#include "support/common.hpp"
#include "support/random.hpp"

namespace bayesleaps {

// Columns with the forced ones projected out, in any orthonormal coordinates.
class Columns {
 public:
  Columns() = default;
  Columns(const Columns&) = delete;
  Columns& operator=(const Columns&) = delete;
  virtual ~Columns() = default;

  [[nodiscard]] virtual int rows() const = 0;
  // Fills the top left of `out`, which is zero.
  virtual void gather(const Indices& columns, Block& out) const = 0;

  // What follows can be had from gather(), and is quicker where X is sparse.
  //
  // vectors' times these columns. The forced columns must be projected out of the vectors too.
  virtual Block along(const Block& vectors, const Indices& columns, Block& scratch) const;
  // The columns with their rows added up into so many, under signs that look random.
  virtual Block folded(const Indices& columns, int height, Block& scratch) const;
  // left' right. Where that is quick, no copy of the columns is worth keeping, and an entry's bits
  // depend only on its two columns.
  [[nodiscard]] virtual Block products(const Indices& left, const Indices& right) const;
  [[nodiscard]] virtual bool has_quick_products() const { return false; }

 protected:
  static double sign_in_fold(int row) { return (Random::mix(row + 1) & 1U) == 0 ? 1 : -1; }
  static Block fold(const Block& values, int height);
};

class StoredColumns final : public Columns {
 public:
  explicit StoredColumns(Block values) : values_(std::move(values)) {}

  [[nodiscard]] int rows() const override { return values_.rows(); }
  void gather(const Indices& columns, Block& out) const override {
    const int count = length(columns);
    assert(rows() <= out.rows() && count <= out.columns());
    for (int i = 0; i < rows(); ++i) {
      const double* from = values_[i];
      double* to = out[i];
      for (int j = 0; j < count; ++j) to[j] = from[columns[j]];
    }
  }

 private:
  Block values_;
};

// The optional columns by term, and then the response, all of norm 1.
struct Regressors {
  std::shared_ptr<const Columns> source;
  // Where each is in `source`.
  Indices position;
  // Term t has the columns from first[t] up to first[t + 1].
  Indices first{0};
  // Their coordinates along the forced columns: the intercept's row, if any, comes first.
  RowMatrix forced_part;
  bool has_intercept = true;
  // Whether those after the intercept's are part of a column's spread, as is `between`.
  bool is_forced_part_spread = true;
  RowMatrix between;  // As in Basis.

  // What projection has taken from the columns' spread. Only products within a term have meaning.
  [[nodiscard]] RowMatrix lost_spread() const {
    const auto always = is_forced_part_spread ? forced_part.rows() - (has_intercept ? 1 : 0) : 0;
    RowMatrix out(always + between.rows(), response() + 1);
    out.topRows(always) = forced_part.bottomRows(always);
    if (between.rows() > 0) out.bottomRows(between.rows()) = between;
    return out;
  }

  [[nodiscard]] int terms() const { return length(first) - 1; }
  [[nodiscard]] int response() const { return first.back(); }
  [[nodiscard]] int rows() const { return source->rows(); }
  [[nodiscard]] int width(int term) const { return first[term + 1] - first[term]; }

  [[nodiscard]] int term_of(int column) const {
    return static_cast<int>(std::upper_bound(first.begin(), first.end(), column) - first.begin()) -
           1;
  }

  void list_columns(const Indices& terms, Indices& columns) const {
    columns.clear();
    columns.reserve(terms.size() + 1);
    for (const int term : terms) {
      for (int column = first[term]; column < first[term + 1]; ++column) columns.push_back(column);
    }
  }
  [[nodiscard]] Indices columns_of(const Indices& terms) const {
    Indices columns;
    list_columns(terms, columns);
    return columns;
  }
  // The term of each of those columns.
  [[nodiscard]] Indices owners(const Indices& terms) const {
    Indices owners;
    for (const int term : terms) owners.insert(owners.end(), width(term), term);
    return owners;
  }
  [[nodiscard]] Block products(const Indices& left, const Indices& right) const {
    return source->products(picked(position, left), picked(position, right));
  }
  // `out` gets `spare_rows` of zeros below.
  void gather(Indices columns, Block& out, int spare_rows = 0) const {
    out.reset(rows() + spare_rows, length(columns));
    for (int& column : columns) column = position[column];
    source->gather(columns, out);
  }
};

}  // namespace bayesleaps
