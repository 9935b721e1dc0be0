#pragma once

#include "data/storage.hpp"

namespace bayesleaps {

// X with each row less the row `reference[row]`. Where that is one row of each group, a column
// that is constant within the groups becomes 0, and so does any such combination of columns.
std::shared_ptr<const Storage> within_groups(std::shared_ptr<const Storage> x, Indices reference);

}  // namespace bayesleaps
