#pragma once

#include "glm/local/outlook.hpp"
#include "search/local/walker.hpp"

namespace bayesleaps {

// Estimates scores from a quadratic: the one about its home, which costs no pass over the rows, or
// the one about the model where it last arrived, if the home's misjudged that. Only what no
// quadratic can tell is fitted. A term's place is that of its first column.
class GlmWalker final : public Walker {
 public:
  GlmWalker(const GlmTarget& target, const ModelSpace& space, Monitor& monitor);

  [[nodiscard]] bool is_exact() const override { return false; }
  void expand_at(const Indices& home) override;
  double arrive() override;
  double refined_score() override;

  void select(const Indices& terms, Stay stay) override;
  void freeze(const Indices& terms) override;
  void move_to(const Indices& terms) override;
  bool can_flip(int place) override;
  void flip(int place) override;
  void save() override { saved_ = stand_; }
  void restore() override { stand_at(saved_); }
  double score() override;
  double* log_ratios() override;
  double log_ratio(int place) override;
  Swaps swap_ratios(int place) override;
  std::optional<ScoredModel> score_exactly(Indices terms) override;
  [[nodiscard]] int steps_between_polls() const override { return 1; }
  [[nodiscard]] const double* is_in() const override { return is_in_.data(); }

 private:
  // What is known of a model where the walker has arrived. It holds for one home and working set.
  struct Visit {
    std::shared_ptr<const Fitted> fit;
    std::shared_ptr<Quadratic> quadratic;
    Buffer flips;                 // Empty until they are asked for.
    std::map<int, Buffer> swaps;  // By place.
  };
  struct Stand {
    Indices terms;
    std::shared_ptr<Quadratic> quadratic;  // Null for the home's.
    std::shared_ptr<Visit> visit;          // Once it has arrived.
  };

  void stand_at(Stand stand);
  // Of the data.
  [[nodiscard]] int columns_in() const {
    return length(optional_) / target_.design.predictors.blocks;
  }
  // Returns whether the outlook can be asked.
  bool look();
  std::shared_ptr<Visit> make_visit();
  void forget_visits();
  void find_flips();
  [[nodiscard]] double log2_score(const Indices& terms, double log_evidence) const;
  double fitted_ratio(const Indices& terms);
  // Sets the ratios of the plain terms that are out. `rest` is what they share beside the evidence.
  void set_entries(const double* log_evidence, double rest, int leaving);

  const GlmTarget& target_;
  Monitor& monitor_;
  GlmScorer scorer_;
  WorkingSet set_;
  RowPasses home_passes_;
  RowPasses local_passes_;
  Outlook outlook_;

  Indices home_;
  std::shared_ptr<FitMemo> near_home_;
  std::optional<Quadratic> home_quadratic_;
  std::unordered_map<Indices, std::shared_ptr<Visit>, TermsHash> visits_;
  double values_in_visits_ = 0;

  Stand stand_;
  Stand saved_;
  Indices optional_;
  bool has_looked_ = false;
  bool is_any_frozen_ = false;
  Buffer is_in_;
  // -inf at the places of no term, of a frozen one, and of those in `special_`.
  Buffer plain_odds_;
  Indices special_;
  Buffer log_ratios_;
};

}  // namespace bayesleaps
