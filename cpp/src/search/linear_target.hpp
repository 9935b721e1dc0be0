#pragma once

#include <memory>
#include <optional>

#include "factor/reduction.hpp"
#include "factor/subset_factor.hpp"
#include "search/kept_models.hpp"
#include "search/model_space.hpp"
#include "search/overfit.hpp"

namespace bayesleaps {

// The posterior that a search explores: a reduced regression and both priors. Threads share it.
struct LinearTarget {
  LinearTarget(const Reduction& reduction, const SearchOptions& options);

  const Reduction& data;
  const Regressors& regressors;
  std::unique_ptr<const EvidenceFormula> evidence;
  Ridge ridge;
  Ridge no_ridge;
  ModelSpace space;
  OverfitGuard overfit;
  // Of the regressors and the response, where it can save the Scorer a QR factor. Else empty.
  Block gram;

  // Throws if a criterion has chosen a model so large that it fits noise.
  void check_best(const Indices& terms) const { overfit.check_best(space.count_columns(terms)); }
};

// A model's final score, from a fresh factor: the same bits wherever it is computed.
class Scorer {
 public:
  // The monitor can cancel the scoring of a large model.
  Scorer(const LinearTarget& target, Monitor& monitor)
      : target_(target),
        monitor_(monitor),
        factor_(target.regressors, target.ridge),
        plain_(target.regressors, target.no_ridge) {}

  // Absent if the columns are dependent. Throws if they fit y exactly and the evidence is
  // unbounded.
  std::optional<ScoredModel> score(Indices terms);
  // The first column of these terms that depends on earlier ones, ridge aside, as a place in
  // their list of columns. `factor` is their current factor.
  std::optional<int> first_dependent(const Indices& terms, SubsetFactor& factor);

 private:
  // The RSS from the Gram matrix, if that is as good as a QR factor's.
  std::optional<double> rss_by_gram(const Indices& terms);
  void refuse_exact_fit();

  const LinearTarget& target_;
  Monitor& monitor_;
  SubsetFactor factor_;
  SubsetFactor plain_;
  Indices columns_;
  Buffer scratch_;
};

}  // namespace bayesleaps
