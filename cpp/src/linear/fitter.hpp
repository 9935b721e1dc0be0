#pragma once

#include <memory>

#include "posterior/fitter.hpp"

namespace bayesleaps {

std::unique_ptr<const Refitter> make_linear_refitter(const Posterior& posterior);

}  // namespace bayesleaps
