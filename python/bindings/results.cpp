#include "bayesleaps/posterior.hpp"
#include "bindings.hpp"

namespace bayesleaps::bindings {

void bind_results(py::module_& module) { py::class_<Posterior>(module, "Posterior"); }

}  // namespace bayesleaps::bindings
