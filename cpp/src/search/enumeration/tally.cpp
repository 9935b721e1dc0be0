#include "search/enumeration/tally.hpp"

namespace bayesleaps {

void Shortlist::add(double key, Indices terms) {
  if (key > bar) return;
  entries.emplace_back(key, std::move(terms));
  if (length(entries) >= capacity + (capacity / 2)) trim();
}

void Shortlist::trim() {
  if (length(entries) < capacity) return;
  std::nth_element(entries.begin(), entries.begin() + capacity - 1, entries.end());
  entries.resize(capacity);
  bar = entries.back().first;
}

void Tally::allocate(int terms, int columns) {
  inclusion.setZero(terms);
  size.setZero(terms + 1);
  mean.setZero(columns);
  scatter.setZero(columns, columns);
}

void Tally::add_moments(double part_weight, const Indices& columns,
                        const Eigen::VectorXd& part_mean, const Eigen::MatrixXd& part_scatter) {
  if (part_weight == 0) return;
  Eigen::VectorXd placed = Eigen::VectorXd::Zero(mean.size());
  placed(columns) = part_mean;
  const Eigen::VectorXd gap = placed - mean;
  const double share = part_weight / (weight + part_weight);
  scatter.noalias() += (weight * share * gap) * gap.transpose();
  scatter(columns, columns) += part_scatter;
  // From the heavier side, so that a negligible part cannot cost the other its digits.
  if (share > 0.5) {
    mean = placed - (weight / (weight + part_weight) * gap);
  } else {
    mean += share * gap;
  }
  weight += part_weight;
}

void Tally::merge(Tally other) {
  add_moments(other.weight, index_range(0, static_cast<int>(mean.size())), other.mean,
              other.scatter);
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
