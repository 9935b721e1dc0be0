#include "search/engine.hpp"

#include "glm/engine.hpp"
#include "search/linear_engine.hpp"

namespace bayesleaps {

std::unique_ptr<const Engine> make_engine(const Problem& problem, const SearchOptions& options) {
  if (problem.glm() != nullptr) return make_glm_engine(*problem.glm(), options);
  return std::make_unique<LinearEngine>(problem.reduction(), options);
}

}  // namespace bayesleaps
