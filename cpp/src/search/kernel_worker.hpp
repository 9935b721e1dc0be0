#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "kernels/tree.hpp"
#include "search/engine.hpp"
#include "support/block.hpp"

namespace bayesleaps {

// The relative error of a Gram entry after a sum of `length` products and as many pivots. See
// "Rounding" in docs/search.md.
inline double gram_rounding(int length) { return 2 * (length + 8) * kEpsilon; }

// A worker that runs the tree kernel on branches. It turns the kept models into the kernel's
// limits, and its paths into terms. A subclass supplies a least-squares problem whose RSS bounds
// the scores.
class KernelWorker : public TreeWorker, private kernels::TreeHost {
 protected:
  // Less than any RSS.
  static constexpr double kNever = -1;

  // `keep_going` is called often, and returns false to stop. A model `pays_for_pivots` if its score
  // depends on more than its terms' odds, its size and its RSS.
  KernelWorker(const ModelSpace& space, KeptModels& kept, BranchQueue& queue, Monitor& monitor,
               std::function<bool()> keep_going, bool pays_for_pivots);

  // With any more RSS, a model of so many columns has less log evidence than `needed`.
  virtual double most_rss(int columns, double needed) = 0;
  // What the log evidence gains when this open column enters with this pivot.
  [[nodiscard]] virtual double bonus_of_pivot(int /*column*/, double /*pivot*/) const { return 0; }
  // A model that may be in the window.
  virtual void nominate(Indices terms) = 0;
  // Whether the kernel should queue all that it has left.
  [[nodiscard]] virtual bool gives_up() const { return false; }

  // The log evidence plus log odds that a model needs, by its number of terms.
  const std::vector<double>& needed();

  void begin(Branch branch);
  // Entry t is the RSS below which a model that adds t columns to the branch may be of use.
  const double* root_limits();
  // Fills in all that does not depend on the problem's numbers.
  void run_kernel(kernels::Tree tree);

  const ModelSpace& space_;
  KeptModels& kept_;
  BranchQueue& queue_;
  Monitor& monitor_;
  std::function<bool()> keep_going_;

  Branch branch_;
  int in_columns_ = 0;
  int most_ = 0;
  // Of the terms that are in: their log odds, and the bonuses of their pivots.
  double in_bonus_ = 0;
  // For each open column.
  Indices term_of_;
  std::vector<double> most_bonus_;
  std::int64_t kernel_nodes_ = 0;

 private:
  void record(const int* path, const double* pivots, int depth, double rss) override;
  const double* limits(const kernels::Position& position) override;
  void hand_off(const kernels::Position& position, int column, bool in) override;
  kernels::Signal poll() override;
  void throw_if_cancelled() override { monitor_.throw_if_cancelled(); }

  void refresh_limits();
  [[nodiscard]] double least_needed(int terms, int columns, int widest) const;
  // Entries from 0 to most_, and two spare ones past them.
  [[nodiscard]] std::size_t limits_in_row() const { return most_ + 3; }
  [[nodiscard]] Indices terms_on(const int* path, int depth) const;
  double bonus_on(const int* path, const double* pivots, int depth, int& terms);

  // Whether a model's limit depends on its number of columns alone.
  bool limits_by_size_;
  std::int64_t version_ = -1;
  std::vector<double> needed_;
  std::int64_t version_of_limits_ = -1;
  std::vector<double> limits_;
  int live_sizes_ = 0;
  double least_rss_ = 0;
  // The last path whose bonus was asked for. Most of it is the same the next time.
  struct Entry {
    int column;
    double pivot;
    double bonus;
  };
  std::vector<Entry> entries_;
  Indices by_bonus_;
  std::vector<char> is_open_;
  Buffer arena_;
  kernels::BoundRecord bound_record_{};
};

}  // namespace bayesleaps
