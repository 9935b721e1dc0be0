#include "glm/lines.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// A tile that stays in the cache in either memory order,
constexpr int kRowsAtOnce = 256;
constexpr int kLinesAtOnce = 64;
// and enough values to repay handing them to a thread.
constexpr int kValuesAtOnce = 1 << 17;
// The cache is emptied once it holds this share of X, and 16 MB.
constexpr double kCachedShare = 1.0 / 16;
constexpr double kLeastCachedValues = 1 << 21;

}  // namespace

Lines::Lines(Source source, bool in_place, Monitor& monitor)
    : count_(length(source.columns)), rows_(length(source.rows)), source_(std::move(source)) {
  if (in_place) return;
  all_.reset(count_, rows_);
  const Indices all = index_range(0, count_);
  const int step = padded(1 + (kValuesAtOnce / (count_ + 1)));
  parallel_for(monitor, (rows_ + step - 1) / step, [&](int part, int /*worker*/) {
    read(all, part * step, std::min(rows_, (part + 1) * step), all_);
  });
  monitor.throw_if_cancelled();
  source_ = {};
}

void Lines::read(const Indices& columns, int first, int end, Block& out) const {
  Indices stored = picked(source_.columns, columns);
  for (int& column : stored) column = std::max(column, 0);
  for (; first < end; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, end - first);
    if (source_.x->columns() > 0)
      source_.x->read_lines(&source_.rows[first], count, stored, out[0] + first, out.stride());
    for (int j = 0; j < length(columns); ++j) {
      Eigen::Map<Eigen::ArrayXd> values(out[j] + first, count);
      if (source_.columns[columns[j]] < 0) {
        values.setOnes();
      } else {
        values = (values - source_.shift[columns[j]]) * (1 / source_.scale[columns[j]]);
      }
    }
  }
}

void Lines::hold(const Indices& columns, HeldLines& held, Use use) const {
  if (!source_.x) {
    for (const int column : columns) held.values.push_back(all_[column]);
    return;
  }
  Indices missing;
  Indices places;
  std::unique_lock lock(mutex_);
  for (const int column : columns) {
    const auto found = cache_.find(column);
    if (found == cache_.end()) {
      missing.push_back(column);
      places.push_back(length(held.values));
      held.values.push_back(nullptr);
    } else {
      held.owners.push_back(found->second.block);
      held.values.push_back(found->second.line);
    }
  }
  lock.unlock();
  if (missing.empty()) return;
  const auto block = std::make_shared<Block>(length(missing), rows_);
  read(missing, 0, rows_, *block);
  held.owners.push_back(block);
  for (int j = 0; j < length(missing); ++j) held.values[places[j]] = (*block)[j];
  if (use == Use::kOnce) return;
  lock.lock();
  if (cached_values_ > std::max(kLeastCachedValues, kCachedShare * count_ * rows_)) {
    cache_.clear();
    cached_values_ = 0;
  }
  cached_values_ += 1.0 * length(missing) * rows_;
  for (int j = 0; j < length(missing); ++j) cache_[missing[j]] = {block, (*block)[j]};
}

HeldLines Lines::held(const Indices& columns, Use use) const {
  HeldLines out;
  hold(columns, out, use);
  return out;
}

void Lines::for_each_run(Monitor& monitor,
                         const std::function<void(int, const kernels::ColumnList&)>& visit) const {
  const int step = std::max(source_.x ? kLinesAtOnce : 1, kValuesAtOnce / rows_);
  parallel_for(monitor, (count_ + step - 1) / step, [&](int run, int /*worker*/) {
    const int first = run * step;
    const HeldLines lines = held(index_range(first, std::min(count_, first + step)), Use::kOnce);
    visit(first, {lines.values.data(), length(lines.values), padded(rows_)});
  });
  monitor.throw_if_cancelled();
}

}  // namespace bayesleaps
