#pragma once

#include "bayesleaps/results.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// A row's linear predictors, and the numbers of their coefficients, as Results::effects has them.
struct Predictors {
  [[nodiscard]] int column_of(int coefficient) const {
    return coefficient < 0 ? kIntercept : coefficient / blocks;
  }
  [[nodiscard]] bool feeds(int coefficient, int predictor) const {
    if (coefficient < 0) return coefficient == kIntercept - predictor;
    return blocks == 1 || coefficient % blocks == predictor;
  }

  // For each coefficient of a basis, the place of its column.
  [[nodiscard]] Indices origins(const Basis& basis) const {
    Indices places;
    for (int j = 0; j < length(basis.column); ++j)
      places.insert(places.end(), basis.column[j] == kIntercept ? count : blocks, j);
    return places;
  }

  // The basis with a column for each coefficient, and no factor.
  [[nodiscard]] Basis spread_out(const Basis& basis) const {
    const Indices places = origins(basis);
    Basis out;
    out.has_intercept = basis.has_intercept;
    out.data_columns = basis.data_columns * blocks;
    for (int j = 0, copy = 0; j < length(places); ++j) {
      copy = j > 0 && places[j] == places[j - 1] ? copy + 1 : 0;
      const int column = basis.column[places[j]];
      out.column.push_back(column == kIntercept ? kIntercept - copy : (column * blocks) + copy);
      out.forced += places[j] < basis.forced ? 1 : 0;
    }
    out.term = picked(basis.term, places);
    out.shift = picked(basis.shift, places);
    out.scale = picked(basis.scale, places);
    // The response is the linear predictor.
    out.shift.push_back(0);
    out.scale.push_back(1);
    return out;
  }

  int count = 1;
  // Coefficients for each column: one for each predictor, or one that they share.
  int blocks = 1;
};

}  // namespace bayesleaps
