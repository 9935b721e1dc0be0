#include "bindings.hpp"

PYBIND11_MODULE(_core, module) {
  bayesleaps::bindings::bind_executor(module);
  bayesleaps::bindings::bind_posterior(module);
  bayesleaps::bindings::bind_results(module);
  bayesleaps::bindings::bind_searches(module);
}
