#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "data/storage.hpp"
#include "kernels/glm.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

// Some lines, which last as long as this does.
struct HeldLines {
  void clear() {
    values.clear();
    owners.clear();
  }

  std::vector<const double*> values;
  std::vector<std::shared_ptr<const Block>> owners;
};

// A design's columns, each as one padded line of values: a copy of them all, or else read from X as
// they are needed. Threads share it.
class Lines {
 public:
  // The j-th line is a column of X, or ones for -1, in these rows, less shift[j] and over scale[j].
  struct Source {
    std::shared_ptr<const Storage> x;
    Indices rows;
    Indices columns;
    Vector shift;
    Vector scale;
  };

  explicit Lines(Block all) : count_(all.rows()), rows_(all.columns()), all_(std::move(all)) {}
  Lines(Source source, bool in_place, Monitor& monitor);

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] int rows() const { return rows_; }

  // Whether lines that are read from X are likely to be asked for again.
  enum class Use : std::uint8_t { kOnce, kAgain };
  // Appends to `held`.
  void hold(const Indices& columns, HeldLines& held, Use use = Use::kAgain) const;
  [[nodiscard]] HeldLines held(const Indices& columns, Use use = Use::kAgain) const;
  // Calls visit(first, list) for runs of adjacent lines that make up all of them, on any thread.
  void for_each_run(Monitor& monitor,
                    const std::function<void(int, const kernels::ColumnList&)>& visit) const;

 private:
  struct Cached {
    std::shared_ptr<const Block> block;
    const double* line;
  };

  // Fills the rows from `first` up to `end`.
  void read(const Indices& columns, int first, int end, Block& out) const;

  int count_;
  int rows_;
  Block all_;
  Source source_;  // With no X if there is a copy.
  mutable std::mutex mutex_;
  mutable std::unordered_map<int, Cached> cache_;
  mutable double cached_values_ = 0;
};

}  // namespace bayesleaps
