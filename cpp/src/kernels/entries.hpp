#pragma once

#include "kernels/table.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

extern const ResultKernels kResultKernels;
extern const GlmKernels kGlmKernels;
extern const FamilyKernels kFamilyKernels;

void absorb(double* triangle, double* block, int rows, int stride);
void multiply(const Product& product);
void multiply_floats(const ProductOf<float>& product);
void invert(const double* triangle, double* inverse, int first, int end, int stride);
GramFit fit_by_gram(const double* gram, int stride, const int* columns, int count, double* scratch);
void g_integrand(const GIntegrand& f, double start, double step, double height, int count,
                 GIntegrand::Run& out);
void search_tree(const Tree& tree);
bool score_columns(ColumnScores& job);
void enumerate_leaf(Leaf& leaf);
void enumerate_pairs(Leaf& leaf, int most, double* scratch);
void weigh(const Weighing& job);
void swept_row(const double* gram_row, const double* const* rows, const int* columns, int count,
               int width, double* out);
void sweep(const Sweep& job);
int score_flips(const Flips& flips);
int take_step(Step& step);
int choose_swap(const Swap& swap);

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
