#pragma once

#include <memory>

#include "posterior/fitter.hpp"

namespace bayesleaps {

// `basis` is the posterior's, or that of its clusters.
std::unique_ptr<const Refitter> make_linear_refitter(const Posterior& posterior,
                                                     const Basis& basis);

}  // namespace bayesleaps
