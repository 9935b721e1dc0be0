#pragma once

#include <memory>

#include "search/engine.hpp"

namespace bayesleaps {

std::unique_ptr<const Engine> make_linear_engine(const Reduction& reduction,
                                                 const SearchOptions& options);

}  // namespace bayesleaps
