// The leaves of an enumeration: the kernel's sums, and the models that they put on the shortlists.

#include "linear/enumeration/packed.hpp"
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

kernels::Leaf SubtreeSums::leaf_of(const Node& node, int most_added) {
  if (length(rows_.size) <= std::max(node.open, most_added)) {
    rows_.origins.resize(std::max(node.open, most_added) + 1);
    for (Vector* row : {&rows_.log_odds, &rows_.ridge, &rows_.inclusion, &rows_.log_size,
                        &rows_.scale_at_0, &rows_.scale_slope, &rows_.size})
      row->resize(rows_.origins.size());
  }
  for (int added = 0; added <= most_added; ++added) {
    const int k = std::min(node.in_columns + added, node.most_columns);
    rows_.origins[added] = table_.origin(k);
    rows_.log_size[added] = added <= node.room() ? log2_size_[in_.size() + added] : -kInfinity;
    rows_.scale_at_0[added] = scale_at_0_[k];
    rows_.scale_slope[added] = scale_slope_[k];
  }
  for (int slot = 1; slot <= node.open; ++slot) {
    rows_.log_odds[slot] = space_.log_odds(term_of_[slots_[slot]]) * (1 / kLog2);
    if (kind_ == kernels::LeafKind::kRidge)
      rows_.ridge[slot] = std::abs(target_.ridge.diagonal(slots_[slot]));
  }
  kernels::Leaf leaf{};
  leaf.evidence = table_.curves();
  leaf.kind = kind_;
  leaf.count = node.open;
  leaf.gram = node.gram;
  leaf.log_base = node.log2_base;
  leaf.log_odds = rows_.log_odds.data();
  leaf.ridge = rows_.ridge.data();
  leaf.origins = rows_.origins.data();
  leaf.log_size = rows_.log_size.data();
  leaf.scale_at_0 = rows_.scale_at_0.data();
  leaf.scale_slope = rows_.scale_slope.data();
  leaf.second_moments = node.second_moments;
  leaf.first_moments = node.first_moments;
  leaf.inclusion = rows_.inclusion.data();
  leaf.size = rows_.size.data();
  leaf.weights = weights_.data();
  return leaf;
}

SubtreeSums::Totals SubtreeSums::count_leaf(const kernels::Leaf& leaf, int most_added,
                                            std::int64_t models) {
  for (int added = 0; added <= most_added; ++added)
    tally_->size[length(in_) + added] += leaf.size[added];
  for (int slot = 1; slot <= leaf.count; ++slot)
    tally_->inclusion[term_of_[slots_[slot]]] += leaf.inclusion[slot];
  tally_->models += models;
  tally_->work += kWorkOfLeaf + static_cast<double>(models);
  return leaf.totals;
}

SubtreeSums::Totals SubtreeSums::sum_leaf(const Node& node) {
  assert(node.open <= kernels::kMostLeafColumns && (!node.thin || node.open == 0));
  kernels::Leaf leaf = leaf_of(node, node.open);
  kernels::table().enumerate_leaf(leaf);
  shortlist_models(leaf, 0, [&](int index, Indices& terms) {
    for (int bit = 0; (index >> bit) != 0; ++bit) {
      const int slot = bit < leaf.lane_bits ? node.open - bit : bit - leaf.lane_bits + 1;
      if (((index >> bit) & 1) != 0) terms.push_back(term_of_[slots_[slot]]);
    }
  });
  return count_leaf(leaf, node.open, 1 << node.open);
}

// The node's own model is not among them.
SubtreeSums::Totals SubtreeSums::sum_pairs(const Node& node) {
  const std::size_t width = padded(node.open);
  const bool has_pairs = node.room() == 2;
  pair_lines_.resize(kernels::kPairLines * width);
  weights_.resize(
      std::max(weights_.size(), has_pairs ? width * (width + kernels::kPadding + 2) / 2 : width));
  kernels::Leaf leaf = leaf_of(node, kMostRoomForPairs);
  kernels::table().enumerate_pairs(leaf, node.room(), pair_lines_.data());
  shortlist_models(leaf, 1, [&](int index, Indices& terms) {
    int later = 1;
    for (int run = padded(node.open); index >= run; run = padded(later++)) index -= run;
    if (later > 1) terms.push_back(term_of_[slots_[later]]);
    terms.push_back(term_of_[slots_[index + 1]]);
  });
  return count_leaf(leaf, node.room(), has_pairs ? packed::at(node.open) : node.open);
}

template <class AddTerms>
void SubtreeSums::shortlist_models(const kernels::Leaf& leaf, std::uint64_t stream,
                                   AddTerms add_terms) {
  if (!(leaf.totals.weight > 0)) return;
  const auto terms_at = [&](int index) {
    Indices terms;
    terms.reserve(in_.size() + std::min(leaf.count, kernels::kMostLeafColumns));
    terms = in_;
    add_terms(index, terms);
    return terms;
  };
  // Sums of runs of weights spare both lists most of the models.
  const int runs = (leaf.weight_count + kWeightsInRun - 1) / kWeightsInRun;
  const auto end_of = [&](int run) {
    return std::min(leaf.weight_count, (run + 1) * kWeightsInRun);
  };
  running_.clear();
  const auto sum_runs = [&] {
    for (int i = length(running_); i < runs; ++i) {
      const int first = i * kWeightsInRun;
      running_.push_back(Eigen::VectorXd::Map(&weights_[first], end_of(i) - first).sum());
    }
  };
  Shortlist& best = tally_->best;
  for (int i = 0; i < runs && -leaf.largest_weight <= best.bar; ++i) {
    sum_runs();
    for (int index = i * kWeightsInRun; index < end_of(i) && -running_[i] <= best.bar; ++index) {
      if (weights_[index] > 0 && -weights_[index] <= best.bar)
        best.add(-weights_[index], terms_at(index));
    }
  }
  // Where every model makes the list of the best, no draw is needed.
  if (models_ < best.capacity) return;
  // Each leaf has its own stream, so that the draws do not depend on who sums it, or when.
  Random random(pass_->seed, TermsHash()(in_) + stream);
  Shortlist& draws = tally_->draws;
  const double latest = kSpareDraws * draws.capacity / std::max(pass_->least_total, tally_->weight);
  const auto wait = [&] { return random.exponential() / leaf.totals.weight; };
  for (double time = wait(); time <= std::min(latest, draws.bar); time += wait()) {
    sum_runs();
    double left = random.uniform() * leaf.totals.weight;
    int run = 0;
    for (; run + 1 < runs && left > running_[run]; ++run) left -= running_[run];
    int index = run * kWeightsInRun;
    while (index + 1 < end_of(run) && left > weights_[index]) left -= weights_[index++];
    if (weights_[index] > 0) draws.add(time, terms_at(index));
  }
}

}  // namespace bayesleaps
