#pragma once

#include <cstdint>
#include <vector>

#include "evidence/evidence_table.hpp"
#include "search/model_space.hpp"
#include "support/block.hpp"

namespace bayesleaps {

// An upper bound on the total weight of a subtree. The models that hold the i - 1 dearest terms
// and lack the i-th have an RSS of at least that of all the terms plus that term's cost.
class MassBound {
 public:
  struct OpenTerm {
    double cost;
    double factor;  // The most that it multiplies a weight by, its RSS and size aside.
    int width;
  };
  struct Subtree {
    int in_columns;
    int in_terms;
    double log2_base;
    double rss_in;
    double rss_all;
  };

  MassBound(const ModelSpace& space, EvidenceTable& table);

  // Sorts `open`.
  double operator()(const Subtree& subtree, std::vector<OpenTerm>& open);

 private:
  const ModelSpace& space_;
  EvidenceTable& table_;
  std::vector<std::int64_t, AlignedAllocator<std::int64_t>> origins_;
  Buffer rss_;
  Buffer logs_;
  Buffer weights_;
};

}  // namespace bayesleaps
