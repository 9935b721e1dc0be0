#pragma once

#include "clusters/jackknife.hpp"
#include "search/engine.hpp"

namespace bayesleaps {

// Any regression whose rows may depend on each other within clusters. The linear engine searches
// it, as wald.hpp says. `labels` and `levels` are as in jackknife.hpp.
std::shared_ptr<const Regression> clustered(std::shared_ptr<const Regression> linear,
                                            const Rows& rows, const int* labels,
                                            const Levels* levels, Monitor& monitor);
std::shared_ptr<const Regression> clustered(std::shared_ptr<const GlmRegression> glm,
                                            const Rows& rows, const int* labels, Monitor& monitor);

// From what a stored problem holds.
std::shared_ptr<const Regression> clustered(std::shared_ptr<const Regression> plain,
                                            const Posterior& data, Monitor& monitor);

}  // namespace bayesleaps
