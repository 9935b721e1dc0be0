#pragma once

#include <vector>

#include "search/enumeration/subtree_sums.hpp"

namespace bayesleaps {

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
