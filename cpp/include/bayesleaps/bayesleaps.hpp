#pragma once

// The whole C++ interface. docs/embedding.md is its manual.

#include "bayesleaps/data.hpp"
#include "bayesleaps/distributions.hpp"
#include "bayesleaps/error.hpp"
#include "bayesleaps/executor.hpp"
#include "bayesleaps/glm.hpp"
#include "bayesleaps/options.hpp"
#include "bayesleaps/pool.hpp"
#include "bayesleaps/posterior.hpp"
#include "bayesleaps/priors.hpp"
#include "bayesleaps/problem.hpp"
#include "bayesleaps/results.hpp"
#include "bayesleaps/search.hpp"
