#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "data/subset_factor.hpp"
#include "glm/evidence/evidence.hpp"
#include "glm/regression.hpp"
#include "search/model_space.hpp"
#include "search/overfit.hpp"

namespace bayesleaps {

// A model's log evidence, -inf if its columns are dependent, and its fit.
struct Fitted {
  double log_evidence = -kInfinity;
  Indices columns;
  Vector coefficients;
  // Whether some diverge that the null fit's do not. The fit is then no place to expand at.
  bool separates = false;
};

// A walk comes back to the same models, and a fit costs far more than a look-up. Threads share it.
class FitMemo {
 public:
  // Null if it is not remembered.
  [[nodiscard]] std::shared_ptr<const Fitted> find(const Indices& terms) const;
  std::shared_ptr<const Fitted> add(const Indices& terms, Fitted fit);

 private:
  mutable std::mutex mutex_;
  std::unordered_map<Indices, std::shared_ptr<const Fitted>, TermsHash> fits_;
  double values_ = 0;
};

// The posterior that a search explores: a GLM and both priors. Threads share it.
class GlmTarget {
 public:
  GlmTarget(const GlmRegression& regression, const SearchOptions& options);

  // The data's columns that separate in the smallest of these models that do so.
  [[nodiscard]] Indices separating_columns(const Models& models) const;

  // Those from the fixed start, and those from the estimates of one home.
  [[nodiscard]] FitMemo& final_fits() const { return final_fits_; }
  [[nodiscard]] std::shared_ptr<FitMemo> fits_near(const Indices& home) const;

  const GlmRegression& data;
  const GlmDesign& design;
  std::unique_ptr<const GlmEvidence> evidence;
  ModelSpace space;
  OverfitGuard overfit;

 private:
  friend class GlmScorer;

  mutable std::mutex mutex_;
  mutable FitMemo final_fits_;
  mutable Indices home_;
  mutable std::shared_ptr<FitMemo> near_home_;
  // For each model that was seen to separate, in the user's numbering, its diverging columns.
  mutable std::map<Indices, Indices> diverging_;
};

// Scores a model by its fit, and tells the target if it separates.
class GlmScorer final : public Scorer {
 public:
  GlmScorer(const GlmTarget& target, Monitor& monitor)
      : target_(target),
        monitor_(monitor),
        newton_(target.data.null(), &monitor),
        factor_(target.data.reduction().regressors) {}

  std::optional<ScoredModel> score(Indices terms) override;
  // The same, through the memory of fits.
  std::optional<ScoredModel> score_once(Indices terms);
  bool is_dependent(const Indices& terms);
  // From the fixed start.
  std::shared_ptr<const Fitted> remember(const Indices& terms);
  // With hints, these are for a model whose columns are known to be independent.
  std::shared_ptr<const Fitted> remember(const Indices& terms, FitMemo& memo,
                                         const std::function<Hints()>& hints);

  double log_evidence(const Indices& terms, const Hints& hints);

 private:
  void note_separation(Indices terms, const Indices& diverging);

  const GlmTarget& target_;
  Monitor& monitor_;
  Newton newton_;
  SubsetFactor factor_;
};

}  // namespace bayesleaps
