#pragma once

// What the names of the g-priors mean, whatever the likelihood.

#include <functional>
#include <optional>

#include "bayesleaps/priors.hpp"
#include "kernels/g_integrand.hpp"

namespace bayesleaps {

[[nodiscard]] inline bool is_named(const Evidence& evidence, const char* name,
                                   std::size_t parameters = 0) {
  return evidence.name == name && evidence.parameters.size() == parameters;
}
[[noreturn]] void refuse_unknown(const Evidence& evidence);

// Absent unless the evidence is a g-prior with a fixed g.
std::optional<double> fixed_g(const Evidence& evidence, double n, double optional_columns);

// The prior on g, given a model's number of optional columns. Empty unless the evidence is a
// mixture.
using PriorsOnG = std::function<kernels::PriorOnG(int columns)>;
PriorsOnG priors_on_g(const Evidence& evidence, double n, double forced_columns);

struct GIntegral {
  double log_value;         // With the prior's normaliser.
  double discount;          // The mean of 1 / (1 + g).
  double discount_squared;  // The mean of its square.
};
GIntegral integrate(const kernels::GIntegrand& integrand);

}  // namespace bayesleaps
