// What an enumeration skips, by either of its two bounds.

#include "linear/enumeration/packed.hpp"
#include "linear/enumeration/subtree_sums.hpp"
#include "linear/enumeration/work.hpp"

namespace bayesleaps {
namespace {

// Terms are ordered by what their exit costs, which is what the bound uses, plus this share of what
// their entry gains. Any order is valid.
constexpr double kWeightOfGain = 0.15;
// Fewer columns are soon in the leaves, where no diagonal repays its cost.
constexpr int kLeastColumnsForProducts = 20;
// Scores are found again after so many exits, and at once if they cut off this share of the sizes.
constexpr int kExitsBetweenScores = 2;
constexpr double kCutForRepeat = 0.1;

double cost_of(const double* inverse, int slot) {
  return square(inverse[packed::at(slot)]) / inverse[packed::at(slot, slot)];
}

}  // namespace

void SubtreeSums::bound(Node& node) {
  open_terms_.clear();
  for (int slot = 1; slot <= node.open; ++slot) {
    const int term = term_of_[slots_[slot]];
    double factor = space_.has_odds() ? std::exp(space_.log_odds(term) / space_.width(term)) : 1;
    if (kind_ == kernels::LeafKind::kRidge) {
      factor *= std::abs(target_.ridge.diagonal(slots_[slot])) *
                std::sqrt(node.inverse[packed::at(slot, slot)]);
    }
    const double cost = cost_of(node.inverse, slot);
    const MassBound::OpenTerm column{cost, factor, 1, term,
                                     cost + (kWeightOfGain * cost_of(node.gram, slot))};
    if (place_of_term_[term] < 0) {
      place_of_term_[term] = length(open_terms_);
      open_terms_.push_back(column);
    } else {
      auto& whole = open_terms_[place_of_term_[term]];
      whole = {std::max(whole.cost, column.cost), whole.factor * factor, whole.width + 1, term,
               whole.priority + column.priority};
    }
  }
  for (int slot = 1; slot <= node.open; ++slot) place_of_term_[term_of_[slots_[slot]]] = -1;
  // No two nodes of a path have the same number of open columns.
  assert(packed::at(node.open + 1) <= length(parts_));
  MassBound::Part* parts = parts_.data() + packed::at(node.open);
  bound_.compute({node.in_columns, length(in_), node.log2_base, node.gram[0], -node.inverse[0]},
                 open_terms_, parts);
  node.parts = parts;
  tally_->work += kWorkToBoundColumn * node.open;
}

bool SubtreeSums::skip(double bound) {
  if (!(bound < pass_->threshold)) return false;
  tally_->skipped += bound;
  return true;
}

ProductBound::Subtree SubtreeSums::subtree_of(const Node& node) const {
  return {{node.in_columns, length(in_), node.log2_base, node.gram[0], least_rss_},
          node.open,
          std::min(node.room(), node.open),
          node.gram};
}

// Products do well on columns that are nearly independent, and drop costs on the others. Once in
// each branch, where it first forks, the lower of the two takes over.
void SubtreeSums::compare_bounds(Node& node) {
  if (!may_compare_bounds_ || node.parts->without < pass_->threshold) return;
  may_compare_bounds_ = false;
  if (node.open < kLeastColumnsForProducts) return;
  least_rss_ = std::max(-node.inverse[0], least_rss_);
  const ProductBound::Subtree subtree = subtree_of(node);
  tally_->work += kWorkToChooseDiagonal * square(node.open + kOverheadColumns);
  if (!products_.choose_diagonal(subtree, node.inverse)) return;
  Vector lowest(subtree.room + 1, kInfinity);
  for (int size = subtree.room; size > 0; size /= 2) {
    products_.aim_at(subtree, size);
    const Vector& bounds = products_.by_size(subtree);
    for (int t = 1; t <= subtree.room; ++t) lowest[t] = std::fmin(lowest[t], bounds[t]);
  }
  node.by_products = std::accumulate(lowest.begin() + 1, lowest.end(), 0.0) < node.parts->all;
  if (!node.by_products) return;
  node.inverse = nullptr;
  node.parts = nullptr;
}

// Lowers the node's room while the models that lose theirs weigh less than the threshold.
void SubtreeSums::skip_sizes(Node& node) {
  for (ProductBound::Subtree subtree = subtree_of(node); subtree.room > kMostRoomForPairs;) {
    const int room = subtree.room;
    if (node.until_scores-- <= 0) {
      products_.aim_at(subtree, room);
      node.until_scores = kExitsBetweenScores;
      tally_->work += kWorkOfEntry * square(node.open + kColumnsInScores);
    }
    const Vector& bounds = products_.by_size(subtree);
    double skipped = 0;
    for (; subtree.room > 0 && skipped + bounds[subtree.room] < pass_->threshold; --subtree.room)
      skipped += bounds[subtree.room];
    tally_->skipped += skipped;
    node.most_columns = node.in_columns + subtree.room;
    if (room - subtree.room <= std::max(1.0, kCutForRepeat * room)) return;
    node.until_scores = 0;
  }
}

}  // namespace bayesleaps
