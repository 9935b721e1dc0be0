#pragma once

#include <memory>

#include "data/reduction.hpp"
#include "data/tall_factor.hpp"

namespace bayesleaps {

// Past this the factor costs more than the products with X that a search would make.
inline constexpr int kMostFactoredColumns = 2000;

// Makes the pass over the rows. It ends in a square factor, or else the result reads X in place.
std::shared_ptr<const Reduction> reduce(const Rows& rows, const Terms& terms, Monitor& monitor);
// The same for what is left once some factors are absorbed.
std::shared_ptr<const Reduction> reduce(const Absorption& absorption, Terms terms,
                                        Monitor& monitor);
// The same from cross products, of columns that are all so many times as long.
std::shared_ptr<const Reduction> reduce(const CrossProducts& products, Terms terms, double unit,
                                        double& adjustment, Monitor& monitor);
// The same for rows that came in chunks.
std::shared_ptr<const Reduction> reduce(const TallFactor& tall, Monitor& monitor);

}  // namespace bayesleaps
