#include "kernels/entries.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

extern const Table kTable;
const Table kTable = {
    BAYESLEAPS_ISA_NAME, &kResultKernels, &kGlmKernels, &kFamilyKernels, absorb,      multiply,
    multiply_floats,     invert,          fit_by_gram,  g_integrand,     search_tree, score_columns,
    enumerate_leaf,      enumerate_pairs, weigh,        swept_row,       sweep,       score_flips,
    take_step,           choose_swap,
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
