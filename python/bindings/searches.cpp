#include "bindings.hpp"

namespace bayesleaps::bindings {

void bind_searches(py::module_& /*module*/) {}

}  // namespace bayesleaps::bindings
