#pragma once

// The loops behind predictions and intervals. A tile holds kPadding rows of data, transposed: one
// line of kPadding values for each coordinate.

#include <cstddef>
#include <cstdint>

#include "kernels/curves.hpp"

namespace bayesleaps::kernels {

// The Student t posterior of one model's coefficients. Its scale matrix is
// root' root + drift * mean mean'.
struct Coefficients {
  int size;
  const int* columns;
  const double* mean;
  const double* root;  // A lower triangle, packed by rows.
  double drift;
  // The squared scale of the noise: as the forced columns' coefficients feel it, and in one row.
  double noise;
  double row_noise;
};

struct Tiles {
  const double* values;
  std::ptrdiff_t stride;
  int count;
  int leverage;  // The line that multiplies the noise. The next multiplies the row noise.
};

// Components, padded with ones of weight zero. Their curves give the base-2 logs of the survival
// function and of the density, at 1 + |z|.
struct Components {
  const Curves* curves;
  const std::int64_t* origins;
  const double* weight;
  const double* location;
  const double* precision;  // 1 / scale.
  int count;
  double unit;  // Derivatives are in steps of this length.
};

struct MixtureSums {
  double probability;
  double density;
  double slope;     // Of the density.
  double farthest;  // The largest |z|.
};

// Makes Components of padded lines. Those whose squared scale is 0 or unknown get no weight.
struct Placing {
  const double* all_weight;
  const double* location;
  double* weight;
  double* precision;  // It holds the squared scales at first.
  int count;
};

struct PlacedSums {
  double smooth, spike, unknown;  // Of the weights.
  double spike_location;
  // Moments of the smooth part about the first location, and the largest share in the second.
  double first, second, farthest;
  double sharpest;
};

struct ResultKernels {
  // The location and squared scale that one model gives each row, `out_stride` apart by tile. The
  // second may be null.
  void (*locate)(const Coefficients& model, const Tiles& tiles, double* location, double* square,
                 std::ptrdiff_t out_stride);
  // x' form x for each row of a tile, and the same with the form's diagonal alone. The form is an
  // upper triangle.
  void (*quadratic)(const double* form, int size, int stride, const double* tile, double* full,
                    double* diagonal);
  PlacedSums (*place)(const Placing& job);
  // The distribution of sign * Y, at sign * y.
  MixtureSums (*tail)(const Components& components, double y, double sign);
  // Only the density, and to more digits.
  MixtureSums (*density)(const Components& components, double y);
  // The mean of |Y - y|, from 1 / freedom of each component, which is below 1.
  double (*mean_distance)(const Components& components, const double* over_freedom, double y);
};

}  // namespace bayesleaps::kernels
