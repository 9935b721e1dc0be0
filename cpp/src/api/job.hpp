#pragma once

#include "search/runner.hpp"

namespace bayesleaps {

// Through the options' executor, if they have one.
Runner make_runner(const Regression& regression, const SearchOptions& options);

}  // namespace bayesleaps
