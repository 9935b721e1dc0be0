#include "kernels/results.hpp"

#include "kernels/entries.hpp"
#include "kernels/lookup.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

constexpr double kNaturalLog2 = 0.693147180559945309417;
constexpr std::ptrdiff_t kLine = kPadding;

template <int Count>
void locate_lanes(const Coefficients& model, const double* x, const Tiles& tiles, double* location,
                  double* square, std::ptrdiff_t out_stride) {
  Vec means[Count] = {};
  Vec squares[Count] = {};
  const std::ptrdiff_t stride = tiles.stride;
  for (int j = 0; j < model.size; ++j) {
    BAYESLEAPS_UNROLL
    for (int t = 0; t < Count; ++t)
      means[t] += model.mean[j] * at(x + (model.columns[j] * kLine) + (t * stride));
  }
  BAYESLEAPS_UNROLL
  for (int t = 0; t < Count; ++t) at(location + (t * out_stride)) = means[t];
  if (square == nullptr) return;
  const double* root = model.root;
  for (int j = 0; j < model.size; root += ++j) {
    Vec sums[Count] = {};
    for (int l = 0; l <= j; ++l) {
      const double* line = x + (model.columns[l] * kLine);
      BAYESLEAPS_UNROLL
      for (int t = 0; t < Count; ++t) sums[t] += root[l] * at(line + (t * stride));
    }
    BAYESLEAPS_UNROLL
    for (int t = 0; t < Count; ++t) squares[t] += sums[t] * sums[t];
  }
  BAYESLEAPS_UNROLL
  for (int t = 0; t < Count; ++t) {
    const double* leverage = x + (tiles.leverage * kLine) + (t * stride);
    at(square + (t * out_stride)) = squares[t] + (model.drift * means[t] * means[t]) +
                                    (model.noise * at(leverage)) +
                                    (model.row_noise * at(leverage + kLine));
  }
}

void locate(const Coefficients& model, const Tiles& tiles, double* location, double* square,
            std::ptrdiff_t out_stride) {
  // Tiles that share each load of a coefficient. Their 12 sums still fit the registers.
  constexpr int kTogether = 4;
  for (int tile = 0; tile < tiles.count;) {
    const bool many = tile + kTogether <= tiles.count;
    for (int lane = 0; lane < kPadding; lane += kLanes) {
      const std::ptrdiff_t out = (tile * out_stride) + lane;
      (many ? locate_lanes<kTogether>
            : locate_lanes<1>)(model, tiles.values + (tile * tiles.stride) + lane, tiles,
                               location + out, square == nullptr ? nullptr : square + out,
                               out_stride);
    }
    tile += many ? kTogether : 1;
  }
}

void quadratic(const double* form, int size, int stride, const double* tile, double* full,
               double* diagonal) {
  for (int lane = 0; lane < kPadding; lane += kLanes) {
    Vec total{};
    Vec own{};
    for (int band = 0; band < size; band += kPadding) {
      Vec sums[kPadding] = {};
      const double* row = form + band;
      for (int l = 0; l < smaller(size, band + kPadding); ++l, row += stride) {
        const Vec x = at(tile + (l * kLine) + lane);
        BAYESLEAPS_UNROLL
        for (int i = 0; i < kPadding; ++i) sums[i] += row[i] * x;
      }
      BAYESLEAPS_UNROLL
      for (int i = 0; i < kPadding; ++i) {
        if (band + i >= size) break;
        const Vec x = at(tile + ((band + i) * kLine) + lane);
        total += sums[i] * x;
        own += form[(band + i) * (stride + std::ptrdiff_t{1})] * x * x;
      }
    }
    at(full + lane) = total;
    at(diagonal + lane) = own;
  }
}

