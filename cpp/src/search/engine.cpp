#include "search/engine.hpp"

#include <utility>

namespace bayesleaps {

std::string Engine::serve(const std::string& /*task*/) const {
  throw InputError("the executor delivered a task of another job");
}

Posterior Engine::conclude(Findings findings, const Indices& terms, Monitor& monitor) const {
  if (!findings.models.empty()) check_best(findings.models[0].terms);
  Posterior out = assemble(std::move(findings), space());
  add_data(terms, out, monitor);
  return out;
}

}  // namespace bayesleaps
