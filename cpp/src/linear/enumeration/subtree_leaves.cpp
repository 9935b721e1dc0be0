// The leaves of an enumeration: the kernel's sums, and the models that they put on the shortlists.

#include "linear/enumeration/subtree_sums.hpp"
#include "linear/enumeration/work.hpp"

namespace bayesleaps {
namespace {

// A full leaf then has as many runs as a run has weights, which makes a draw's two scans shortest.
constexpr int kWeightsInRun = 1 << (kernels::kMostLeafColumns / 2);
// Draws arrive at a rate of at least the least total weight. So by this multiple of the time that
// the list should take to fill, it is all but surely full, and later arrivals need not be made.
constexpr double kSpareDraws = 1.2;

}  // namespace

SubtreeSums::Totals SubtreeSums::sum_leaf(const Node& node) {
  assert(node.open <= kernels::kMostLeafColumns && (!node.thin || node.open == 0));
  using Row = std::array<double, kernels::kMostLeafColumns + 1>;
  Row log_odds{};
  Row ridge{};
  Row log_size{};
  Row scale_at_0{};
  Row scale_slope{};
  Row inclusion{};
  Row size{};
  std::array<std::int64_t, kernels::kMostLeafColumns + 1> origins{};
  for (int i = 0; i <= node.open; ++i) {
    const int k = std::min(node.in_columns + i, space_.most_columns());
    origins[i] = table_.origin(k);
    log_size[i] = k == node.in_columns + i ? log2_size_[in_.size() + i] : -kInfinity;
    scale_at_0[i] = scale_at_0_[k];
    scale_slope[i] = scale_slope_[k];
    if (i == 0) continue;
    log_odds[i] = space_.log_odds(term_of_[slots_[i]]) * (1 / kLog2);
    if (kind_ == kernels::LeafKind::kRidge) ridge[i] = std::abs(target_.ridge.diagonal(slots_[i]));
  }
  kernels::Leaf leaf{};
  leaf.evidence = table_.curves();
  leaf.kind = kind_;
  leaf.count = node.open;
  leaf.gram = node.gram;
  leaf.log_base = node.log2_base;
  leaf.log_odds = log_odds.data();
  leaf.ridge = ridge.data();
  leaf.origins = origins.data();
  leaf.log_size = log_size.data();
  leaf.scale_at_0 = scale_at_0.data();
  leaf.scale_slope = scale_slope.data();
  leaf.second_moments = node.second_moments;
  leaf.first_moments = node.first_moments;
  leaf.inclusion = inclusion.data();
  leaf.size = size.data();
  leaf.weights = weights_.data();
  kernels::table().enumerate_leaf(leaf);
  for (int i = 0; i <= node.open; ++i) {
    tally_->size[length(in_) + i] += size[i];
    if (i > 0) tally_->inclusion[term_of_[slots_[i]]] += inclusion[i];
  }
  tally_->models += 1 << node.open;
  tally_->work += kWorkOfLeaf + (1 << node.open);
  if (leaf.totals.weight > 0) shortlist_models(node.open, leaf);
  return leaf.totals;
}

void SubtreeSums::shortlist_models(int open, const kernels::Leaf& leaf) {
  const auto terms_at = [&](int index) {
    Indices terms;
    terms.reserve(in_.size() + open);
    terms = in_;
    for (int bit = 0; (index >> bit) != 0; ++bit) {
      const int slot = bit < leaf.lane_bits ? open - bit : bit - leaf.lane_bits + 1;
      if (((index >> bit) & 1) != 0) terms.push_back(term_of_[slots_[slot]]);
    }
    return terms;
  };
  // Sums of runs of weights spare both lists most of the models.
  const int run = std::min(leaf.weight_count, kWeightsInRun);
  const int runs = leaf.weight_count / run;
  running_.clear();
  const auto sum_runs = [&] {
    for (int i = length(running_); i < runs; ++i) {
      running_.push_back(
          Eigen::Map<const Eigen::VectorXd>(&weights_[std::size_t{1} * i * run], run).sum());
    }
  };
  Shortlist& best = tally_->best;
  for (int i = 0; i < runs && -leaf.largest_weight <= best.bar; ++i) {
    sum_runs();
    for (int index = i * run; index < (i + 1) * run && -running_[i] <= best.bar; ++index) {
      if (weights_[index] > 0 && -weights_[index] <= best.bar)
        best.add(-weights_[index], terms_at(index));
    }
  }
  // Where every model makes the list of the best, no draw is needed.
  if (models_ < best.capacity) return;
  // Each leaf has its own stream, so that the draws do not depend on who sums it, or when.
  Random random(pass_->seed, TermsHash()(in_));
  Shortlist& draws = tally_->draws;
  const double latest = kSpareDraws * draws.capacity / std::max(pass_->least_total, tally_->weight);
  const auto wait = [&] { return random.exponential() / leaf.totals.weight; };
  for (double time = wait(); time <= std::min(latest, draws.bar); time += wait()) {
    sum_runs();
    double left = random.uniform() * leaf.totals.weight;
    int index = 0;
    for (int i = 0; i + 1 < runs && left > running_[i]; ++i, index += run) left -= running_[i];
    for (const int last = index + run - 1; index < last && left > weights_[index];)
      left -= weights_[index++];
    if (weights_[index] > 0) draws.add(time, terms_at(index));
  }
}

}  // namespace bayesleaps
