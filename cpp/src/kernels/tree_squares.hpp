#pragma once

// What the cubic steps of the tree search share.

#include "kernels/tree_node.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {

struct Square {
  int count;
  std::ptrdiff_t width;
  TreeHost* host;

  void throw_if_cancelled() const {
    if (count > kMostColumnsUnwatched) host->throw_if_cancelled();
  }
  [[nodiscard]] std::ptrdiff_t size() const { return count * width; }
};

// The upper Cholesky factor of the matrix less a diagonal, which may be null. Returns false if
// there is none.
bool cholesky(const double* matrix, const double* diagonal, Square shape, double* factor);

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
