#include "search/kernel_worker.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// In log score. A path's log determinant comes from the kernel's pivots, which are less accurate
// than a final score's. Any margin only nominates more models.
constexpr double kBonusMargin = 1e-3;

// The kernel makes frames only while there is room, so these bear on speed alone. It always has
// room for the first few, and for those of a deep path while they fit in 128 MB. Unused pages cost
// nothing.
constexpr std::size_t kLeastSquaresInArena = 12;
constexpr std::size_t kMoreSquaresInArena = 200;
constexpr std::size_t kMostExtraArena = std::size_t{1} << 24U;

std::size_t arena_size(const kernels::Tree& tree) {
  const std::size_t width = padded(tree.count);
  const std::size_t square = tree.inverse == nullptr ? 0 : width * width;
  const std::size_t path =
      width * kernels::kArenaVectorsForLevel * (tree.most + kernels::kSpareArenaLevels);
  return path + (kLeastSquaresInArena * square) +
         std::min(kMoreSquaresInArena * square, kMostExtraArena);
}

struct Companions {
  Indices start{0};
  Indices columns;

  // For each column: those of the terms related to it, and of its own if asked.
  Companions(const Indices& term_of, const std::vector<Indices>& related, bool with_own = true) {
    assert(std::is_sorted(term_of.begin(), term_of.end()));
    for (const int term : term_of) {
      for (const int other : with_own ? sorted(joined(related[term], {term})) : related[term]) {
        const auto [first, end] = std::equal_range(term_of.begin(), term_of.end(), other);
        for (auto at = first; at != end; ++at)
          columns.push_back(static_cast<int>(at - term_of.begin()));
      }
      start.push_back(length(columns));
    }
  }
  [[nodiscard]] kernels::ColumnLists lists() const { return {start.data(), columns.data()}; }
};

}  // namespace

KernelWorker::KernelWorker(const ModelSpace& space, KeptModels& kept, BranchQueue& queue,
                           Monitor& monitor, std::function<bool()> keep_going, bool pays_for_pivots)
    : space_(space),
      kept_(kept),
      queue_(queue),
      monitor_(monitor),
      keep_going_(std::move(keep_going)),
      limits_by_size_(!space.has_odds() && !pays_for_pivots &&
                      !(space.has_groups() && (space.has_size_prior() || kept.ranks_by_size()))) {}

void KernelWorker::begin(Branch branch) {
  branch_ = std::move(branch);
  in_columns_ = space_.count_columns(branch_.in);
  term_of_.clear();
  most_bonus_.clear();
  for (const int term : branch_.open) {
    term_of_.insert(term_of_.end(), space_.width(term), term);
    most_bonus_.resize(term_of_.size(), space_.log_odds(term) / space_.width(term));
  }
  live_sizes_ = most_ = std::min(branch_.most_columns - in_columns_, length(term_of_));
  in_bonus_ = space_.log_odds(branch_.in);
  version_of_limits_ = -1;
  least_rss_ = 0;
}

const std::vector<double>& KernelWorker::needed() {
  if (version_ == kept_.version()) return needed_;
  version_ = kept_.version();
  needed_ = kept_.needed_scores(std::min(space_.terms(), space_.most_columns()));
  for (int size = 0; size < length(needed_); ++size) {
    needed_[size] =
        space_.log_size(size) == -kInfinity ? kInfinity : needed_[size] - space_.log_size(size);
  }
  return needed_;
}

void KernelWorker::refresh_limits() {
  needed();
  if (std::exchange(version_of_limits_, version_) == version_) return;
  // Limits only fall, so a size that is out of reach stays so.
  for (int t = live_sizes_; t >= 1 && limits_by_size_; --t) {
    limits_[t] = most_rss(in_columns_ + t, needed_[space_.has_groups() ? 0 : in_columns_ + t]);
    if (t == live_sizes_ && limits_[t] < least_rss_) --live_sizes_;
  }
}

// What a model needs if it adds `columns` to so many terms. Those could make up any number of terms
// of up to `widest` columns each, so it is the least over those numbers.
double KernelWorker::least_needed(int terms, int columns, int widest) const {
  double needed = kInfinity;
  const int fewest = (columns + widest - 1) / widest;
  for (int more = fewest; more <= columns && terms + more < length(needed_); ++more) {
    needed = std::min(needed, needed_[terms + more]);
  }
  return needed;
}

// Counts the terms too.
double KernelWorker::bonus_on(const int* path, const double* pivots, int depth, int& terms) {
  double bonus = in_bonus_ + kBonusMargin;
  terms = length(branch_.in);
  for (int i = 0; i < depth; ++i) {
    if (i == 0 || term_of_[path[i]] != term_of_[path[i - 1]]) {
      ++terms;
      bonus += space_.log_odds(term_of_[path[i]]);
    }
    Entry& entry = entries_[i];
    if (entry.column != path[i] || entry.pivot != pivots[i])
      entry = {path[i], pivots[i], bonus_of_pivot(path[i], pivots[i])};
    bonus += entry.bonus;
  }
  return bonus;
}

