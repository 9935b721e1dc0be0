#include "glm/separation.hpp"

#include "data/triangle.hpp"
#include "glm/cone.hpp"

namespace bayesleaps {
namespace {

// What the Householder kernel takes in one call.
constexpr int kScannedRows = 128;
// A row is suspect once it is fitted to 5%, or a step moves it out by more than the error of a step
// near the end. Wrong suspects only cost time, and a missed one is caught on a later look.
constexpr double kSuspectMargin = 3;
constexpr double kSuspectMove = 0.01;
// A part in a dependence counts once it is this many times the rounding error, or, however large
// that is, this share of a column.
constexpr double kLeastPart = 100;
constexpr double kSurePart = 1e-6;

bool overlap(const Indices& some, const Indices& others) {
  return std::find_first_of(some.begin(), some.end(), others.begin(), others.end()) != some.end();
}

}  // namespace

Separation::Separation(const GlmDesign& design, Monitor* monitor)
    : design_(design), monitor_(monitor) {}

void Separation::reset(const Indices& columns) {
  kept_ = all_ = columns;
  released_.clear();
  dependences_.clear();
}

void Separation::release(int row) {
  assert(!is_released(row) && design_.response->margins.side[row] != Margins::kPinned);
  if (released_.empty()) is_released_.assign(design_.rows(), 0);
  is_released_[row] = 1;
  released_.push_back(row);
}

bool Separation::release_above(const double* eta, Margins::Limits least) {
  const Margins& margins = design_.response->margins;
  assert(least.least() > 0);
  const std::size_t before = released_.size();
  if (released_.empty()) is_released_.assign(design_.rows(), 0);
  // Without a branch, since which rows are far out is as good as random.
  released_.resize(before + design_.rows());
  std::size_t count = before;
  for (int i = 0; i < design_.rows(); ++i) {
    const bool leaves =
        both(margins.side[i] * margins.difference(eta, i) > least.of(margins.side[i]),
             is_released_[i] == 0);
    released_[count] = i;
    count += leaves ? 1 : 0;
  }
  released_.resize(count);
  for (std::size_t i = before; i < count; ++i) is_released_[released_[i]] = 1;
  return released_.size() > before;
}

// Only the directions that leave all the other margins as they are can separate the suspects.
bool Separation::release_separated(const double* eta, const double* change) {
  const Margins& margins = design_.response->margins;
  Indices suspects;
  Indices others;
  for (int i = 0; i < design_.rows(); ++i) {
    if (is_released(i)) continue;
    const bool leaves = margins.of(eta, i) > kSuspectMargin || margins.of(change, i) > kSuspectMove;
    (leaves && margins.side[i] != Margins::kPinned ? suspects : others).push_back(i);
  }
  if (suspects.empty()) return false;
  const std::vector<Dependence> directions = find_dependences(kept_, others);
  if (directions.empty()) return false;

  RowMatrix gains(length(suspects), length(directions));
  Vector noise;
  Buffer along(design_.padded_rows());
  for (const Dependence& direction : directions) {
    if (monitor_ != nullptr) monitor_->throw_if_cancelled();
    const HeldLines others = design_.x->held(direction.others);
    const HeldLines own = design_.x->held({direction.column});
    kernels::table().glm->combine(design_.list_of(others.values), direction.factors.data(), nullptr,
                                  along.data());
    for (int i = 0; i < length(suspects); ++i) {
      gains(i, length(noise)) =
          margins.of(own.values[0], suspects[i]) - margins.of(along.data(), suspects[i]);
    }
    noise.push_back(direction.noise);
  }
  const Indices separated = rows_that_can_rise(gains, noise, monitor_);
  for (const int place : separated) release(suspects[place]);
  return !separated.empty();
}

std::vector<Separation::Dependence> Separation::find_dependences(const Indices& columns,
                                                                 const Indices& rows) const {
  const Margins& margins = design_.response->margins;
  const int count = length(columns);
  const HeldLines lines = design_.x->held(columns);
  Triangle whole(count);
  Block block;
  for (int first = 0; first < length(rows) && count > 0; first += kScannedRows) {
    if (monitor_ != nullptr && first > 0) monitor_->throw_if_cancelled();
    block.reset(std::min(kScannedRows, length(rows) - first), count);
    for (int j = 0; j < count; ++j) {
      const double* values = lines.values[j];
      for (int i = 0; i < block.rows(); ++i) block[i][j] = margins.of(values, rows[first + i]);
    }
    whole.absorb(block);
  }
  Triangle independent = whole;
  const Vector magnitudes = picked(design_.magnitude, columns);
  Indices dependent;
  for (const auto& removed : independent.remove_dependent(magnitudes, count, monitor_))
    dependent.push_back(removed.column);
  if (dependent.empty()) return {};

  const Indices kept = without(index_range(0, count), dependent);
  const int rank = length(kept);
  block = Block::from(whole.matrix()(Eigen::all, joined(kept, dependent)));
  whole.factor(block, monitor_);
  const Eigen::VectorXd norms = whole.matrix().leftCols(rank).colwise().norm();
  std::vector<Dependence> found;
  for (int d = 0; d < length(dependent); ++d) {
    if (monitor_ != nullptr) monitor_->throw_if_cancelled();
    Dependence own{columns[dependent[d]], picked(columns, kept), Vector(rank), {}};
    double total = magnitudes[dependent[d]];
    for (int j = rank - 1; j >= 0; --j) {
      double rest = whole[j][rank + d];
      for (int l = j + 1; l < rank; ++l) rest -= whole[j][l] * own.factors[l];
      own.factors[j] = rest / whole[j][j];
      total += std::abs(own.factors[j]) * magnitudes[kept[j]];
    }
    own.noise = kDependenceTolerance * total;
    for (int j = 0; j < rank; ++j) {
      if (std::abs(own.factors[j]) * norms[j] > std::min(kLeastPart * own.noise, kSurePart))
        own.involved.push_back(own.others[j]);
    }
    found.push_back(std::move(own));
  }
  return found;
}

bool Separation::drop_dependent_columns(Vector& coefficients) {
  restore(coefficients);
  Indices rows = index_range(0, design_.rows());
  erase_where(rows, [&](int row) { return is_released(row); });
  const std::size_t before = kept_.size();
  dependences_ = find_dependences(all_, rows);
  kept_ = dependences_.empty() ? all_ : dependences_[0].others;
  for (Dependence& dependence : dependences_) {
    dependence.moved = std::exchange(coefficients[dependence.column], 0);
    for (int j = 0; j < length(kept_); ++j)
      coefficients[kept_[j]] += dependence.moved * dependence.factors[j];
  }
  return kept_.size() < before;
}

void Separation::restore(Vector& coefficients, const Indices& lacking) const {
  for (const Dependence& dependence : dependences_) {
    if (contains(lacking, dependence.column) || overlap(dependence.involved, lacking)) continue;
    coefficients[dependence.column] = dependence.moved;
    for (int j = 0; j < length(kept_); ++j)
      coefficients[kept_[j]] -= dependence.moved * dependence.factors[j];
  }
}

Indices Separation::dropped() const {
  Indices columns;
  for (const Dependence& dependence : dependences_) columns.push_back(dependence.column);
  return columns;
}

Indices Separation::undetermined() const {
  Indices columns = dropped();
  for (const Dependence& dependence : dependences_)
    columns = joined(std::move(columns), dependence.involved);
  return sorted(columns);
}

Indices Separation::irreplaceable(Indices lacking) const {
  Indices free = dropped();
  for (const Dependence& dependence : dependences_) {
    if (!contains(lacking, dependence.column)) free = joined(std::move(free), dependence.involved);
  }
  return without(std::move(lacking), free);
}

}  // namespace bayesleaps
