#pragma once

#include <memory>
#include <optional>

#include "data/reduction.hpp"
#include "data/subset_factor.hpp"
#include "linear/evidence/evidence.hpp"
#include "search/model_space.hpp"
#include "search/overfit.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// The posterior that a search explores: a reduced regression and both priors. Threads share it.
struct LinearTarget {
  LinearTarget(const Reduction& reduction, const SearchOptions& options);

  const Reduction& data;
  const Regressors& regressors;
  std::unique_ptr<const EvidenceFormula> evidence;
  Ridge ridge;
  ModelSpace space;
  OverfitGuard overfit;
  // Of the regressors and the response, where it can save the LinearScorer a QR factor. Else empty.
  Block gram;
  // Under a ridge, that matrix has no eigenvalue below this share of its diagonal.
  double least_eigenvalue = 0;

  // Whether a model's evidence follows from its number of columns and its RSS. If not, it also pays
  // a log determinant, which takes every pivot of its factor.
  [[nodiscard]] bool scores_by_size_and_rss() const { return !ridge.active(); }
  // Whether the prior's rows keep a dependent column's pivot large. Such a set is still no model,
  // so it must then be looked for in a factor of the data alone.
  [[nodiscard]] bool hides_dependence() const { return ridge.active(); }
  // Whether a fit of so many columns has an inverse and leaves a residual, as bounds on its subsets
  // need. The prior's rows ensure that for any number.
  [[nodiscard]] bool leaves_residual(int columns) const {
    return ridge.active() || columns < data.sample.freedom();
  }

  // Throws if a criterion has chosen a model so large that it fits noise.
  void check_best(const Indices& terms) const { overfit.check_best(space.count_columns(terms)); }
};

// Scores a model from a fresh factor.
class LinearScorer final : public Scorer {
 public:
  // The monitor can cancel the scoring of a large model.
  LinearScorer(const LinearTarget& target, Monitor& monitor)
      : target_(target),
        monitor_(monitor),
        factor_(target.regressors, target.ridge),
        plain_(target.regressors) {}

  // Throws if the columns fit y exactly and the evidence is unbounded.
  std::optional<ScoredModel> score(Indices terms) override;
  // The first column of these terms that depends on earlier ones, ridge aside, as a place in
  // their list of columns. `factor` is their current factor.
  std::optional<int> first_dependent(const Indices& terms, SubsetFactor& factor);

 private:
  struct Fit {
    double rss;
    double log_determinant;
  };
  // Absent unless the Gram matrix is as good as a QR factor.
  std::optional<Fit> fit_by_gram(const Indices& terms);
  void refuse_exact_fit();

  const LinearTarget& target_;
  Monitor& monitor_;
  SubsetFactor factor_;
  SubsetFactor plain_;
  Indices columns_;
  Buffer scratch_;
};

}  // namespace bayesleaps
