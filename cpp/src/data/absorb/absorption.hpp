#pragma once

#include <memory>

#include "bayesleaps/posterior.hpp"
#include "data/rows.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

class Levels;

// X and y less their least-squares fit on the levels of some factors. X is read in place, and the
// effects are taken off as it is read.
class Absorption {
 public:
  Absorption(const Rows& rows, const std::vector<const int*>& factors, Monitor& monitor);

  // The weights are still those that were given.
  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] const Levels& levels() const { return *levels_; }
  // For each column and y: the norm to which the rounding in what is left is proportional.
  [[nodiscard]] const Vector& removed() const { return removed_; }
  // Rows whose cross products are those of the parts of these columns that were taken off, about
  // their means, each over its entry of `scales`.
  [[nodiscard]] RowMatrix between(const Indices& columns, const Vector& scales) const;

  // What a posterior needs, apart from the rows.
  struct Effects {
    // For these columns of the data, and then y.
    [[nodiscard]] Absorbed stored(const Indices& columns) const;

    Absorbed levels;
    Scaling scaling;
    RowMatrix values;  // Levels by columns, of the shifted and scaled data.
  };
  [[nodiscard]] const std::shared_ptr<Effects>& effects() const { return effects_; }

 private:
  void fit(const Rows& rows, const Indices& columns, Monitor& monitor);

  std::shared_ptr<const Levels> levels_;
  std::shared_ptr<Effects> effects_;
  RowMatrix sums_;  // Before any effect is taken off.
  Vector between_;  // For each column alone, the square of what between() gives.
  Vector removed_;
  Vector response_;
  Rows rows_;
};

}  // namespace bayesleaps
