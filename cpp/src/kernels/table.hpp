#pragma once

// The hot loops. Each source file beside this one is compiled once for each instruction set, in a
// namespace of its own. They use no Eigen and no standard template, and the headers that they
// share with other code define only static functions: the linker could otherwise hand a copy that
// holds wide instructions to a machine that lacks them.

#include <cstddef>

#include "kernels/g_integrand.hpp"

namespace bayesleaps::kernels {

// Rows of every matrix are aligned and padded to so many doubles.
inline constexpr int kPadding = 8;

// out(i, :) += sign * sum over l of left(i, l) * right(l, :). product.hpp builds one.
template <class Value>
struct ProductOf {
  Value* out;
  std::ptrdiff_t out_stride;
  const Value* left;
  std::ptrdiff_t left_row_stride;
  std::ptrdiff_t left_depth_stride;
  const Value* right;
  std::ptrdiff_t right_stride;
  int rows;
  int depth;
  int width;  // Padded: for floats, to twice as many.
  Value sign;
};
using Product = ProductOf<double>;

// The regression of the last of some columns on the others.
struct GramFit {
  double rss;
  double determinant;      // Of the others' Gram matrix. Not positive if rounding has spoilt it.
  double coefficient_sum;  // Of their absolute values.
};

struct FamilyKernels;
struct GlmKernels;
struct ResultKernels;
struct Tree;
struct ColumnScores;
struct Leaf;
struct Sweep;
struct Flips;
struct Step;
struct Swap;
struct Weighing;

struct Table {
  const char* name;
  const ResultKernels* results;
  const GlmKernels* glm;
  const FamilyKernels* families;
  // Householder QR of the upper triangle stacked on the block, which is overwritten. The
  // triangle has `stride` rows and columns.
  void (*absorb)(double* triangle, double* block, int rows, int stride);
  void (*multiply)(const Product& product);
  void (*multiply_floats)(const ProductOf<float>& product);
  // Rows `first` up to `end` of the transposed inverse of an upper triangle, given the earlier
  // rows.
  void (*invert)(const double* triangle, double* inverse, int first, int end, int stride);
  // `scratch` has `count` + 1 padded rows.
  GramFit (*fit_by_gram)(const double* gram, int stride, const int* columns, int count,
                         double* scratch);
  void (*g_integrand)(const GIntegrand& f, double start, double step, double height, int count,
                      GIntegrand::Run& out);
  void (*search_tree)(const Tree& tree);
  // Returns false if it finds no diagonal.
  bool (*score_columns)(ColumnScores& job);
  void (*enumerate_leaf)(Leaf& leaf);
  void (*enumerate_pairs)(Leaf& leaf, int most, double* scratch);
  void (*weigh)(const Weighing& job);
  // A Gram row less the swept rows of `columns`, each times the Gram row's entry in that column.
  void (*swept_row)(const double* gram_row, const double* const* rows, const int* columns,
                    int count, int width, double* out);
  void (*sweep)(const Sweep& job);
  // Returns how many columns are doubtful.
  int (*score_flips)(const Flips& flips);
  // Returns the column to flip, or -1 once the time is up.
  int (*take_step)(Step& step);
  // Returns the column that takes the place.
  int (*choose_swap)(const Swap& swap);
};

// The table for this machine.
const Table& table();

}  // namespace bayesleaps::kernels
