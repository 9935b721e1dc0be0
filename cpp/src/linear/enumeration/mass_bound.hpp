#pragma once

#include <cstdint>
#include <vector>

#include "linear/evidence/evidence_table.hpp"
#include "search/model_space.hpp"
#include "support/block.hpp"

namespace bayesleaps {

// The inverse takes cubic memory along a path, so wider branches skip nothing.
inline constexpr int kMostColumnsToSkip = 256;

// Upper bounds on the weight of the parts of a subtree. The models that hold the i - 1 dearest
// terms and lack the i-th have an RSS of at least that of all the terms plus that term's cost.
class MassBound {
 public:
  struct OpenTerm {
    double cost;
    double factor;  // The most that it multiplies a weight by, its RSS and size aside.
    int width;
    int term;
    double priority;  // Dearness, for the order.
  };
  // Of the models that hold all the dearer terms: a bound on all, and on those without this term.
  struct Part {
    int term;
    double all;
    double without;
  };
  struct Subtree {
    int in_columns;
    int in_terms;
    double log2_base;
    double rss_in;
    double rss_all;
  };

  MassBound(const ModelSpace& space, EvidenceTable& table);

  // Writes a part for each open term, the dearest first, and a last one with no term.
  void compute(const Subtree& subtree, const std::vector<OpenTerm>& open, Part* parts);

 private:
  void rank(const std::vector<OpenTerm>& open);

  const ModelSpace& space_;
  EvidenceTable& table_;
  std::vector<std::int64_t, AlignedAllocator<std::int64_t>> origins_;
  std::vector<int> keys_;
  std::vector<OpenTerm> ranked_;
  Buffer rss_;
  Buffer logs_;
  Buffer weights_;
};

}  // namespace bayesleaps
