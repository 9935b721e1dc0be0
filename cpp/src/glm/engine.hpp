#pragma once

#include <memory>

#include "search/engine.hpp"

namespace bayesleaps {

class GlmRegression;

std::unique_ptr<const Engine> make_glm_engine(const GlmRegression& regression,
                                              const SearchOptions& options);

}  // namespace bayesleaps
