#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <utility>
#include <vector>

#include "search/listing.hpp"

namespace bayesleaps {

// The draws that stand for the unlisted models. A share that they estimate has a standard error of
// at most 0.006.
inline constexpr int kDrawnModels = 8192;

// The models with the smallest keys, at most `capacity` once trimmed. Ties go by the terms, so the
// result does not depend on the order of arrival.
struct Shortlist {
  using Entry = std::pair<double, Indices>;

  int capacity = 0;
  // No larger key can make the list.
  double bar = kInfinity;
  std::vector<Entry> entries;

  void add(double key, Indices terms);
  void trim();
};

// Sums over some models, with weights relative to a fixed reference.
struct Tally {
  double weight = 0;
  // A bound on the weight of the models that were skipped.
  double skipped = 0;
  Eigen::VectorXd inclusion;
  Eigen::VectorXd size;
  // Of the coefficients less a centre: the weighted sums of them and of their products.
  Eigen::VectorXd first;
  Eigen::MatrixXd second;
  double noise = 0;
  // Keyed by minus the weight.
  Shortlist best{kListedModels, 0, {}};
  // Keyed by arrival times of Poisson processes with the weights as rates: the earliest are
  // independent draws from the posterior.
  Shortlist draws{kDrawnModels, kInfinity, {}};
  std::int64_t nodes = 0;
  std::int64_t models = 0;
  // As work.hpp counts it.
  double work = 0;

  void allocate(int terms, int columns);
  // Adds models that use only `columns`, given their mean and their covariance times their weight.
  // The centre is the best model's coefficients, so little cancels when means dwarf the spread.
  void add_moments(double part_weight, const Indices& columns, const Eigen::VectorXd& mean,
                   const Eigen::MatrixXd& scatter, const Eigen::VectorXd& centre);
  void merge(Tally other);
};

template <class A>
void fields(A& archive, Shortlist& list) {
  archive(list.capacity, list.bar, list.entries);
}
template <class A>
void fields(A& archive, Tally& tally) {
  archive(tally.weight, tally.skipped, tally.inclusion, tally.size, tally.first, tally.second,
          tally.noise, tally.best, tally.draws, tally.nodes, tally.models, tally.work);
}

}  // namespace bayesleaps
