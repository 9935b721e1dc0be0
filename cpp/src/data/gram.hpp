#pragma once

#include "bayesleaps/data.hpp"
#include "support/block.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// Rows that have these cross products, with y in the last column. Throws unless some data could
// have them, but for rounding.
// `adjustment` is set as Problem::adjustment.
Block rows_of(const CrossProducts& products, double& adjustment, Monitor& monitor);

}  // namespace bayesleaps
