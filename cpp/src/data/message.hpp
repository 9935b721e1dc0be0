#pragma once

#include <memory>
#include <string>

#include "data/reduction.hpp"

namespace bayesleaps {

// As much of a reduction as an executor's worker needs to score models: it can make no basis.
std::string reduction_to_message(const Reduction& reduction);
std::shared_ptr<const Reduction> reduction_from_message(const std::string& message);

}  // namespace bayesleaps
