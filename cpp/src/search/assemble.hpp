#pragma once

#include <vector>

#include "bayesleaps/posterior.hpp"
#include "search/kept_models.hpp"
#include "search/model_space.hpp"

namespace bayesleaps {

class Engine;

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

  // Lists the best at their shares of search.log_total. What is left goes to the others, in
  // proportion to their numbers of draws.
  void set_models(std::vector<ScoredModel> best,
                  std::vector<std::pair<ScoredModel, double>> others);
  // The terms that some model holds.
  [[nodiscard]] Indices used_terms() const;
};

// Averages over exactly these models.
Findings findings_of_window(std::vector<ScoredModel> window, const ModelSpace& space, bool exact);

// All of a posterior that does not depend on the likelihood, in the user's numbering.
Posterior assemble(Findings findings, const ModelSpace& space);

// The same, with the data that the models of `terms` need.
Posterior assemble(Findings findings, const Engine& engine, const Indices& terms);

}  // namespace bayesleaps
