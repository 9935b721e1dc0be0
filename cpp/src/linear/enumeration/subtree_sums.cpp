#include "linear/enumeration/subtree_sums.hpp"

#include "linear/enumeration/packed.hpp"
#include "linear/enumeration/work.hpp"

namespace bayesleaps {
namespace {

// Below this, bounding a subtree costs more than summing it.
constexpr int kLeafColumnsWhenSkipping = 10;
static_assert(kLeafColumnsWhenSkipping <= kernels::kMostLeafColumns);
// A leaf computes every subset, so with more columns than this for each that may enter, nearly all
// would be too large.
constexpr int kMostLeafColumnsForRoom = 4;
// With less room left, the inverse would cost more than the models.
constexpr int kLeastRoomToBound = 3;
// Together they keep a guarded RSS to about a relative 1e-10.
constexpr double kLeastGuardedPivots = 1e-4;
constexpr double kLeastGuardedRss = 1e-2;
// About a millisecond.
constexpr double kWorkBetweenPolls = 1e6;

void operator+=(kernels::LeafTotals& sum, const kernels::LeafTotals& part) {
  sum = {sum.weight + part.weight, sum.coef_scale + part.coef_scale,
         sum.noise_scale + part.noise_scale, sum.discount + part.discount,
         sum.discount_squared + part.discount_squared};
}

// Fills row `last` of the moments, whose column has the Gram row `row`, from the child's moments up
// to `kept`. That column's coefficient is linear in the child's, as in the leaf kernel. `across`
// holds the child's second moments times `row`.
void add_own_moments(const double* row, int last, int kept, const double* across,
                     const double* child_first, double coef_scale, double* second, double* first) {
  const double reciprocal = 1 / row[last];
  double* own = second + packed::at(last);
  own[last] += coef_scale * reciprocal;
  for (int i = 0; i <= kept; ++i) {
    own[i] -= across[i] * reciprocal;
    own[last] += across[i] * row[i] * square(reciprocal);
    first[last] -= child_first[i] * row[i] * reciprocal;
  }
}

}  // namespace

SubtreeSums::SubtreeSums(const LinearTarget& target, Monitor& monitor)
    : target_(target),
      space_(target.space),
      monitor_(monitor),
      table_(*target.evidence, target.data.least_rss),
      bound_(space_, table_),
      products_(target, table_, slots_),
      kind_(!target.scores_by_size_and_rss()      ? kernels::LeafKind::kRidge
            : target.evidence->adapts_shrinkage() ? kernels::LeafKind::kMixture
                                                  : kernels::LeafKind::kFixedShrinkage),
      models_(space_.count_models()),
      place_of_term_(space_.terms(), -1),
      weights_(std::size_t{1} << kernels::kMostLeafColumns) {
  tabulate_scales();
  term_of_ = target.regressors.owners(index_range(0, space_.terms()));
  for (int size = 0; size <= space_.terms(); ++size)
    log2_size_.push_back(space_.log_size(size) / kLog2);
}

double* SubtreeSums::take(std::ptrdiff_t count) {
  assert(count <= stack_.data() + stack_.size() - top_);
  return std::exchange(top_, top_ + count);
}

void SubtreeSums::add(const Branch& branch, BranchFactor& factor, bool guarded, double budget,
                      EnumerationUnit& unit) {
  const Pass& pass = unit.pass;
  Tally& tally = unit.tally;
  pass_ = &pass;
  budget_ = budget;
  next_poll_ = tally.work + kWorkBetweenPolls;
  tally_ = &tally;
  rest_ = &unit.branches;
  exchanges_.clear();
  guarded_ = guarded;
  least_guarded_rss_ = kLeastGuardedRss * factor.rss_in();
  in_ = branch.in;
  slots_ = joined({-1}, target_.regressors.columns_of(branch.open));
  const int open = factor.open_columns();
  const bool skips = !guarded && pass.threshold > 0 && open <= kMostColumnsToSkip;
  const std::ptrdiff_t size = packed::at(open + 1);
  const int room = std::min(length(branch.open), branch.most_columns - factor.in_columns());
  // In matrices, each with a vector: a Gram matrix and moments for each term that enters, an
  // inverse for each column that leaves, and the root's three with one to spare.
  const int matrices = (2 * room) + (skips ? open : 0) + 4;
  stack_.clear();
  stack_.resize(((size + open + 2) * matrices) + kernels::kPadding);
  top_ = stack_.data();
  may_compare_bounds_ = skips && !space_.has_groups();
  least_rss_ = factor.rss_all();
  if (skips) parts_.resize(packed::at(open + 2));

  const double log_determinant = factor.factor().log_determinant(factor.in_columns());
  Node root{};
  root.open = open;
  root.in_columns = factor.in_columns();
  root.most_columns = branch.most_columns;
  root.log2_base = (space_.log_odds(in_) - pass.reference - (0.5 * log_determinant)) / kLog2;
  root.gram = take(size);
  root.inverse = skips ? take(size) : nullptr;
  root.second_moments = take(size);
  root.first_moments = take(open + 1);
  root.pivots = 1;
  std::fill(root.second_moments, top_, 0.0);
  factor.fill(matrices_);
  const auto pack = [&](double corner, const Block& border, const Block& matrix, double* out) {
    *out++ = corner;
    for (int i = 0; i < open; ++i) {
      *out++ = border[0][i];
      out = std::copy(matrix[i], matrix[i] + i + 1, out);
    }
  };
  pack(factor.rss_in(), matrices_.cross, matrices_.gram, root.gram);
  if (skips) pack(-factor.rss_all(), matrices_.coefficients, matrices_.inverse, root.inverse);
  const Totals totals = visit(root);
  assert(exchanges_.empty() && in_ == branch.in);
  if (totals.weight == 0) return;
  for (const int term : in_) tally.inclusion[term] += totals.weight;
  add_moments(root, totals, factor);
}

// Whether the column is a whole term that no open term needs or rivals.
bool SubtreeSums::is_plain(const Node& node, int slot) const {
  const int term = term_of_[slots_[slot]];
  const Indices& needing = space_.graph().descendants[term];
  return space_.width(term) == 1 &&
         std::none_of(slots_.begin() + 1, slots_.begin() + node.open + 1, [&](int other) {
           return contains(needing, term_of_[other]) ||
                  space_.graph().are_rivals(term, term_of_[other]);
         });
}

bool SubtreeSums::is_for_pairs(const Node& node) const {
  const bool is_few = node.room() > 0 && node.room() <= kMostRoomForPairs &&
                      kMostLeafColumnsForRoom * node.room() < node.open;
  return is_few && !guarded_ && !space_.has_structure();
}

// Returns -1 for a leaf. Terms that the leaf kernel cannot take go first once the node is small.
int SubtreeSums::choose_term(const Node& node) const {
  if (guarded_ || node.thin) return node.open == 0 ? -1 : term_of_[slots_[node.open]];
  const bool small =
      node.open <= (node.parts == nullptr ? kernels::kMostLeafColumns : kLeafColumnsWhenSkipping);
  if (node.parts != nullptr && !small) return node.parts->term;
  if (node.by_products && node.room() > kMostRoomForPairs && node.open > kLeafColumnsWhenSkipping)
    return term_of_[slots_[products_.weightiest(subtree_of(node))]];
  for (int slot = node.open; slot > 0 && space_.has_structure(); --slot) {
    if (!is_plain(node, slot)) return term_of_[slots_[slot]];
  }
  const int room = node.room();
  return small && kMostLeafColumnsForRoom * room >= node.open ? -1 : term_of_[slots_[node.open]];
}

void SubtreeSums::poll() {
  if (tally_->work < next_poll_) return;
  next_poll_ = tally_->work + kWorkBetweenPolls;
  monitor_.throw_if_cancelled();
}

// Leaves the node's subtree to a later unit, if it needs a fresh factor or the budget is spent.
bool SubtreeSums::hand_back(const Node& node) {
  const bool spoilt =
      guarded_ && !(node.pivots >= kLeastGuardedPivots && node.gram[0] >= least_guarded_rss_);
  // A subtree with little room is not worth a fresh factor.
  const bool large = node.open > kernels::kMostLeafColumns && node.room() > 1 &&
                     !(node.by_products && is_for_pairs(node));
  if (!spoilt && !(tally_->work > budget_ && large)) return false;
  Indices open;
  for (int slot = 1; slot <= node.open; ++slot) open.push_back(term_of_[slots_[slot]]);
  rest_->push_back({in_, sorted(open), node.most_columns});
  return true;
}

// Only taking a term in recurses, so the depth is the size of a model.
SubtreeSums::Totals SubtreeSums::visit(Node node) {
  double* const top = top_;
  const std::size_t exchanges = exchanges_.size();
  Totals totals{};
  if (space_.graph().has_rivals) leave_out_rivals(node);
  node.until_scores = 0;
  for (++tally_->nodes; !hand_back(node); ++tally_->nodes) {
    tally_->work += kWorkOfNode;
    poll();
    if (node.room() < kLeastRoomToBound || node.open == 0) node.inverse = nullptr;
    if (node.inverse == nullptr) {
      node.parts = nullptr;
    } else if (node.parts == nullptr) {
      bound(node);
      if (skip(node.parts->all)) break;
    }
    if (node.parts != nullptr) compare_bounds(node);
    if (node.by_products && node.open > kLeafColumnsWhenSkipping) skip_sizes(node);
    if (node.room() == 0) node.open = 0;
    if (is_for_pairs(node)) {
      totals += sum_pairs(node);
      node.open = 0;
    }
    const int term = choose_term(node);
    if (term < 0) {
      totals += sum_leaf(node);
      break;
    }
    // Splitting on the dearest term, the halves are the first part and the rest.
    const MassBound::Part* parts = std::exchange(node.parts, nullptr);
    const bool known = parts != nullptr && parts->term == term && !space_.graph().has_rules();
    // The likelier half first, so that the shortlists fill with models that stay.
    if (known) node.parts = parts + 1;
    if (!known || !skip(node.parts->all)) totals += take_in(node, term);
    node.parts = nullptr;
    if (known && skip(parts->without)) break;
    leave_out(node, term);
  }
  undo_exchanges(exchanges);
  top_ = top;
  return totals;
}

void SubtreeSums::exchange(const Node& node, int slot, int later) {
  for (double* matrix : {node.gram, node.inverse, node.second_moments}) {
    if (matrix != nullptr) packed::swap(matrix, slot, later, node.open);
  }
  std::swap(node.first_moments[slot], node.first_moments[later]);
  std::swap(slots_[slot], slots_[later]);
}

void SubtreeSums::undo_exchanges(std::size_t kept) {
  for (; exchanges_.size() > kept; exchanges_.pop_back())
    exchange(exchanges_.back().node, exchanges_.back().slot, exchanges_.back().later);
}

// Gives the last slots to the open columns of the term and of those related, and counts them.
int SubtreeSums::move_to_end(const Node& node, int term, const Indices& related) {
  assert(std::is_sorted(related.begin(), related.end()));
  int count = 0;
  for (int slot = node.open; slot > 0 && (count < space_.width(term) || !related.empty()); --slot) {
    const int owner = term_of_[slots_[slot]];
    if (owner != term && !std::binary_search(related.begin(), related.end(), owner)) continue;
    const int later = node.open - count++;
    if (slot == later) continue;
    exchange(node, slot, later);
    exchanges_.push_back({node, slot, later});
  }
  return count;
}

void SubtreeSums::leave_out(Node& node, int term) {
  for (int count = move_to_end(node, term, space_.graph().descendants[term]); count > 0; --count) {
    const int last = node.open--;
    if (node.inverse == nullptr) continue;
    tally_->work += kWorkOfEntry * static_cast<double>(packed::at(last));
    double* smaller = take(packed::at(last));
    packed::pivot(std::exchange(node.inverse, smaller), last, node.open, smaller);
  }
}

void SubtreeSums::leave_out_rivals(Node& node) {
  for (int slot = node.open; slot > 0; slot = std::min(slot - 1, node.open)) {
    if (const int term = term_of_[slots_[slot]]; space_.graph().clashes(term, in_)) {
      leave_out(node, term);
      slot = node.open + 1;
    }
  }
}

SubtreeSums::Totals SubtreeSums::take_in(const Node& node, int term) {
  const int room = node.room();
  if (space_.width(term) > room) return {};
  double* const top = top_;
  const std::size_t exchanges = exchanges_.size();
  const int count = move_to_end(node, term, space_.graph().ancestors[term]);
  Totals totals{};
  if (count <= room) totals = count == 1 ? take_in_column(node) : take_in_columns(node, count);
  undo_exchanges(exchanges);
  top_ = top;
  return totals;
}

void SubtreeSums::note_entry(Node& child, int column, double pivot) {
  ++child.in_columns;
  child.pivots *= std::max(pivot, 0.0);
  if (kind_ == kernels::LeafKind::kRidge)
    child.log2_base += 0.5 * std::log2(square(target_.ridge.diagonal(column)) / pivot);
  const int owner = term_of_[column];
  if (column != target_.regressors.first[owner]) return;
  in_.push_back(owner);
  child.log2_base += space_.log_odds(owner) * (1 / kLog2);
}

// Takes the terms past the first `terms` out again, and credits them with the weight found.
void SubtreeSums::note_exits(std::size_t terms, double weight) {
  for (; in_.size() > terms; in_.pop_back()) tally_->inclusion[in_.back()] += weight;
}

SubtreeSums::Totals SubtreeSums::take_in_column(const Node& node) {
  const int last = node.open;
  const double* row = node.gram + packed::at(last);
  const int room = node.room() - 1;
  Node child = node;
  // A full model has no use for the other columns.
  const int kept = child.open = room == 0 ? 0 : last - 1;
  const std::ptrdiff_t size = packed::at(kept + 1);
  child.thin = room == 1 && kept > kernels::kMostLeafColumns;
  child.gram = take(size);
  child.second_moments = take(size);
  child.first_moments = take(kept + 1);
  if (child.thin) {
    for (int i = 0; i <= kept; ++i) {
      for (const int j : {0, i}) {
        const std::ptrdiff_t place = packed::at(i, j);
        child.gram[place] = node.gram[place] - (row[i] / row[last] * row[j]);
        child.second_moments[place] = child.first_moments[i] = 0;
      }
    }
  } else {
    std::fill(child.second_moments, top_, 0.0);
    packed::pivot(node.gram, last, kept, child.gram);
    tally_->work += kWorkOfEntry * static_cast<double>(size);
  }
  const std::size_t terms = in_.size();
  note_entry(child, slots_[last], row[last]);
  const Totals totals = visit(child);
  note_exits(terms, totals.weight);
  if (totals.weight == 0) return totals;

  double* across = take(kept + 1);
  if (child.thin) {
    packed::multiply_thin(child.second_moments, kept, row, across);
    for (int i = 0; i <= kept; ++i) {
      node.second_moments[packed::at(i)] += child.second_moments[packed::at(i)];
      if (i > 0) node.second_moments[packed::at(i, i)] += child.second_moments[packed::at(i, i)];
    }
  } else {
    packed::multiply(child.second_moments, kept, row, across);
    for (std::ptrdiff_t i = 0; i < size; ++i) node.second_moments[i] += child.second_moments[i];
  }
  for (int i = 0; i <= kept; ++i) node.first_moments[i] += child.first_moments[i];
  add_own_moments(row, last, kept, across, child.first_moments, totals.coef_scale,
                  node.second_moments, node.first_moments);
  return totals;
}

// The columns are pivoted within one copy of the matrices, where each leaves its row for the way
// back. So memory grows with the number of terms in, and not of their columns.
SubtreeSums::Totals SubtreeSums::take_in_columns(const Node& node, int count) {
  const int first_slot = node.open - count + 1;
  Node child = node;
  const int kept = child.open = count == node.room() ? 0 : first_slot - 1;
  const int end = kept + count;
  const auto slot_of = [&](int index) { return index <= kept ? index : node.open - end + index; };
  child.gram = take(packed::at(end + 1));
  child.second_moments = take(packed::at(end + 1));
  child.first_moments = take(end + 1);
  std::fill(child.second_moments, top_, 0.0);
  packed::for_each_in_part(kept, count, node.open,
                           [&](auto part, auto whole) { child.gram[part] = node.gram[whole]; });
  const auto count_work = [&](int last) {
    tally_->work += kWorkOfEntry / 2 * static_cast<double>(packed::at(last));
    poll();
  };
  const std::size_t terms = in_.size();
  for (int last = end; last > kept; --last) {
    note_entry(child, slots_[slot_of(last)], child.gram[packed::at(last, last)]);
    packed::pivot_in_place(child.gram, last);
    count_work(last);
  }
  const Totals totals = visit(child);
  note_exits(terms, totals.weight);
  if (totals.weight == 0) return totals;

  double* across = take(end + 1);
  for (int last = kept + 1; last <= end; ++last) {
    const double* row = child.gram + packed::at(last);
    packed::multiply(child.second_moments, last - 1, row, across);
    add_own_moments(row, last, last - 1, across, child.first_moments, totals.coef_scale,
                    child.second_moments, child.first_moments);
    count_work(last);
  }
  packed::for_each_in_part(kept, count, node.open, [&](auto part, auto whole) {
    node.second_moments[whole] += child.second_moments[part];
  });
  for (int i = 0; i <= end; ++i) node.first_moments[slot_of(i)] += child.first_moments[i];
  return totals;
}

}  // namespace bayesleaps
