#pragma once

#include "glm/target.hpp"
#include "search/local/walker.hpp"

namespace bayesleaps {

// Fits each neighbour in full. A term's place is its rank in the working set.
class GlmWalker final : public Walker {
 public:
  GlmWalker(const GlmTarget& target, const ModelSpace& space, Monitor& monitor)
      : Walker(space), monitor_(monitor), scorer_(target, monitor) {}

  void select(const Indices& terms, Stay stay) override;
  void move_to(const Indices& terms) override;
  void flip(int place) override { move_to(terms_after_flip(place)); }
  void save() override { saved_ = model_; }
  void restore() override { move_to(saved_); }
  double score() override { return score_; }
  double* log_ratios() override;
  double log_ratio(int place) override;
  std::optional<ScoredModel> score_exactly(Indices terms) override;
  [[nodiscard]] int steps_between_polls() const override { return 1; }
  [[nodiscard]] const double* is_in() const override { return is_in_.data(); }

 private:
  [[nodiscard]] double log2_score(const Indices& terms, double log_evidence) const;

  Monitor& monitor_;
  GlmScorer scorer_;
  Indices model_;
  Indices saved_;
  double score_ = 0;
  Buffer is_in_;
  Buffer log_ratios_;
};

}  // namespace bayesleaps
