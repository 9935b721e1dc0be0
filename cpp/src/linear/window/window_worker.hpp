#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/tree.hpp"
#include "linear/branch_factor.hpp"
#include "linear/window/rss_limits.hpp"
#include "search/engine.hpp"

namespace bayesleaps {

// Whether the columns of a branch leave a residual, so that the backward side can bound it.
bool can_be_bounded(const LinearTarget& target, const Branch& branch);
// Whether the kernel can, with no backward side, visit the models that add up to `most` of so many
// columns.
bool can_search_forward(const LinearTarget& target, int columns, int most);

// One thread's part of the search for a window: it prepares each branch and hosts the tree kernel.
class WindowWorker final : public TreeWorker, private kernels::TreeHost {
 public:
  // `keep_going` is called often, and returns false to stop.
  WindowWorker(const LinearTarget& target, KeptModels& kept, BranchQueue& queue, Monitor& monitor,
               std::function<bool()> keep_going);

  void search(Branch branch) override;

  [[nodiscard]] std::int64_t nodes() const override { return nodes_; }
  // The cost so far, in kernel nodes.
  [[nodiscard]] std::int64_t work() const override;
  [[nodiscard]] std::int64_t models_scored() const override { return models_scored_; }

 private:
  void record(const int* path, int depth, double rss) override;
  const double* limits(const kernels::Position& position) override;
  void hand_off(const kernels::Position& position, int column, bool in) override;
  kernels::Signal poll() override;
  void throw_if_cancelled() override { monitor_.throw_if_cancelled(); }

  void offer(Indices terms);
  void begin(Branch branch);
  double limit(int columns, double needed);
  void refresh_limits();
  const double* root_limits();
  [[nodiscard]] double least_needed(int terms, int columns, int widest) const;
  // Entries from 0 to most_, and two spare ones past them.
  [[nodiscard]] std::size_t limits_in_row() const { return most_ + 3; }
  [[nodiscard]] Indices terms_on(const int* path, int depth) const;

  void search_bounded();
  [[nodiscard]] int most_by_costs(const double* limits) const;
  bool take_in_indispensable_terms(double highest_limit);
  void search_forward();
  void split(int term);
  void run_kernel(kernels::Tree tree);

  const LinearTarget& target_;
  const ModelSpace& space_;
  KeptModels& kept_;
  BranchQueue& queue_;
  Monitor& monitor_;
  std::function<bool()> keep_going_;
  LinearScorer scorer_;
  std::vector<ScoredModel> found_;
  BranchFactor factor_;
  RssLimits rss_limits_;
  // Whether a model's limit depends on its number of columns alone.
  bool limits_by_size_;

  std::int64_t version_ = -1;
  // The log evidence plus log odds that a model needs, by its number of terms.
  std::vector<double> needed_;
  std::vector<double> limits_;

  Branch branch_;
  bool bounded_ = false;
  int in_columns_ = 0;
  int most_ = 0;
  int live_sizes_ = 0;
  double least_rss_ = 0;
  // Of the terms that are in: their log odds, less half of their log determinant.
  double in_bonus_ = 0;
  // For each open column.
  Indices columns_;
  Indices term_of_;
  std::vector<double> most_bonus_;
  Indices by_bonus_;
  std::vector<char> is_open_;

  BranchFactor::Matrices matrices_;
  Buffer arena_;
  kernels::BoundRecord bound_record_{};
  std::int64_t nodes_ = 0;
  std::int64_t branches_ = 0;
  std::int64_t models_scored_ = 0;
};

}  // namespace bayesleaps
