#pragma once

#include "support/block.hpp"
#include "support/common.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// The rows of `gains` that some combination of its columns makes positive, while it makes none
// negative. Each column's entries may be off by its `noise`.
Indices rows_that_can_rise(const RowMatrix& gains, const Vector& noise, Monitor* monitor);

}  // namespace bayesleaps
