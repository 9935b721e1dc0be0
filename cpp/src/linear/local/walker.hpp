#pragma once

#include <optional>
#include <vector>

#include "linear/evidence/evidence_table.hpp"
#include "linear/local/light_factor.hpp"
#include "linear/target.hpp"
#include "search/local/walker.hpp"

namespace bayesleaps {

// A term's place is its first column in the light factor.
class LinearWalker final : public Walker {
 public:
  LinearWalker(const LinearTarget& target, const WholeGram& whole, const ModelSpace& space,
               Monitor& monitor);

  void select(const Indices& terms, Stay stay) override;
  void freeze(const Indices& terms) override;
  void move_to(const Indices& terms) override;
  void flip(int place) override;
  void save() override;
  void restore() override;
  double score() override;
  double* log_ratios() override;
  double log_ratio(int place) override;
  Swaps swap_ratios(int place) override;
  std::optional<ScoredModel> score_exactly(Indices terms) override;
  [[nodiscard]] int steps_between_polls() const override { return steps_between_polls_; }
  [[nodiscard]] const double* is_in() const override { return factor_.is_in(); }

 private:
  struct Counts {
    int terms = 0;
    double log2_odds = 0;
  };

  // All that the kernel needs but the models that the flips lead to.
  kernels::Flips flips_from(double rss);
  double log2_evidence(int columns, double rss);
  double exact_log_ratio(int place);
  void note_dependence(int term);

  const LinearTarget& target_;
  Monitor& monitor_;
  EvidenceTable table_;
  // For score(), which results report.
  EvidenceTable fine_table_;
  LinearScorer scorer_;
  LightFactor factor_;
  // Of the data alone, where the target hides dependence.
  std::optional<LightFactor> plain_;
  // Below this a pivot may be all rounding, or that of a dependent column.
  double least_pivot_;
  Indices index_at_;
  // -inf at the places that the kernel must not score: those of no term, and those in `special_`.
  Buffer kernel_odds_;
  Indices special_;
  Buffer log_ratios_;
  Indices doubtful_;
  int steps_between_polls_ = 1;
  Counts counts_;
  Counts saved_counts_;
  // For a term, sets of terms that it is known to depend on.
  std::unordered_map<int, std::vector<Indices>> dependences_;
};

}  // namespace bayesleaps
