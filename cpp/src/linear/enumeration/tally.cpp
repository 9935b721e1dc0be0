#include "linear/enumeration/tally.hpp"

namespace bayesleaps {

void Shortlist::add(double key, Indices terms) {
  if (key > bar) return;
  entries.emplace_back(key, std::move(terms));
  // Trimming takes linear time, so waiting for half as many again makes it constant for each entry.
  if (length(entries) >= capacity + (capacity / 2)) trim();
}

void Shortlist::trim() {
  assert(capacity > 0);
  if (length(entries) < capacity) return;
  std::nth_element(entries.begin(), entries.begin() + capacity - 1, entries.end());
  entries.resize(capacity);
  bar = entries.back().first;
}

void Tally::allocate(int terms, int columns) {
  inclusion.setZero(terms);
  size.setZero(terms + 1);
  first.setZero(columns);
  second.setZero(columns, columns);
}

void Tally::add_moments(double part_weight, const Indices& columns, const Eigen::VectorXd& mean,
                        const Eigen::MatrixXd& scatter, const Eigen::VectorXd& centre) {
  assert(mean.size() == length(columns) && scatter.rows() == length(columns));
  Eigen::VectorXd gap = -centre;
  gap(columns) += mean;
  Indices moved = index_range(0, static_cast<int>(gap.size()));
  erase_where(moved, [&](int column) { return gap[column] == 0; });
  const Eigen::VectorXd nonzero = gap(moved);
  weight += part_weight;
  first += part_weight * gap;
  second(moved, moved) += part_weight * nonzero.lazyProduct(nonzero.transpose());
  second(columns, columns) += scatter;
}

void Tally::merge(Tally other) {
  weight += other.weight;
  first += other.first;
  second += other.second;
  skipped += other.skipped;
  inclusion += other.inclusion;
  size += other.size;
  noise += other.noise;
  for (auto& [key, terms] : other.best.entries) best.add(key, std::move(terms));
  for (auto& [key, terms] : other.draws.entries) draws.add(key, std::move(terms));
  nodes += other.nodes;
  models += other.models;
  work += other.work;
}

}  // namespace bayesleaps
