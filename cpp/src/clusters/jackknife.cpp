#include "clusters/jackknife.hpp"

#include <optional>
#include <utility>

namespace bayesleaps {
namespace {

// With fewer, errors from the jackknife are too unsure for any claim: see docs/rows.md.
constexpr double kClustersForColumn = 1.25;
constexpr int kSpareClusters = 4;

constexpr int kMovesAtOnce = 128;
// Each segment has a triangle to merge, so it takes several rows for each column, and some more.
constexpr int kMostSegments = 16;
constexpr int kRowsForColumn = 8;
constexpr int kLeastSegmentRows = 2048;

}  // namespace

Membership::Membership(Indices items)
    : order(std::move(items)), start(index_range(0, length(order) + 1)) {}

Membership::Membership(Indices items, const int* labels) : order(std::move(items)) {
  Indices next(1);
  bool is_sorted = true;
  for (const int item : order) {
    is_sorted = is_sorted && labels[item] + 2 >= length(next);
    if (labels[item] + 2 > length(next)) next.resize(labels[item] + 2);
    ++next[labels[item] + 1];
  }
  for (int each = 0; each + 1 < length(next); ++each) {
    if (next[each + 1] > 0) start.push_back(next[each] + next[each + 1]);
    next[each + 1] += next[each];
  }
  if (is_sorted) return;
  for (const int item : Indices(order)) order[next[labels[item]]++] = item;
}

void require_enough_clusters(int clusters, int coefficients) {
  const int least = static_cast<int>(std::ceil(kClustersForColumn * coefficients)) + kSpareClusters;
  if (clusters >= least) return;
  throw InputError("too few clusters: " + std::to_string(coefficients) +
                   " optional coefficients need at least " + std::to_string(least) +
                   ", and there are " + std::to_string(clusters) +
                   " that tell anything. Use fewer candidates, put some in always, or use smaller "
                   "clusters. If the rows are independent, pass cluster=False, which also keeps an "
                   "absorbed factor from being the cluster");
}

Span::Span(const Reduction& reduction, Monitor& monitor)
    : independent(index_range(0, reduction.regressors.response())) {
  const Regressors& regressors = reduction.regressors;
  Block rows;
  regressors.gather(index_range(0, regressors.response() + 1), rows);
  triangle.factor(rows, &monitor);
  if (reduction.independent) return;
  const auto found = triangle.remove_dependent(reduction.magnitudes, length(independent), &monitor);
  for (const auto& removed : found) independent = without(independent, {removed.column});
  Triangle own;
  for (const auto& [column, involved] : found) {
    regressors.gather(joined(involved, {column}), rows);
    own.factor(rows, &monitor);
    const int count = length(involved);
    Indices places;
    for (const int other : involved)
      places.push_back(static_cast<int>(
          std::lower_bound(independent.begin(), independent.end(), other) - independent.begin()));
    const RowMatrix factor = own.matrix().topLeftCorner(count, count);
    const Eigen::VectorXd along = own.matrix().col(count).head(count);
    dependent.push_back({column, places, factor.triangularView<Eigen::Upper>().solve(along)});
  }
}

Moves::Moves(int forced, int optional)
    : forced_(forced), spread_(forced + optional), waiting_(kMovesAtOnce, forced + optional) {}

void Moves::add(const double* move) {
  if (count_ == kMovesAtOnce) spread();
  std::rotate_copy(move, move + forced_, move + waiting_.columns(), waiting_[count_++]);
  ++clusters;
}

void Moves::add_lost(const RowMatrix& directions) {
  for (int i = 0; i < directions.rows(); ++i)
    lost.emplace_back(directions.row(i).head(waiting_.columns()));
}

Triangle& Moves::spread() {
  waiting_.matrix().bottomRows(kMovesAtOnce - count_).setZero();
  if (std::exchange(count_, 0) > 0 && spread_.size() > 0) spread_.absorb(waiting_);
  return spread_;
}

void Moves::merge(Moves& other) {
  Block rows = Block::from(other.spread().matrix());
  spread_.absorb(rows);
  clusters += other.clusters;
  lost.insert(lost.end(), other.lost.begin(), other.lost.end());
}

Moves sum_moves(const Membership& members, int forced, int optional, Monitor& monitor,
                const std::function<void(int, int, Moves&)>& work) {
  const std::int64_t items = length(members.order);
  const auto segments = static_cast<int>(std::clamp<std::int64_t>(
      items / (kLeastSegmentRows + (kRowsForColumn * (forced + optional))), 2, kMostSegments));
  const auto first_of = [&](int segment) {
    return static_cast<int>(
        std::lower_bound(members.start.begin(), members.start.end(), items * segment / segments) -
        members.start.begin());
  };
  std::vector<std::optional<Moves>> parts(segments);
  parallel_for(monitor, segments, [&](int segment, int /*worker*/) {
    work(first_of(segment), first_of(segment + 1), parts[segment].emplace(forced, optional));
  });
  monitor.throw_if_cancelled();
  Moves all(forced, optional);
  for (auto& part : parts) {
    if (part) all.merge(*part);
  }
  return all;
}

}  // namespace bayesleaps
