#include "data/absorb/levels.hpp"

#include <utility>

#include "data/semidefinite.hpp"

namespace bayesleaps {
namespace {

// Their root takes 8 MB in a posterior, and a tenth of a second.
constexpr int kMostDirectLevels = 1000;
// Of a level's weight. Rounding leaves a thousandth of this of a level that the others determine.
constexpr double kLeastLevelPivot = 1e-10;
// As a share of a column's size: a little above what rounding leaves of the equations.
constexpr double kLeastResidual = 1e-14;
// A chain of levels takes a step for each link, and no other layout takes more.
constexpr int kStepsForLevel = 4;

// For each level, the least one that rows link it to through two factors.
Indices components(const Indices& first, const Indices& second, const Rows& rows, int levels) {
  Indices parent = index_range(0, levels);
  const auto root = [&](int level) {
    while (parent[level] != level) level = parent[level] = parent[parent[level]];
    return level;
  };
  for (int row = 0; row < rows.count(); ++row) {
    if (rows.weight(row) == 0) continue;
    const int one = root(first[row]);
    const int other = root(second[row]);
    parent[std::max(one, other)] = std::min(one, other);
  }
  for (int level = 0; level < levels; ++level) parent[level] = root(level);
  return parent;
}

// Each set of levels that an earlier factor links loses one degree of freedom.
int rank_by_links(const Absorbed& absorbed, const Indices& order) {
  int rank = 0;
  auto linked = absorbed.component.begin();
  for (int f = 0; f < length(order); ++f) {
    const int first = absorbed.first_level[order[f]];
    Indices seen = index_range(first, first + absorbed.levels[order[f]]);
    erase_where(seen, [&](int level) { return absorbed.weight[level] == 0; });
    int sets = 0;
    for (int earlier = 0; earlier < f; ++earlier, linked += length(absorbed.weight))
      sets = std::max(
          sets, length(sorted(picked(Indices(linked, linked + length(absorbed.weight)), seen))));
    rank += length(seen) - sets;
  }
  return rank;
}

int leading_levels(const Absorbed& absorbed) {
  return *std::max_element(absorbed.levels.begin(), absorbed.levels.end());
}

Eigen::Map<const RowMatrix> root_of(const Absorbed& absorbed) {
  const int further = length(absorbed.weight) - leading_levels(absorbed);
  return as_rows(absorbed.root, length(absorbed.root) / std::max(1, further));
}

}  // namespace

Levels::Levels(const Rows& rows, const std::vector<const int*>& factors, Monitor& monitor) {
  require(rows.kept() > 0, kNoRows);
  for (const int* codes : factors) stored.levels.push_back(rows.count_labels(codes, "absorb"));
  Indices order = index_range(0, length(factors));
  std::stable_sort(order.begin(), order.end(),
                   [&](int a, int b) { return stored.levels[a] > stored.levels[b]; });
  stored.first_level.resize(factors.size());
  Indices rows_in_level;
  for (const int factor : order) {
    const int first = stored.first_level[factor] = count();
    stored.weight.resize(first + stored.levels[factor]);
    rows_in_level.resize(count());
    Indices& own = of_row.emplace_back(rows.count(), first);
    for (int row = 0; row < rows.count(); ++row) {
      if (rows.weight(row) == 0) continue;
      own[row] += factors[factor][row];
      stored.weight[own[row]] += rows.weight(row) / rows.mean_weight();
      ++rows_in_level[own[row]];
    }
  }
  for (int row = 0; row < rows.count(); ++row) {
    const auto is_alone = [&](const Indices& own) { return rows_in_level[own[row]] == 1; };
    if (rows.weight(row) > 0 && std::any_of(of_row.begin(), of_row.end(), is_alone))
      ++stored.singletons;
  }
  for (int f = 1; f < length(of_row); ++f) {
    for (int earlier = 0; earlier < f; ++earlier)
      stored.component = joined(std::move(stored.component),
                                components(of_row[earlier], of_row[f], rows, count()));
  }
  tabulate(rows);
  if (count() - leading() > kMostDirectLevels) {
    rank = rank_by_links(stored, order);
    return;
  }
  rank = static_cast<int>(std::count_if(rows_in_level.begin(), rows_in_level.begin() + leading(),
                                        [](int own) { return own > 0; }));
  if (leading() < count()) find_root(monitor);
}

void Levels::tabulate(const Rows& rows) {
  const int first = leading_levels(stored);
  const int further = count() - first;
  const auto table = [&](int first_factor, int end_factor, int first_level, int height) {
    std::vector<Eigen::Triplet<double>> entries;
    entries.reserve(rows.count() * (end_factor - first_factor) * (of_row.size() - 1));
    for (int f = first_factor; f < end_factor; ++f) {
      for (int other = 1; other < length(of_row); ++other) {
        for (int row = 0; row < rows.count(); ++row) {
          if (rows.weight(row) > 0)
            entries.emplace_back(of_row[f][row] - first_level, of_row[other][row] - first,
                                 rows.weight(row) / rows.mean_weight());
        }
      }
    }
    Sparse out(height, further);
    out.setFromTriplets(entries.begin(), entries.end());
    return out;
  };
  cross_ = table(1, length(of_row), first, further);
  shares_ = table(0, 1, 0, first);
  for (int level = 0; level < first; ++level) {
    for (Sparse::InnerIterator cell(shares_, level); cell; ++cell)
      cell.valueRef() /= stored.weight[level];
  }
}

void Levels::find_root(Monitor& monitor) {
  RowMatrix system = cross_;
  for (int level = 0; level < leading(); ++level) {
    for (Sparse::InnerIterator cell(shares_, level); cell; ++cell) {
      for (Sparse::InnerIterator share(shares_, level); share; ++share)
        system(cell.col(), share.col()) -= stored.weight[level] * cell.value() * share.value();
    }
  }
  const auto weights = Eigen::ArrayXd::Map(&stored.weight[leading()], count() - leading());
  const Eigen::VectorXd scales = (weights > 0).select(weights.rsqrt(), 0);
  const SemidefiniteRoot factor(scales.asDiagonal() * system * scales.asDiagonal(),
                                kLeastLevelPivot, &monitor);
  rank += factor.rank();
  // A column of zeros stands for no rank at all.
  RowMatrix root = RowMatrix::Zero(scales.size(), std::max(1, factor.rank()));
  root.leftCols(factor.rank()) = scales.asDiagonal() * factor.inverse();
  stored.root = flat(root);
  stored.cell_start.assign(shares_.outerIndexPtr(), shares_.outerIndexPtr() + leading() + 1);
  stored.cell_level.assign(shares_.innerIndexPtr(), shares_.innerIndexPtr() + shares_.nonZeros());
  stored.cell_share.assign(shares_.valuePtr(), shares_.valuePtr() + shares_.nonZeros());
}

Levels::Table Levels::solve(Table sums, const Line& sizes, Monitor& monitor) const {
  auto further = sums.bottomRows(count() - leading());
  for (int level = 0; level < leading(); ++level) {
    for (Sparse::InnerIterator share(shares_, level); share; ++share)
      further.row(share.col()) -= share.value() * sums.row(level);
  }
  if (!is_direct()) {
    further = iterate(further, sizes, monitor);
  } else if (further.rows() > 0) {
    const auto root = root_of(stored);
    further = root.lazyProduct(Table(root.transpose().lazyProduct(further)));
  }
  for (int level = 0; level < leading(); ++level) {
    if (stored.weight[level] > 0) sums.row(level) /= stored.weight[level];
    for (Sparse::InnerIterator share(shares_, level); share; ++share)
      sums.row(level) -= share.value() * further.row(share.col());
  }
  return sums;
}

// Conjugate gradients, on all the columns at once.
Levels::Table Levels::iterate(Table left, const Line& sizes, Monitor& monitor) const {
  const auto dots = [](const Table& a, const Table& b) {
    Line sums = Line::Zero();
    for (int i = 0; i < a.rows(); ++i) sums += a.row(i).array() * b.row(i).array();
    return sums;
  };
  const auto weights = Eigen::ArrayXd::Map(&stored.weight[leading()], left.rows());
  const Eigen::VectorXd inverses = (weights > 0).select(weights.inverse(), 0);
  const Line enough = (kLeastResidual * sizes).square();
  Table out = Table::Zero(left.rows(), kColumns);
  Table direction = inverses.asDiagonal() * left;
  Line misfit = dots(left, direction);
  for (int step = 0; (misfit > enough).any(); ++step) {
    monitor.throw_if_cancelled();
    require(step < kStepsForLevel * left.rows(),
            "the absorbed factors are linked too weakly to solve for their effects. Absorb fewer, "
            "or merge rare levels");
    Table image = cross_ * direction;
    for (int level = 0; level < leading(); ++level) {
      Line sum = Line::Zero();
      for (Sparse::InnerIterator share(shares_, level); share; ++share)
        sum += share.value() * direction.row(share.col()).array();
      sum *= stored.weight[level];
      for (Sparse::InnerIterator share(shares_, level); share; ++share)
        image.row(share.col()).array() -= share.value() * sum;
    }
    const Line share = (misfit > enough).select(misfit / dots(direction, image), 0);
    out.array() += direction.array().rowwise() * share;
    left.array() -= image.array().rowwise() * share;
    const Table eased = inverses.asDiagonal() * left;
    const Line next = dots(left, eased);
    const Line memory = (misfit > enough).select(next / misfit, 0);
    direction = eased.array() + (direction.array().rowwise() * memory);
    misfit = next;
  }
  return out;
}

FurtherCoordinates::FurtherCoordinates(const Absorbed& absorbed)
    : absorbed_(absorbed), leading_(leading_levels(absorbed)), root_(root_of(absorbed)) {}

const Eigen::RowVectorXd& FurtherCoordinates::of(const Indices& levels) {
  if (size() == 0) return own_;
  if (std::exchange(level_, levels[0]) != levels[0]) {
    mean_.setZero(size());
    for (int cell = absorbed_.cell_start[level_]; cell < absorbed_.cell_start[level_ + 1]; ++cell)
      mean_ += absorbed_.cell_share[cell] * root_.row(absorbed_.cell_level[cell]);
  }
  own_ = -mean_;
  for (int f = 1; f < length(levels); ++f) own_ += root_.row(levels[f] - leading_);
  return own_;
}

}  // namespace bayesleaps
