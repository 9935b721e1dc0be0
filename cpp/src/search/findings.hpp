#pragma once

#include <vector>

#include "bayesleaps/posterior.hpp"
#include "search/model_space.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// What a search found, by optional term.
struct Findings {
  // The best `listed` models in order, then any sample of the rest. Weights sum to 1.
  std::vector<ScoredModel> models;
  std::vector<double> weights;
  int listed = 0;
  std::vector<double> inclusion;
  std::vector<double> inclusion_error;
  std::vector<double> size_probability;
  std::vector<std::vector<double>> chain_inclusion;
  bool exact = false;
  SearchReport search;

  // The terms that some model holds.
  [[nodiscard]] Indices used_terms() const;
};

// Averages over exactly these models.
Findings findings_of_window(std::vector<ScoredModel> window, const ModelSpace& space, bool exact);

// All of a posterior that does not depend on the likelihood, in the user's numbering.
Posterior assemble(Findings findings, const ModelSpace& space);

}  // namespace bayesleaps
