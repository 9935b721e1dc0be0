#include "kernels/entries.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

extern const Table kTable;
const Table kTable = {
    BAYESLEAPS_ISA_NAME, &kResultKernels, &kGlmKernels,   absorb, multiply,  invert, fit_by_gram,
    g_integrand,         search_tree,     enumerate_leaf, weigh,  swept_row, sweep,  score_flips,
    take_step,
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
