#pragma once

#include <set>
#include <unordered_set>

#include "search/local/mode_finder.hpp"

namespace bayesleaps {

// Fills a window without proof: it expands the best models not yet expanded, by adding, dropping
// and swapping terms, and climbs from new starts in between.
class Explorer {
 public:
  Explorer(Walkers::Factory make_walker, KeptModels& kept, Monitor& monitor);

  void step();
  // Explores while that is due a share of the time. The share falls once it stops finding models.
  void take_turn();
  // Explores until it has found nothing for several times as long as it took to find the rest.
  void run_to_end();
  // After a cancellation: offers the best model met so far, or else the smallest.
  void offer_any_model();

 private:
  bool is_new(std::uint64_t key);
  void offer(const Indices& terms, double score);
  void consider(Indices terms, double score);
  void expand(const Indices& model);

  KeptModels& kept_;
  Monitor& monitor_;
  // Turns are taken within one thread of the tree search, so scans start no others.
  Monitor alone_;
  Walkers walkers_;
  // Made on first use, since most trees are done before that.
  std::optional<ModeFinder> finder_;
  std::set<std::pair<double, Indices>, std::greater<>> frontier_;
  // Keys of models. A new one may push an old one out of `seen_`, which only costs a second look.
  std::vector<std::uint64_t> seen_;
  std::unordered_set<std::uint64_t> expanded_;
  std::unordered_set<std::uint64_t> scanned_;
  double needed_ = -kInfinity;
  std::int64_t steps_ = 0;
  std::int64_t steps_at_last_find_ = 0;
  double seconds_ = 0;
};

}  // namespace bayesleaps
