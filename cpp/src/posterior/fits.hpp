#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bayesleaps/posterior.hpp"
#include "kernels/results.hpp"
#include "posterior/fitter.hpp"

namespace bayesleaps {

// Every model's fit, stored sparsely. Roots grow with the square of the size, so only those of the
// leading models are kept, and the others are fitted again when they are needed.
class Fits {
 public:
  Fits(const Posterior& posterior, const Refitter& refitter, Monitor& monitor);

  [[nodiscard]] int count() const { return length(figures_); }
  [[nodiscard]] bool keeps_all_roots() const { return length(root_start_) > count(); }
  [[nodiscard]] const FitFigures& figures(int model) const { return figures_[model]; }
  [[nodiscard]] Vector freedoms() const {
    Vector all;
    for (const FitFigures& own : figures_) all.push_back(own.freedom);
    return all;
  }
  // The figures of so many leading models, with their criteria.
  std::vector<FitFigures> judged(int models, Monitor& monitor) const;
  // The entries of a model are those from start(model) up to start(model + 1).
  [[nodiscard]] std::int64_t start(int model) const { return start_[model]; }
  // The model's entry for a column, or -1.
  [[nodiscard]] std::int64_t find(int model, int column) const;
  [[nodiscard]] int column(std::int64_t entry) const { return columns_[entry]; }
  [[nodiscard]] double mean(std::int64_t entry) const { return means_[entry]; }
  [[nodiscard]] double squared_scale(std::int64_t entry) const { return squares_[entry]; }

  // With no root.
  [[nodiscard]] kernels::Coefficients means_of(int model) const;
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
