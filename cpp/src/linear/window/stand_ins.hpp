#pragma once

#include <functional>

#include "search/engine.hpp"

namespace bayesleaps {

// Exact copies with equal prior odds give models of equal scores. So the tree searches only the
// first of each set, which stands in for the others.
class StandIns {
 public:
  // None.
  StandIns() = default;
  explicit StandIns(const Engine& engine);

  [[nodiscard]] bool is_empty() const { return distance_ == 0; }
  // How far a copy may lie from its stand-in, where both have a norm of 1.
  [[nodiscard]] double distance() const { return distance_; }
  [[nodiscard]] Branch without_copies(Branch branch) const;
  [[nodiscard]] bool stands_for_more(const Indices& terms) const;
  // Calls `visit` on each other model that these terms stand for, until it returns false.
  void for_each_other(const Indices& terms, const std::function<bool(const Indices&)>& visit) const;

 private:
  // Each set is a cycle that ascends from its stand-in. Any other term is its own next.
  Indices next_;
  std::vector<bool> is_copy_;
  double distance_ = 0;
};

}  // namespace bayesleaps
