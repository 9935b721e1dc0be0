#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bayesleaps/posterior.hpp"
#include "kernels/results.hpp"
#include "support/common.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// A model's figures beside its coefficients. `drift` and `noise` are as in kernels::Coefficients.
struct FitFigures {
  double drift = 0;
  double noise = 0;
  double freedom = kInfinity;
  double inflation = 1;  // A coefficient's reported variance over its squared scale.
  double rss = 0;        // Of least squares, as a ratio.
  double r2 = 0;
  double bic = 0;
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
};

// A model's terms, ascending, as places among the basis's. `place` maps the user's terms to those.
Indices places_in_basis(const Indices& place, const Models& models, std::int64_t model);

// Every model's fit, stored sparsely. Roots grow with the square of the size, so only those of the
// leading models are kept, and the others are fitted again when they are needed.
class Fits {
 public:
  Fits(const Posterior& posterior, Monitor& monitor);

  [[nodiscard]] int count() const { return length(figures_); }
  [[nodiscard]] bool keeps_all_roots() const { return length(root_start_) > count(); }
  [[nodiscard]] const FitFigures& figures(int model) const { return figures_[model]; }
  // The entries of a model are those from start(model) up to start(model + 1).
  [[nodiscard]] std::int64_t start(int model) const { return start_[model]; }
  // The model's entry for a column, or -1.
  [[nodiscard]] std::int64_t find(int model, int column) const;
  [[nodiscard]] int column(std::int64_t entry) const { return columns_[entry]; }
  [[nodiscard]] double mean(std::int64_t entry) const { return means_[entry]; }
  [[nodiscard]] double squared_scale(std::int64_t entry) const { return squares_[entry]; }

  // One thread uses a reader. What it returns lasts until its next call.
  class Reader {
   public:
    kernels::Coefficients operator()(const Fits& fits, int model);

   private:
    std::unique_ptr<Fitter> fitter_;
    Fit fit_;
  };

 private:
  void store(int model, const Fit& fit);

  std::unique_ptr<const Fitter> fitter_;
  std::vector<std::int64_t> start_{0};
  std::vector<std::int64_t> root_start_{0};
  Indices columns_;
  std::vector<double> means_;
  std::vector<double> squares_;
  std::vector<double> roots_;
  std::vector<FitFigures> figures_;
};

}  // namespace bayesleaps
