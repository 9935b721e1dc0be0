#pragma once

#include <cstddef>
#include <cstdint>

namespace bayesleaps::kernels {

// A place in the tree. Columns have the numbers that they have in Tree.
struct Position {
  const int* path;  // The columns taken in, and their pivots.
  const double* pivots;
  int depth;
  const int* columns;  // Column columns[i] is undecided where open[i] is 1.
  const double* open;
  int count;
  int most;  // No more can enter.
};

// The kernel hands off what lies below so many nested nodes, so that it fits a stack of 256 KB.
inline constexpr int kMostNestedNodes = 160;

// The most columns of a tree with an inverse. Each of its matrices then takes 72 MB.
inline constexpr int kMostBoundedColumns = 3000;

// Apart from its matrices, a tree's arena must hold so many padded vectors for each of `most`
// levels and of these spare ones. tree_walk.hpp checks that they are enough.
inline constexpr int kArenaVectorsForLevel = 16;
inline constexpr int kSpareArenaLevels = 4;

// As a share of a matrix's diagonal, what covers the rounding of so many pivots on it, where each
// entry is already a sum of `length` products and each operation is off by up to `unit`.
static constexpr double move_for_rounding(int pivots, int length, double unit) {
  return (pivots + 2) * (pivots + length + 4) * unit;
}

// kShare hands off one large subtree. kShareAll hands off all that is left, and stops.
enum class Signal : std::uint8_t { kGo, kShare, kShareAll, kStop };

// The search's side of the tree. Its calls may throw: the kernel owns nothing.
class TreeHost {
 public:
  // A model that may be in the window, with its pivots and a lower bound on its RSS.
  virtual void record(const int* path, const double* pivots, int depth, double rss) = 0;
  // Entry t is the RSS below which a model with t more columns may be in the window.
  virtual const double* limits(const Position& position) = 0;
  // Takes over the subtree at `position` that has `column` in, or out.
  virtual void hand_off(const Position& position, int column, bool in) = 0;
  virtual Signal poll() = 0;
  // For use within long steps, where the tree is in no state to be shared.
  virtual void throw_if_cancelled() = 0;
};

// What the diagonal bound has done so far, by the number of columns that may still enter. It
// steers only the effort, never the answer.
struct BoundRecord {
  // Deeper levels share the last entry.
  static constexpr int kLevels = 32;
  double success[kLevels];
  double work_when_open[kLevels];
  double work_to_bound[kLevels];
  unsigned tries[kLevels];
  // Of all the trees so far.
  double work;
};

// For each column, a list of columns.
struct ColumnLists {
  const int* start;
  const int* columns;
};

// The subtree of all models that add from 1 to `most` of `count` columns. See docs/search.md.
struct Tree {
  TreeHost* host;
  int count;
  int most;
  // With the columns already in projected out. The matrices have padded rows. With no `inverse`,
  // only the forward side exists and nothing is pruned. With `most` 1, `gram` is unused too.
  const double* gram;
  const double* gram_diagonal;
  const double* cross;
  const double* inverse;
  const double* coefficients;
  double rss_in;
  double rss_all;
  // Whether the Gram matrix may be too near singular to factor or invert. Its diagonal and the
  // inverse's must then have been moved to cover their rounding.
  bool is_frail;
  // With no inverse: the relative rounding error of one entry of the Gram matrix.
  double rounding;
  // Limits that hold at every position, by depth, or null to ask the host. It may lower them.
  const double* limits;
  // What enters, and what leaves, with each column, itself included. Null for itself alone.
  ColumnLists enters_with;
  ColumnLists leaves_with;
  // What leaves when each column enters. Null for nothing.
  ColumnLists rivals;

  double* arena;
  std::size_t arena_size;
  BoundRecord* bound_record;
  std::int64_t* nodes;
};

// The diagonal bound for a search of its own: every model has an RSS of at least `constant` less
// its columns' scores. The inputs are as in Tree, for at most 256 columns.
struct ColumnScores {
  int count;
  const double* gram;
  double* cross;
  double rss_in;
  // With an inverse, the diagonal is chosen first. Otherwise it is an input.
  const double* inverse;
  double* coefficients;
  double rss_all;
  double* diagonal;
  // The bound is made tight for models of about so many columns.
  double size;
  // Where the descent starts, and ends.
  double penalty;
  double* multipliers;

  double constant;
  double* scores;

  double* arena;
  std::size_t arena_size;
};

}  // namespace bayesleaps::kernels
