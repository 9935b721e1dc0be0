#pragma once

// How the values that every search shares pass to an executor's workers.

#include <cstdint>

#include "search/model_space.hpp"
#include "search/scorer.hpp"
#include "support/archive.hpp"

namespace bayesleaps {

// Raise it with any change to a `fields` function, so that mixed versions refuse each other.
inline constexpr int kProtocol = 6;

// The first value of each task.
enum class TaskKind : std::uint8_t {
  kTree,
  kChains,
  kOwn,  // For Engine::serve.
};

template <class A>
void fields(A& archive, Branch& branch) {
  archive(branch.in, branch.open, branch.most_columns, branch.setting);
}
template <class A>
void fields(A& archive, ScoredModel& model) {
  archive(model.terms, model.log_evidence, model.log_prior);
}

}  // namespace bayesleaps
