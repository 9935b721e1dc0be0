#include "glm/lines.hpp"

#include <utility>

#include "glm/sparse_lines.hpp"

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

void read_cases(const Lines::Source& source, const Indices& lines, int first, int end, double* out,
                std::ptrdiff_t stride) {
  Indices stored = picked(source.columns, lines);
  for (int& column : stored) column = std::max(column, 0);
  for (; first < end; first += kRowsAtOnce) {
    const int count = std::min(kRowsAtOnce, end - first);
    if (source.x->columns() > 0)
      source.x->read_lines(&source.rows[first], count, stored, out + first, stride);
    for (int j = 0; j < length(lines); ++j) {
      Eigen::Map<Eigen::ArrayXd> values(out + (j * stride) + first, count);
      if (source.columns[lines[j]] < 0) {
        values.setOnes();
      } else {
        values = (values - source.shift[lines[j]]) * (1 / source.scale[lines[j]]);
      }
    }
  }
}

void spread_cases(const Lines& cases, const RowLayout& layout, const Indices& lines, int first,
                  int end, double* out, std::ptrdiff_t stride) {
  const int intercepts = layout.intercepts.rows();
  Indices origins = lines;
  for (int& line : origins) line = std::max(0, line - std::max(0, intercepts - 1));
  const HeldLines held = cases.held(origins, Lines::Use::kOnce);
  for (int j = 0; j < length(lines); ++j, out += stride) {
    const double* values = lines[j] < intercepts ? layout.intercepts[lines[j]] : held.values[j];
    if (lines[j] < intercepts) {
      std::copy(values + first, values + end, out + first);
    } else if (layout.case_of_row.empty()) {
      for (int row = first; row < std::min(end, cases.rows()); ++row) out[row] = values[row];
    } else {
      for (int row = first; row < end; ++row)
        out[row] = layout.case_of_row[row] < 0 ? 0 : values[layout.case_of_row[row]];
    }
  }
}

}  // namespace

Lines::Lines(Source source, bool in_place, Monitor& monitor)
    : stored_(length(source.columns)),
      values_(length(source.rows)),
      compactness_(
          std::min(1.0, source.x->bytes() / (sizeof(double) * (1.0 * stored_ * values_ + 1)))),
      is_sparse_(source.x->entries() != nullptr) {
  if (in_place && is_sparse_) {
    sparse_ = std::make_shared<SparseLines>(std::move(source));
    // Only a copy is read in parts.
    read_ = [this](const Indices& lines, int /*first*/, int /*end*/, double* out,
                   std::ptrdiff_t stride) { sparse_->fill(lines, out, stride); };
    return;
  }
  read_ = [source = std::move(source)](auto&&... what) { read_cases(source, what...); };
  if (!in_place) copy_all(monitor);
}

Lines::Lines(const std::shared_ptr<const Lines>& cases, const RowLayout& layout, Monitor& monitor)
    : stored_(cases->count() + std::max(0, layout.intercepts.rows() - 1)),
      values_(layout.rows(cases->rows()) / layout.blocks),
      blocks_(layout.blocks),
      compactness_(cases->compactness_),
      is_sparse_(cases->is_sparse_),
      read_([cases, layout](auto&&... what) { spread_cases(*cases, layout, what...); }) {
  if (!cases->read_) copy_all(monitor);
}

Block Lines::make_room(int lines) const { return {lines + (blocks_ > 1 ? 1 : 0), rows()}; }

void Lines::copy_all(Monitor& monitor) {
  all_ = make_room(stored_);
  const Indices all = index_range(0, stored_);
  const int step = padded(1 + (kValuesAtOnce / (stored_ + 1)));
  parallel_for(monitor, (values_ + step - 1) / step, [&](int part, int /*worker*/) {
    read_(all, part * step, std::min(values_, (part + 1) * step), all_[0] + window(0),
          all_.stride());
  });
  monitor.throw_if_cancelled();
  read_ = nullptr;
}

void Lines::hold(const Indices& columns, HeldLines& held, Use use) const {
  if (!read_) {
    for (const int column : columns)
      held.values.push_back(blocks_ == 1 ? all_[column]
                                         : all_[column / blocks_] + window(column % blocks_));
    return;
  }
  Indices missing;
  // The places in `held` that wait for each of those.
  std::vector<std::pair<int, int>> waiting;
  const int before = length(held.values);
  std::unique_lock lock(mutex_);
  for (const int column : columns) {
    const auto found = cache_.find(column / blocks_);
    if (found == cache_.end()) {
      if (missing.empty() || missing.back() != column / blocks_)
        missing.push_back(column / blocks_);
      waiting.emplace_back(length(held.values), length(missing) - 1);
      held.values.push_back(nullptr);
    } else {
      held.owners.push_back(found->second.block);
      held.values.push_back(found->second.line + window(column % blocks_));
    }
  }
  lock.unlock();
  if (missing.empty()) return;
  const auto block = std::make_shared<Block>(make_room(length(missing)));
  read_(missing, 0, values_, (*block)[0] + window(0), block->stride());
  held.owners.push_back(block);
  for (const auto& [place, line] : waiting)
    held.values[place] = (*block)[line] + window(columns[place - before] % blocks_);
  if (use == Use::kOnce) return;
  lock.lock();
  if (cached_values_ >
      std::max(kLeastCachedValues, kCachedShare * compactness_ * stored_ * rows())) {
    cache_.clear();
    cached_values_ = 0;
  }
  cached_values_ += 1.0 * length(missing) * rows();
  for (int j = 0; j < length(missing); ++j) cache_[missing[j]] = {block, (*block)[j]};
}

HeldLines Lines::held(const Indices& columns, Use use) const {
  HeldLines out;
  hold(columns, out, use);
  return out;
}

void Lines::for_each_run(Monitor& monitor,
                         const std::function<void(int, const kernels::ColumnList&)>& visit) const {
  const int step = std::max(read_ && !is_sparse_ ? kLinesAtOnce : blocks_, kValuesAtOnce / rows());
  parallel_for(monitor, (count() + step - 1) / step, [&](int run, int /*worker*/) {
    const int first = run * step;
    const HeldLines lines = held(index_range(first, std::min(count(), first + step)), Use::kOnce);
    visit(first, {lines.values.data(), length(lines.values), padded(rows())});
  });
  monitor.throw_if_cancelled();
}

}  // namespace bayesleaps
