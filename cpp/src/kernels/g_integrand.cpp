#include "kernels/g_integrand.hpp"

#include "kernels/elementary.hpp"
#include "kernels/entries.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

void g_integrand(const GIntegrand& f, double start, double step, double height, int count,
                 GIntegrand::Run& out) {
  const PriorOnG& prior = f.prior;
  for (int i = 0; i < count; i += kLanes) {
    const Vec t = start + (step * __builtin_convertvector(lane_numbers() + i, Vec));
    const Vec g = prior.least + exponential(t);
    const Vec discount = at(out.discounts + i) = 1 / (1 + g);
    // The second part restores what rounding 1 + x lost, which a large n would magnify.
    const Vec x = f.explained * discount;
    const Vec rounded = 1 + x;
    const Vec log_one_plus_x = logarithm(rounded) + ((x - (rounded - 1)) / rounded);
    const Vec log = at(out.logs + i) =
        t - (prior.power * logarithm(prior.offset + (g * (1 / prior.unit)))) - (prior.pull / g) -
        (0.5 * ((f.columns * logarithm(1 + g)) + (f.freedom * log_one_plus_x)));
    at(out.terms + i) = exponential(log - height);
  }
}

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
