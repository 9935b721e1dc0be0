#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>

#include "data/subset_factor.hpp"
#include "glm/evidence.hpp"
#include "glm/regression.hpp"
#include "search/model_space.hpp"
#include "search/overfit.hpp"

namespace bayesleaps {

// The posterior that a search explores: a GLM and both priors. Threads share it.
class GlmTarget {
 public:
  GlmTarget(const GlmRegression& regression, const SearchOptions& options);

  // The data's columns that separate in the smallest of these models that do so.
  [[nodiscard]] Indices separating_columns(const Models& models) const;

  const GlmRegression& data;
  const GlmDesign& design;
  std::unique_ptr<const GlmEvidence> evidence;
  ModelSpace space;
  OverfitGuard overfit;

 private:
  friend class GlmScorer;

  mutable std::mutex mutex_;
  // A walk comes back to the same models, and a fit costs far more than a look-up.
  mutable std::unordered_map<Indices, double, TermsHash> log_evidence_;
  // For each model that was seen to separate, in the user's numbering, its diverging columns.
  mutable std::map<Indices, Indices> diverging_;
};

// Scores a model by a fit from a fixed start, and tells the target if it separates.
class GlmScorer final : public Scorer {
 public:
  GlmScorer(const GlmTarget& target, Monitor& monitor)
      : target_(target),
        monitor_(monitor),
        newton_(target.data.null(), &monitor),
        factor_(target.data.reduction().regressors) {}

  std::optional<ScoredModel> score(Indices terms) override;
  bool is_dependent(const Indices& terms);
  // The log evidence, -inf for dependent columns: if it is remembered, and so that it will be.
  [[nodiscard]] std::optional<double> recall(const Indices& terms) const;
  double remember(const Indices& terms);

 private:
  void note_separation(Indices terms, const Indices& diverging);

  const GlmTarget& target_;
  Monitor& monitor_;
  Newton newton_;
  SubsetFactor factor_;
};

}  // namespace bayesleaps
