#pragma once

#include "glm/local/quadratic.hpp"

namespace bayesleaps {

// The log evidence of a model and of its neighbours, as a quadratic has them: about the model's own
// fit, a score test to add and a Wald test to drop. An estimate is NaN where rounding may have
// spoilt it, or the columns may be dependent. One thread uses one.
class Outlook {
 public:
  Outlook(const GlmTarget& target, const WorkingSet& set, Monitor& monitor);

  // Must follow each change of the working set.
  void reset();
  // `optional` has the places of the model's optional columns, ascending. The quadratic must
  // outlive the calls that follow.
  void look(const Indices& optional, Quadratic& quadratic);

  [[nodiscard]] double log_evidence() const { return log_evidence_; }
  // The rest needs that to be a number.
  [[nodiscard]] Hints hints() const;
  // With a term of adjacent places added, or dropped.
  double with(int place, int width);
  double without(int place, int width);
  // With each single column added: to the model, or to what is left without one column. The second
  // last until its next call. They mean nothing at the places that are in.
  const double* with_each();
  const double* with_each_instead_of(int place);

 private:
  // The eliminations of the penalised Hessian, and of the null fit's information.
  struct Side {
    Elimination rows;
    Buffer diagonal;
    Buffer pivots;
    Buffer after_exit;
  };

  bool eliminate_information();
  bool eliminate_hessian();
  void find_entries();
  [[nodiscard]] int rank_of(int place) const;
  [[nodiscard]] double within_term(int place, int other) const;
  // Of the prior's precision in a term's columns.
  [[nodiscard]] double log_precision(int place, int width) const;
  double evidence_of(int columns, double gain, double log_spread);
  const double* score_entries(int columns, double gain, double log_spread, const double* crosses,
                              const double* pivots, const double* null_pivots, Buffer& out);

  const NullFit& null_;
  const SlopePrior* prior_;
  const WorkingSet& set_;
  double over_g_;
  double least_pivot_;
  std::unique_ptr<GainCurve> curve_;
  Indices kept_;  // The places of the fixed columns that are fitted.
  // Only where the prior is made of it, or hides dependence.
  std::optional<RowPasses> null_passes_;
  std::shared_ptr<const Fitted> null_centre_;
  std::optional<Quadratic> information_;
  Buffer own_precision_;

  Indices optional_;
  Indices places_;
  Quadratic* quadratic_ = nullptr;
  Side hessian_;
  Side null_side_;
  bool knows_information_ = false;
  double information_pivot_ = 1;
  bool knows_entries_ = false;
  double gain_ = 0;
  // The log determinant of the posterior's precision over the prior's, less the null model's.
  double log_spread_ = 0;
  double log_evidence_ = kNotANumber;
  Buffer crosses_;
  Buffer crosses_after_exit_;
  Buffer spreads_;
  Buffer out_;
  Buffer with_each_;
  Elimination term_;
};

}  // namespace bayesleaps
