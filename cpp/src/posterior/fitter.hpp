#pragma once

// All that a posterior asks of its likelihood.

#include <cstdint>
#include <memory>

#include "bayesleaps/results.hpp"
#include "posterior/predictors.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// A model's figures beside its coefficients. The first three are as in kernels::Coefficients.
struct FitFigures {
  double drift = 0;
  double noise = 0;
  double row_noise = 0;
  double freedom = kInfinity;
  double inflation = 1;  // A coefficient's reported variance over its squared scale.
  double rss = 0;        // Of least squares, as a ratio.
  double shape = 0;      // Where the family has one.
  // NaN where they need a fit of their own, which Fitter::judge makes.
  double r2 = 0;
  double bic = 0;
  bool diverges = false;  // Whether the likelihood has no maximum that the prior makes up for.
};

// The posterior within one model, in the basis's scaled units.
struct Fit {
  std::vector<double> mean;
  std::vector<double> root;  // A lower triangle, packed by rows.
  FitFigures figures;
};

// The one place that each model's coefficient posterior comes from. Everything else about a
// posterior is worked out from these. One thread uses a fitter.
class Fitter {
 public:
  Fitter() = default;
  Fitter(const Fitter&) = delete;
  Fitter& operator=(const Fitter&) = delete;
  virtual ~Fitter() = default;

  [[nodiscard]] virtual std::unique_ptr<Fitter> for_another_thread() const = 0;
  // Appends the model's columns, ascending, counted from the first after the basis's forced ones.
  virtual void add_columns(std::int64_t model, Indices& columns) const = 0;
  virtual void fit(std::int64_t model, Fit& out) = 0;
  // For coefficients from elsewhere: sets the row noise, the shape and r2, as the rows have them.
  virtual void describe(std::int64_t model, Fit& fit) = 0;
  virtual void judge(std::int64_t /*model*/, FitFigures& /*figures*/) {}
};

inline Indices terms_of(const Models& models, std::int64_t model) {
  return {models.terms.begin() + models.start[model],
          models.terms.begin() + models.start[model + 1]};
}

// A model's terms, ascending, as places among the basis's. `place` maps the user's terms to those.
Indices places_in_basis(const Indices& place, const Models& models, std::int64_t model);

// For each of the user's terms, its place among the basis's optional ones, or -1.
Indices places_of_terms(const Posterior& posterior);

// A posterior's likelihood and evidence. It is cheap to make, and the posterior must outlive it.
class Refitter {
 public:
  Refitter() = default;
  Refitter(const Refitter&) = delete;
  Refitter& operator=(const Refitter&) = delete;
  virtual ~Refitter() = default;

  // The basis whose columns after the forced ones a Fit has coefficients for.
  [[nodiscard]] virtual const Basis& basis() const = 0;
  [[nodiscard]] virtual std::unique_ptr<Fitter> make_fitter() const = 0;
  // For the posterior given one of its models.
  [[nodiscard]] virtual std::unique_ptr<const Refitter> for_single(
      const Posterior& single) const = 0;
  // Whether a coefficient reports its squared standard error, where a prediction has the larger
  // variance of its t.
  [[nodiscard]] virtual bool reports_standard_errors() const = 0;
  // Throws if an option has no meaning for this likelihood.
  virtual void check(const PredictOptions& options) const = 0;
  [[nodiscard]] virtual Predictors predictors() const { return {}; }

  // How many degrees of freedom a model must leave.
  [[nodiscard]] virtual int least_freedom() const = 0;
  // `single` has one model, of all its basis's columns, which are some of the posterior's. Gives it
  // whatever else it needs of the data, and returns its log evidence.
  virtual double complete(Posterior& single, Monitor& monitor) const = 0;
};

}  // namespace bayesleaps
