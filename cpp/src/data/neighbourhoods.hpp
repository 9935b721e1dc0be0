#pragma once

#include <functional>

#include "data/columns.hpp"

namespace bayesleaps {

class Monitor;

// A column and its most correlated others. Columns that matter only together are nearly dependent,
// so one of them has the rest among its neighbours.
struct Neighbourhood {
  static constexpr int kMostColumns = 9;
  using Gram = Eigen::Matrix<double, kMostColumns, kMostColumns>;

  Indices members;  // Places in the list of columns, the centre first.
  // In its top left corner. From a sketch, it is within about a tenth in each direction.
  Gram gram;
};

// Calls visit(neighbourhood), on any thread, for each of the columns that its neighbours explain
// better than chance would. `whole` is the Gram matrix of all the regressors, or null. Among very
// many columns, neighbours are sought within runs of adjacent ones.
void for_each_neighbourhood(const Regressors& regressors, const Block* whole,
                            const Indices& columns, Monitor& monitor,
                            const std::function<void(const Neighbourhood&)>& visit);

}  // namespace bayesleaps
