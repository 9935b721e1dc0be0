#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "linear/branch_factor.hpp"
#include "linear/window/rss_limits.hpp"
#include "linear/window/stand_ins.hpp"
#include "search/kernel_worker.hpp"

namespace bayesleaps {

// Whether the columns of a branch leave a residual, so that the backward side can bound it.
bool can_be_bounded(const LinearTarget& target, const Branch& branch);
// Whether the kernel can, with no backward side, visit the models that add up to `most` of so many
// columns.
bool can_search_forward(const LinearTarget& target, int columns, int most);

// One thread's part of the search for a window: it prepares each branch for the tree kernel.
class WindowWorker final : public KernelWorker {
 public:
  WindowWorker(const LinearTarget& target, const StandIns& stand_ins, KeptModels& kept,
               BranchQueue& queue, Monitor& monitor, std::function<bool()> keep_going);

  void search(Branch branch) override;

  [[nodiscard]] std::int64_t nodes() const override { return kernel_nodes_ + branches_; }
  // The cost so far, in kernel nodes.
  [[nodiscard]] std::int64_t work() const override;
  [[nodiscard]] std::int64_t models_scored() const override { return models_scored_; }

 private:
  double most_rss(int columns, double needed) override;
  [[nodiscard]] double bonus_of_pivot(int column, double pivot) const override;
  void nominate(Indices terms) override;
  [[nodiscard]] bool gives_up() const override { return is_frail_ && has_failed_frail(); }

  void keep(ScoredModel model);
  void offer_other_versions();
  void search_bounded();
  bool suits_frail_tree(double move);
  [[nodiscard]] bool has_failed_frail() const;
  [[nodiscard]] int most_by_costs(const double* limits) const;
  bool take_in_indispensable_terms(double highest_limit);
  void search_forward();
  void split(int term);
  void search_matrices(kernels::Tree tree);

  const LinearTarget& target_;
  const StandIns& stand_ins_;
  LinearScorer scorer_;
  std::vector<ScoredModel> found_;
  // Their other versions wait until the branch is done, when most can be ruled out at once.
  std::vector<ScoredModel> standing_in_;
  BranchFactor factor_;
  RssLimits rss_limits_;

  bool bounded_ = false;
  bool is_frail_ = false;
  std::int64_t frail_balance_ = 0;
  Indices columns_;  // The open ones.
  BranchFactor::Matrices matrices_;
  std::int64_t branches_ = 0;
  std::int64_t models_scored_ = 0;
};

}  // namespace bayesleaps
