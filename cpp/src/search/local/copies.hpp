#pragma once

#include "search/engine.hpp"

namespace bayesleaps {

// Ascending sets of open terms, any one of which gives a model the same evidence.
std::vector<Indices> interchangeable(const Engine& engine);

// Exact copies of a column are sampled as one term, the first of them, with the prior odds of all.
// Each then takes a share of its results, in proportion to its own odds.
class Copies {
 public:
  explicit Copies(const Engine& engine);

  // The space that is sampled.
  [[nodiscard]] const ModelSpace& merged() const { return merged_; }
  [[nodiscard]] const ModelSpace& original() const { return original_; }
  [[nodiscard]] bool has_copies(int term) const { return set_of_[term] >= 0; }
  [[nodiscard]] int first_of(int term) const {
    return has_copies(term) ? sets_[set_of_[term]][0] : term;
  }

  // From results for the merged space to those for the original.
  void share_inclusion(Findings& findings) const;
  // The best `most` or so of the models that these stand for.
  [[nodiscard]] std::vector<ScoredModel> all_versions(std::vector<ScoredModel> models,
                                                      int most) const;
  // One of the models that it stands for, which holds `wanted` if any does. Successive calls give
  // each copy its share of the turns.
  ScoredModel next_version(ScoredModel model, int wanted = -1);

 private:
  [[nodiscard]] double share(int term) const {
    return std::exp(original_.log_odds(term) - merged_.log_odds(first_of(term)));
  }
  [[nodiscard]] ScoredModel in_original(const ScoredModel& model, Indices terms) const;

  const ModelSpace& original_;
  std::vector<Indices> sets_;
  ModelSpace merged_;
  Indices set_of_;
  Vector turn_;  // For each set, from 0 up to 1.
};

}  // namespace bayesleaps
