#pragma once

// A tree's floors hold at one shape, while each model has its own. Between two shapes, a model's
// least half deviance lies above its chord, as shape.hpp says. So its loss at any shape between
// them is at least the lower of its losses at the two, less a "slack": how far the saturated loss
// falls below its own chord. A search at each of a few shapes thus finds every model of use.

#include "glm/bounds.hpp"

namespace bayesleaps {

struct Knot {
  double shape;
  double slack;
  // Of the model with all the columns.
  double floor;
  Vector start;
};

// The knots for the models within these columns whose loss may be `most` or less, with the highest
// floor first. `bounds` has just approached the columns with no shape held, and is left anywhere.
std::vector<Knot> find_knots(LossBounds& bounds, const Response& response, const Indices& columns,
                             double most);

// Where the deviance scales with the shape, one knot with no slack serves, and this is the most
// loss there of a model whose own may be `most`.
double most_loss_at(double shape, const Response& response, double most);

}  // namespace bayesleaps
