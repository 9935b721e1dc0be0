#pragma once

#include <memory>

#include "glm/evidence/slope_prior.hpp"
#include "glm/newton.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// What a caller already knows of a model, to shorten its fit. Any part may be empty.
struct Hints {
  Start start;
  // As SlopePrior::root.
  Block prior_root{};
  // Whether the log evidence may err by 1e-3, which saves a step.
  bool is_rough = false;
};

// The posterior within one model, in the design's units.
struct Normal {
  Vector mean;
  RowMatrix root;  // A lower triangle R, whose R'R is the covariance.
  // NaN if the fit was not by maximum likelihood.
  double least_loss = kNotANumber;
};

// The part of a log Bayes factor that depends only on a model's optional columns and its "gain":
// how far its loss, with any penalty, is below the null model's. One thread uses one.
class GainCurve {
 public:
  GainCurve() = default;
  GainCurve(const GainCurve&) = delete;
  GainCurve& operator=(const GainCurve&) = delete;
  virtual ~GainCurve() = default;

  // Replaces each gain by the curve there, or by a little more.
  virtual void apply(int columns, double* gains, int count) = 0;
  double at(int columns, double gain) {
    apply(columns, &gain, 1);
    return gain;
  }
};

// A GLM's prior on coefficients: each model's Bayes factor and posterior, and the ceiling that goes
// with them. A model's columns are the fixed ones and then those of whole terms. Threads share it.
class GlmEvidence {
 public:
  GlmEvidence() = default;
  GlmEvidence(const GlmEvidence&) = delete;
  GlmEvidence& operator=(const GlmEvidence&) = delete;
  virtual ~GlmEvidence() = default;

  // Leaves the fit in `newton`. Its last bits depend on the hints.
  virtual double log_bayes_factor(const Indices& columns, Newton& newton,
                                  const Hints& hints) const = 0;
  virtual Normal posterior(const Indices& columns, Newton& newton, const Hints& hints) const = 0;
  // Its misfit is the least loss, and it never rises with the columns, up to so many.
  [[nodiscard]] virtual std::unique_ptr<Ceiling> make_ceiling(int most_columns,
                                                              Monitor& monitor) const = 0;
  [[nodiscard]] virtual std::unique_ptr<GainCurve> make_curve() const = 0;
  // Null where the evidence rests on the maximised likelihood, which fits pure noise once the
  // columns near the rows.
  [[nodiscard]] virtual const SlopePrior* prior() const { return nullptr; }
  // The most for which it is defined.
  [[nodiscard]] virtual double most_columns() const { return kInfinity; }
};

// `optional_columns` are those of all the data.
std::unique_ptr<const GlmEvidence> make_glm_evidence(const Evidence& evidence, const NullFit& null,
                                                     double optional_columns);

}  // namespace bayesleaps
