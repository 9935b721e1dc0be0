#pragma once

#include "kernels/table.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

extern const ResultKernels kResultKernels;

void absorb(double* triangle, double* block, int rows, int stride);
void multiply(const Product& product);
void invert(const double* triangle, double* inverse, int first, int end, int stride);
void search_tree(const Tree& tree);

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