// The limit for t more columns takes the best case: that they are the t with the highest bonuses.
const double* KernelWorker::limits(const kernels::Position& position) {
  int terms = 0;
  double bonus = bonus_on(position.path, position.pivots, position.depth, terms);
  is_open_.assign(term_of_.size(), 0);
  int widest = 1;
  for (int i = 0; i < position.count; ++i) {
    if (position.open[i] == 0) continue;
    is_open_[position.columns[i]] = 1;
    if (space_.has_groups()) widest = std::max(widest, space_.width(term_of_[position.columns[i]]));
  }
  // A parent still reads its limits after its child has made its own.
  assert(position.depth + position.most <= most_);
  double* row = limits_.data() + (position.depth * limits_in_row());
  int t = 0;
  for (const int column : by_bonus_) {
    if (t == position.most) break;
    if (is_open_[column] == 0) continue;
    bonus += most_bonus_[column];
    ++t;
    row[t] = most_rss(in_columns_ + position.depth + t, least_needed(terms, t, widest) - bonus);
  }
  std::fill(row + t + 1, row + position.most + 2, kNever);
  return row;
}

const double* KernelWorker::root_limits() {
  limits_.resize((limits_by_size_ ? 1 : most_ + 1) * limits_in_row());
  refresh_limits();
  if (limits_by_size_) return limits_.data();
  const Indices all = index_range(0, length(term_of_));
  entries_.assign(most_, {-1, 0, 0});
  by_bonus_ = all;
  std::sort(by_bonus_.begin(), by_bonus_.end(),
            [&](int a, int b) { return most_bonus_[a] > most_bonus_[b]; });
  const std::vector<double> open(all.size(), 1);
  kernels::Position root{};
  root.columns = all.data();
  root.open = open.data();
  root.count = length(all);
  root.most = most_;
  return limits(root);
}

Indices KernelWorker::terms_on(const int* path, int depth) const {
  Indices terms;
  terms.reserve(branch_.in.size() + depth);
  terms = branch_.in;
  for (int i = 0; i < depth; ++i) {
    if (i == 0 || term_of_[path[i]] != terms.back()) terms.push_back(term_of_[path[i]]);
  }
  return terms;
}

void KernelWorker::record(const int* path, const double* pivots, int depth, double rss) {
  if (limits_by_size_) {
    if (rss > limits_[depth]) return;
  } else {
    int terms = 0;
    const double bonus = bonus_on(path, pivots, depth, terms);
    if (rss > most_rss(in_columns_ + depth, needed_[terms] - bonus)) return;
  }
  Indices terms = terms_on(path, depth);
  // The last step tries single columns, which may be only part of a term.
  const std::int64_t version = kept_.version();
  if (space_.count_columns(terms) == in_columns_ + depth) nominate(std::move(terms));
  // While each model beats the last, as on the first way down, new limits would be wasted.
  if (kept_.version() == version) refresh_limits();
}

void KernelWorker::hand_off(const kernels::Position& position, int column, bool in) {
  Branch part{terms_on(position.path, position.depth),
              {},
              in_columns_ + position.depth + position.most,
              branch_.setting};
  for (int i = 0; i < position.count; ++i) {
    if (position.open[i] != 0) part.open.push_back(term_of_[position.columns[i]]);
  }
  part.open = sorted(part.open);
  if (!in) {
    queue_.push(space_.without(part, term_of_[column]));
  } else if (auto half = space_.with(part, term_of_[column])) {
    queue_.push(std::move(*half));
  }
}

kernels::Signal KernelWorker::poll() {
  if (!keep_going_()) return kernels::Signal::kStop;
  refresh_limits();
  if (queue_.draining() || gives_up()) return kernels::Signal::kShareAll;
  return queue_.hungry() ? kernels::Signal::kShare : kernels::Signal::kGo;
}

void KernelWorker::run_kernel(kernels::Tree tree) {
  tree.host = this;
  tree.count = length(term_of_);
  least_rss_ = tree.rss_all;
  tree.limits = limits_by_size_ ? limits_.data() : nullptr;
  std::optional<Companions> entering;
  std::optional<Companions> leaving;
  if (space_.has_structure()) {
    tree.enters_with = entering.emplace(term_of_, space_.graph().ancestors).lists();
    tree.leaves_with = leaving.emplace(term_of_, space_.graph().descendants).lists();
  }
  std::optional<Companions> rivals;
  if (space_.graph().has_rivals)
    tree.rivals = rivals.emplace(term_of_, space_.graph().rivals, /*with_own=*/false).lists();
  tree.arena_size = arena_size(tree);
  if (arena_.size() < tree.arena_size) {
    arena_.clear();
    arena_.resize(tree.arena_size);
  }
  tree.arena = arena_.data();
  tree.bound_record = &bound_record_;
  tree.nodes = &kernel_nodes_;
  kernels::table().search_tree(tree);
}

}  // namespace bayesleaps
