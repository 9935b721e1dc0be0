#pragma once

#include <cstdint>
#include <optional>

#include "support/common.hpp"
#include "support/random.hpp"

namespace bayesleaps {

struct ScoredModel {
  Indices terms;  // Ascending.
  double log_evidence = 0;
  double log_prior = 0;

  [[nodiscard]] double score() const { return log_evidence + log_prior; }
};

// Best first, with ties broken by the terms so that the order never depends on the search.
inline bool ranks_before(const ScoredModel& a, const ScoredModel& b) {
  return a.score() != b.score() ? a.score() > b.score() : a.terms < b.terms;
}

struct TermsHash {
  std::size_t operator()(const Indices& terms) const {
    std::uint64_t hash = 0;
    for (const int term : terms)
      hash = (hash + static_cast<std::uint64_t>(term) + 1) * 0x9e3779b97f4a7c15U;
    return Random::mix(hash);
  }
};

// A model's final score, which depends on the model alone: it has the same bits wherever it is
// computed. Ceilings and walkers only nominate models for it. One thread uses one.
class Scorer {
 public:
  Scorer() = default;
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  virtual ~Scorer() = default;

  // The terms ascend. Absent if their columns are dependent.
  virtual std::optional<ScoredModel> score(Indices terms) = 0;
};

// The other side of a Scorer: how well a model must fit for its evidence to reach a level. A tree
// compares that with its bounds on the misfit, which is an RSS ratio or a loss. It may err upwards
// only. One thread uses one.
class Ceiling {
 public:
  Ceiling() = default;
  Ceiling(const Ceiling&) = delete;
  Ceiling& operator=(const Ceiling&) = delete;
  virtual ~Ceiling() = default;

  // With any more misfit, a model of so many columns has less log evidence than `needed`.
  virtual double most_misfit(int columns, double needed) = 0;
};

}  // namespace bayesleaps
