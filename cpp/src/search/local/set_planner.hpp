#pragma once

#include "search/findings.hpp"
#include "search/local/chain.hpp"

namespace bayesleaps {

// Sets each term's chance of joining a working set, from what scans and chains have seen.
class SetPlanner {
 public:
  // `best` is the best mode.
  SetPlanner(const ModelSpace& space, const Indices& best, const Scan& from_best);

  // Scans from some of the chains' models.
  void scan(const std::vector<Chain>& chains, Walkers& walkers, Monitor& monitor);
  // Terms that the sets keep from meeting `tol` will then join all of them.
  void note(const Findings& so_far, double tol);
  // The terms of the plan's jumps get a chance of 1.
  void set_chances(ChainPlan& plan) const;
  // The scans serve for the terms that have joined no set.
  void fill_in_unseen_terms(Findings& out) const;

 private:
  void note(const Scan& scan);

  const ModelSpace& space_;
  Indices best_;
  // For each term, a generous guess at its inclusion probability, and a fair one from scans.
  Vector interest_;
  Vector scanned_;
  Indices promoted_;
};

}  // namespace bayesleaps
