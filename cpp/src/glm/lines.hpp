#pragma once

#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "data/storage.hpp"
#include "glm/response.hpp"
#include "support/monitor.hpp"

namespace bayesleaps {

class SparseLines;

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

  explicit Lines(Block all) : stored_(all.rows()), values_(all.columns()), all_(std::move(all)) {}
  Lines(Source source, bool in_place, Monitor& monitor);
  // From lines with a value for each case. Where the layout has intercepts, the first is ones.
  Lines(const std::shared_ptr<const Lines>& cases, const RowLayout& layout, Monitor& monitor);

  [[nodiscard]] int count() const { return stored_ * blocks_; }
  [[nodiscard]] int rows() const { return values_ * blocks_; }

  // Null unless they are a sparse X's own, read in place.
  [[nodiscard]] const SparseLines* sparse() const { return sparse_.get(); }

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
  // Fills the values from `first` up to `end` of some stored lines, which start `stride` apart.
  using Reader = std::function<void(const Indices& stored, int first, int end, double* out,
                                    std::ptrdiff_t stride)>;

  void copy_all(Monitor& monitor);
  // A stored line's values lie between runs of zeros, so each block's line is a window on them.
  [[nodiscard]] Block make_room(int lines) const;
  [[nodiscard]] std::ptrdiff_t window(int block) const {
    return std::ptrdiff_t{blocks_ - 1 - block} * values_;
  }

  int stored_;
  int values_;
  int blocks_ = 1;
  // The memory of X, as a share of that of a copy.
  double compactness_ = 1;
  bool is_sparse_ = false;
  std::shared_ptr<const SparseLines> sparse_;
  Block all_;
  Reader read_;  // Empty if there is a copy.
  mutable std::mutex mutex_;
  mutable std::unordered_map<int, Cached> cache_;
  mutable double cached_values_ = 0;
};

}  // namespace bayesleaps
