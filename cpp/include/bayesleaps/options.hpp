#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "bayesleaps/priors.hpp"

namespace bayesleaps {

class Executor;

// Called on the calling thread some 50 times a second with a rough share of the work done.
// Returning false cancels the work.
using ProgressCallback = std::function<bool(double share_done)>;

struct RunOptions {
  // 0 takes the least that the affinity mask, a cgroup's quota and OMP_NUM_THREADS allow.
  // A search that finishes gives the same answer for any number.
  int threads = 0;
  // Seconds after which a search returns the best that it has, marked as not exact.
  std::optional<double> time_limit = 60.0;
  ProgressCallback progress;
};

struct SearchOptions : RunOptions {
  Evidence evidence;
  ModelPrior model_prior;
  // The most columns in a model, besides the intercept and the `always` terms.
  std::optional<int> max_size;
  // Borrowed. If set, the units of work go to it instead of to threads.
  Executor* executor = nullptr;
};

struct WindowOptions : SearchOptions {
  // Keep the models whose probability exceeds 1 / ratio of the best one's.
  double ratio = 20;
  // Drop a model when a submodel of it is more probable.
  bool strict = false;
  // Keep at most so many models for each number of terms.
  std::optional<std::int64_t> nbest;
  // A larger window, counted before `strict` applies, is an error: memory stays bounded.
  std::int64_t max_models = 1'000'000;
};

enum class Method : std::uint8_t { kAuto, kEnumerate, kSample };

struct AverageOptions : SearchOptions {
  AverageOptions() {
    evidence = Evidence::usual();
    model_prior = ModelPrior::beta_binomial();
  }
  Method method = Method::kAuto;
  // The largest error wanted in an inclusion probability: a proven bound when enumerating
  // (1e-6 if unset), a standard error when sampling (0.005 if unset).
  std::optional<double> tol;
  std::uint64_t seed = 0;
};

}  // namespace bayesleaps
