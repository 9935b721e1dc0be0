#pragma once

#include <vector>

#include "linear/enumeration/subtree_sums.hpp"

namespace bayesleaps {

// What a fresh factor of so many columns costs, as Tally::work counts.
double work_to_factor(const LinearTarget& target, int columns);

// One thread reuses one.
class Enumerator {
 public:
  Enumerator(const LinearTarget& target, Monitor& monitor)
      : target_(target), monitor_(monitor), factor_(target, monitor), sums_(target, monitor) {}
  void run(EnumerationUnit& unit);

 private:
  [[nodiscard]] bool is_accurate() const;

  const LinearTarget& target_;
  Monitor& monitor_;
  BranchFactor factor_;
  SubtreeSums sums_;
};

}  // namespace bayesleaps
