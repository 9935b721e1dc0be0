#include "kernels/entries.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

extern const Table kTable;
const Table kTable = {
    BAYESLEAPS_ISA_NAME, &kResultKernels, absorb, multiply, invert, search_tree,
};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