PlacedSums place(const Placing& job) {
  const double reference = job.location[0];
  Vec smooth{}, spike{}, unknown{}, first{}, second{}, farthest{}, sharpest{};
  Vec spike_location = splat(-__builtin_inf());
  for (int i = 0; i < job.count; i += kLanes) {
    const Vec squared = at(job.precision + i);
    const Vec own = at(job.all_weight + i);
    const Ints is_smooth = (squared > 0) & (squared < __builtin_inf());
    const Vec weight = at(job.weight + i) = is_smooth ? own : Vec{};
    const Vec precision = at(job.precision + i) = is_smooth ? 1 / square_root(squared) : Vec{};
    const Vec gap = is_smooth ? at(job.location + i) - reference : Vec{};
    const Vec moment = is_smooth ? (gap * gap) + squared : Vec{};
    smooth += weight;
    spike += squared == 0 ? own : Vec{};
    unknown += squared == 0 ? Vec{} : own - weight;
    spike_location = squared == 0 ? at(job.location + i) : spike_location;
    first += weight * gap;
    second += weight * moment;
    farthest = larger(farthest, moment);
    sharpest = larger(sharpest, precision);
  }
  return {sum(smooth), sum(spike),  sum(unknown),      largest(spike_location),
          sum(first),  sum(second), largest(farthest), largest(sharpest)};
}

BAYESLEAPS_INLINE Lookup look_up(const Components& components, int first, Vec distance) {
  return {*components.curves, *reinterpret_cast<const Ints*>(components.origins + first),
          distance + 1};
}

MixtureSums tail(const Components& components, double y, double sign) {
  Vec probability{};
  Vec density{};
  Vec slope{};
  Vec farthest{};
  for (int i = 0; i < components.count; i += kLanes) {
    const Vec precision = at(components.precision + i);
    const Vec weight = at(components.weight + i);
    const Vec z = sign * (y - at(components.location + i)) * precision;
    const Vec distance = larger(z, -z);
    const Lookup lookup = look_up(components, i, distance);
    const Cubics cubics = lookup.first();
    const Vec t = lookup.offset();
    const Vec beyond = weight * exp2(cubics.value(t));
    const Vec hazard = -kNaturalLog2 * cubics.slope(t);
    const Vec bend = kNaturalLog2 * ((6 * cubics.c3 * t) + (2 * cubics.c2));
    const Vec rate = precision * components.unit;
    const Vec rise = beyond * rate * rate * ((hazard * hazard) + bend);
    probability += z < 0 ? beyond : weight - beyond;
    density += beyond * rate * hazard;
    slope += z < 0 ? rise : -rise;
    farthest = larger(farthest, distance);
  }
  return {sum(probability), sum(density), sum(slope), largest(farthest)};
}

MixtureSums density(const Components& components, double y) {
  Vec total{};
  Vec farthest{};
  for (int i = 0; i < components.count; i += kLanes) {
    const Vec precision = at(components.precision + i);
    const Vec z = (y - at(components.location + i)) * precision;
    const Vec distance = larger(z, -z);
    const Lookup lookup = look_up(components, i, distance);
    static_cast<void>(lookup.first());
    total += at(components.weight + i) * (precision * components.unit) *
             exp2(lookup.output(1).value(lookup.offset()));
    farthest = larger(farthest, distance);
  }
  return {0, sum(total), 0, largest(farthest)};
}

// For a t of freedom v, it is |z| (1 - 2 survival) + 2 density (v + z^2) / (v - 1), in scales.
double mean_distance(const Components& components, const double* over_freedom, double y) {
  Vec total{};
  for (int i = 0; i < components.count; i += kLanes) {
    const Vec precision = at(components.precision + i);
    const Vec z = (y - at(components.location + i)) * precision;
    const Vec distance = larger(z, -z);
    const Lookup lookup = look_up(components, i, distance);
    const Vec beyond = exp2(lookup.first().value(lookup.offset()));
    const Vec height = exp2(lookup.output(1).value(lookup.offset()));
    const Vec over = at(over_freedom + i);
    const Vec own =
        (distance * (1 - (2 * beyond)) * (1 - over)) + (2 * height * (1 + (over * z * z)));
    total += precision > 0 ? at(components.weight + i) * own / (precision * (1 - over)) : Vec{};
  }
  return sum(total);
}

}  // namespace

const ResultKernels kResultKernels = {locate, quadratic, place, tail, density, mean_distance};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
