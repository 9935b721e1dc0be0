#pragma once

#include <vector>

#include "search/enumeration/subtree_sums.hpp"

namespace bayesleaps {

// As much of a branch as a budget of work allows. What comes of it depends on nothing else.
struct EnumerationUnit {
  // The branch, and afterwards what is left of it.
  std::vector<Branch> branches;
  Pass pass;
  double budget = 0;
  Tally tally;
};

// One thread reuses one.
class Enumerator {
 public:
  explicit Enumerator(const LinearTarget& target)
      : target_(target), factor_(target), sums_(target) {}
  void run(EnumerationUnit& unit, Monitor& monitor);

 private:
  [[nodiscard]] bool is_accurate() const;

  const LinearTarget& target_;
  BranchFactor factor_;
  SubtreeSums sums_;
};

}  // namespace bayesleaps
