#pragma once

#include <vector>

#include "bayesleaps/data.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// The user's terms, checked, and split into those always in and the optional ones. Searches know
// a term by its place among the optional ones.
struct TermGraph {
  TermGraph() = default;
  TermGraph(const Terms& terms, int data_columns);

  int all_terms = 0;
  Indices term_of_column;  // The user's numbers, as are the next two.
  Indices always;
  Indices optional;

  Indices forced_columns;  // Positions in the data, as are the next.
  std::vector<Indices> columns;
  // What each optional term needs and what needs it, directly or not.
  std::vector<Indices> ancestors;
  std::vector<Indices> descendants;
  bool has_heredity = false;

  // A term left with no column stands in the way of no other.
  void release_empty_terms();
};

}  // namespace bayesleaps
