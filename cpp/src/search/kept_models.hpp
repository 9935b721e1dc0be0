#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <queue>
#include <unordered_map>
#include <vector>

#include "bayesleaps/options.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// The window so far, shared by all threads. Scores must be final: the same whoever finds a model.
class KeptModels {
 public:
  // `floor` is that of a larger search which this one is part of.
  KeptModels(const WindowOptions& options, int terms, double floor = -kInfinity);

  [[nodiscard]] bool holds(const Indices& terms) const;
  // Returns whether the model is new and, so far, in the window.
  bool offer(ScoredModel model);
  // Offers them under one lock, and empties the list.
  void offer_all(std::vector<ScoredModel>& models);
  // Whether a model of this score could change what is needed, so that it should not wait.
  [[nodiscard]] bool is_urgent(double score) const { return score > best_ || ranks_by_size(); }

  [[nodiscard]] const WindowOptions& options() const { return options_; }
  // Whether any model is known, here or to the larger search, that others must come near.
  [[nodiscard]] bool has_model_to_beat() const { return version_ > 0 || floor_ > -kInfinity; }
  [[nodiscard]] bool ranks_by_size() const { return options_.nbest.has_value(); }
  // Changes whenever needed_scores() does.
  [[nodiscard]] std::int64_t version() const { return version_; }
  // For each number of terms up to `most_terms`, the score below which a model is of no use.
  [[nodiscard]] std::vector<double> needed_scores(int most_terms) const;
  // No model of any size with a lower score is of use.
  [[nodiscard]] double floor() const;
  // The models held, best first.
  [[nodiscard]] std::vector<ScoredModel> ranked() const;

  // Once too many models are held, only one good enough to shrink the window is of use. If such a
  // model has been found, this resumes keeping models and returns true: the search must run again.
  bool recover_from_overflow();
  // Hands over the window, before `strict`. Throws if it has too many models.
  [[nodiscard]] std::vector<ScoredModel> window(int threads = 1) {
    return best_of_window(models_.size(), threads);
  }
  [[nodiscard]] std::vector<ScoredModel> best_of_window(std::size_t most, int threads);

 private:
  bool insert(ScoredModel model, std::size_t hash);
  // The slot that holds these terms, or else the empty one where they belong.
  [[nodiscard]] std::size_t slot_of(const Indices& terms, std::size_t hash) const;
  void index_models();
  [[nodiscard]] double least_kept(int terms) const;
  void purge();

  WindowOptions options_;
  double log_ratio_;
  double floor_;
  mutable std::mutex mutex_;
  std::vector<ScoredModel> models_;
  // With these, the lock is never held while the terms of many models are fetched from memory.
  std::vector<std::size_t> hashes_;
  // An open hash table of places in models_, with -1 for none. A million nodes of a standard map
  // take a second to gather and free, during which nothing could be cancelled.
  std::vector<std::int64_t> slots_{-1};
  // The nbest highest scores of each size.
  std::vector<std::priority_queue<double, std::vector<double>, std::greater<>>> best_by_size_;
  std::atomic<double> best_{-kInfinity};
  // The score that a model needs to bring an overflowed window within max_models.
  double rescue_ = -kInfinity;
  std::size_t next_purge_ = 0;
  std::atomic<std::int64_t> version_{0};
};

}  // namespace bayesleaps
