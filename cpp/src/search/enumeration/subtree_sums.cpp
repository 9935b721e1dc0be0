#include "search/enumeration/subtree_sums.hpp"

#include "search/enumeration/packed.hpp"

namespace bayesleaps {
namespace {

// Below this, bounding a subtree costs more than summing it.
constexpr int kLeafColumnsWhenSkipping = 10;
constexpr double kWeightOfGain = 0.15;
// The inverse takes cubic memory along a path, so wider branches skip nothing.
constexpr int kMostColumnsToSkip = 128;
// Together they keep a guarded RSS to about a relative 1e-10.
constexpr double kLeastGuardedPivots = 1e-4;
constexpr double kLeastGuardedRss = 1e-2;

void operator+=(kernels::LeafTotals& sum, const kernels::LeafTotals& part) {
  sum = {sum.weight + part.weight, sum.coef_scale + part.coef_scale,
         sum.noise_scale + part.noise_scale, sum.loss + part.loss,
         sum.loss_squared + part.loss_squared};
}

double cost_of(const double* inverse, int slot) {
  return square(inverse[packed::at(slot)]) / inverse[packed::at(slot, slot)];
}

}  // namespace

SubtreeSums::SubtreeSums(const LinearTarget& target)
    : target_(target),
      space_(target.space),
      table_(*target.evidence, target.data.least_rss),
      bound_(space_, table_),
      kind_(target.ridge.active()                 ? kernels::LeafKind::kRidge
            : target.evidence->adapts_shrinkage() ? kernels::LeafKind::kMixture
                                                  : kernels::LeafKind::kFixedShrinkage),
      all_listed_(space_.count_models() < Tally().best.capacity),
      place_of_term_(space_.terms(), -1),
      weights_(std::size_t{1} << kernels::kMostLeafColumns) {
  const EvidenceFormula& evidence = *target.evidence;
  const bool mixture = kind_ == kernels::LeafKind::kMixture;
  if (!mixture) shrinkage_ = 1 - evidence.within_model(0, 1).loss;
  const double unit =
      (evidence.inflation() < kInfinity ? evidence.inflation() : 1) / square(shrinkage_);
  for (int k = 0; k <= space_.most_columns(); ++k) {
    scale_at_0_.push_back(mixture ? 0 : unit * evidence.within_model(k, 0).coef_scale);
    scale_slope_.push_back(mixture ? unit / evidence.sample().freedom()
                                   : (unit * evidence.within_model(k, 1).coef_scale) -
                                         scale_at_0_.back());
  }
  term_of_ = target.regressors.owners(index_range(0, space_.terms()));
  for (int size = 0; size <= space_.terms(); ++size)
    log2_size_.push_back(space_.log_size(size) / kLog2);
}

double* SubtreeSums::take(std::ptrdiff_t count) { return std::exchange(top_, top_ + count); }

void SubtreeSums::add(const Branch& branch, BranchFactor& factor, bool guarded,
                      EnumerationUnit& unit, Monitor& monitor) {
  auto& [rest, pass, budget, tally] = unit;
  pass_ = &pass;
  budget_ = budget;
  tally_ = &tally;
  rest_ = &rest;
  guarded_ = guarded;
  least_guarded_rss_ = kLeastGuardedRss * factor.rss_in();
  in_ = branch.in;
  slots_ = joined({-1}, target_.regressors.columns_of(branch.open));
  const int open = factor.open_columns();
  const bool skips = !guarded && pass.threshold > 0 && open <= kMostColumnsToSkip;
  const std::ptrdiff_t size = packed::at(open + 1);
  const int room = std::min(open, space_.most_columns() - factor.in_columns());
  stack_.clear();
  stack_.resize((size + open + 2) * ((2 * room) + (skips ? open : 0) + 4));
  top_ = stack_.data();
  if (skips) parts_.resize(packed::at(open + 2));

  const Node root{open,
                  factor.in_columns(),
                  (space_.log_odds(in_) - pass.reference -
                   (0.5 * factor.factor().log_determinant(factor.in_columns()))) /
                      kLog2,
                  take(size),
                  skips ? take(size) : nullptr,
                  take(size),
                  take(open + 1),
                  nullptr,
                  1};
  std::fill(root.second_moments, top_, 0.0);
  factor.fill(matrices_, monitor);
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
  if (totals.weight == 0) return;
  for (const int term : in_) tally.inclusion[term] += totals.weight;
  add_moments(root, totals, factor);
}

// The coefficients of the columns that are in are linear in the open ones. Moments are taken about
// their values with no open column, so that nothing cancels in a near-perfect fit.
void SubtreeSums::add_moments(const Node& root, const Totals& totals, BranchFactor& factor) {
  const int in = root.in_columns;
  const int open = root.open;
  const bool mixture = kind_ == kernels::LeafKind::kMixture;
  Triangle& r = factor.factor().triangle();
  const auto inverse = r.inverse(in).matrix().topLeftCorner(in, in).transpose();
  Eigen::VectorXd centre = Eigen::VectorXd::Zero(in + open);
  centre.head(in) = inverse * r.matrix().col(in + open).head(in);
  Eigen::MatrixXd map(in + open, open);
  map << inverse * r.matrix().block(0, in, in, open), -Eigen::MatrixXd::Identity(open, open);
  Eigen::MatrixXd second(open, open);
  Eigen::VectorXd first(open);
  Eigen::VectorXd lost(open);
  for (int i = 0; i < open; ++i) {
    const double* row = root.second_moments + packed::at(i + 1);
    for (int j = 0; j <= i; ++j) second(i, j) = second(j, i) = row[j + 1];
    first[i] = mixture ? root.first_moments[i + 1] : row[0];
    lost[i] = first[i] - row[0];
  }
  const Eigen::VectorXd offset = ((map * first) - (totals.loss * centre)) / totals.weight;
  const Eigen::MatrixXd across = centre * (map * lost).transpose();
  Eigen::MatrixXd scatter = (map * second * map.transpose()) +
                            (totals.loss_squared * centre * centre.transpose()) - across -
                            across.transpose() - (totals.weight * offset * offset.transpose());
  scatter.topLeftCorner(in, in) += totals.coef_scale * inverse * inverse.transpose();
  const Indices& columns = factor.factor().columns();
  tally_->add_moments(totals.weight, {columns.begin(), columns.end() - 1},
                      shrinkage_ * (centre + offset), square(shrinkage_) * scatter, pass_->centre);
  tally_->noise += mixture ? scale_slope_[0] * totals.noise_scale : shrinkage_ * totals.coef_scale;
}

// Whether the column is a whole term that no open term needs.
bool SubtreeSums::is_plain(const Node& node, int slot) const {
  const int term = term_of_[slots_[slot]];
  const Indices& needing = space_.graph().descendants[term];
  return space_.width(term) == 1 &&
         std::none_of(slots_.begin() + 1, slots_.begin() + node.open + 1,
                      [&](int other) { return contains(needing, term_of_[other]); });
}

// Returns -1 for a leaf. Terms that the leaf kernel cannot take go first once the node is small.
int SubtreeSums::choose_term(const Node& node) const {
  if (guarded_) return node.open == 0 ? -1 : term_of_[slots_[node.open]];
  const bool small =
      node.open <= (node.parts == nullptr ? kernels::kMostLeafColumns : kLeafColumnsWhenSkipping);
  if (node.parts != nullptr && !small) return node.parts->term;
  for (int slot = node.open; slot > 0 && space_.has_structure(); --slot) {
    if (!is_plain(node, slot)) return term_of_[slots_[slot]];
  }
  return small && 4 * (space_.most_columns() - node.in_columns) >= node.open
             ? -1
             : term_of_[slots_[node.open]];
}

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
  MassBound::Part* parts = parts_.data() + packed::at(node.open);
  bound_.compute({node.in_columns, length(in_), node.log2_base, node.gram[0], -node.inverse[0]},
                 open_terms_, parts);
  node.parts = parts;
  tally_->work += 20 * node.open;
}

bool SubtreeSums::skip(double bound) {
  if (!(bound < pass_->threshold)) return false;
  tally_->skipped += bound;
  return true;
}

SubtreeSums::Totals SubtreeSums::visit(Node node) {
  ++tally_->nodes;
  const bool spoilt =
      guarded_ && !(node.pivots >= kLeastGuardedPivots && node.gram[0] >= least_guarded_rss_);
  // A subtree with little room is not worth a fresh factor.
  const bool large =
      node.open > kernels::kMostLeafColumns && space_.most_columns() - node.in_columns > 1;
  if (spoilt || (tally_->work > budget_ && large)) {
    Indices open;
    for (int slot = 1; slot <= node.open; ++slot) open.push_back(term_of_[slots_[slot]]);
    rest_->push_back({in_, sorted(open), space_.most_columns()});
    return {};
  }
  tally_->work += 50;
  // With little room left, the inverse would cost more than the models.
  if (space_.most_columns() - node.in_columns < 3 || node.open == 0) node.inverse = nullptr;
  if (node.inverse == nullptr) {
    node.parts = nullptr;
  } else if (node.parts == nullptr) {
    bound(node);
    if (skip(node.parts->all)) return {};
  }
  const int term = choose_term(node);
  if (term < 0) return sum_leaf(node);
  // Splitting on the dearest term, the halves are the first part and the rest.
  const MassBound::Part* parts = std::exchange(node.parts, nullptr);
  const bool known = parts != nullptr && parts->term == term && !space_.graph().has_heredity;
  Totals totals{};
  // The likelier half first, so that the shortlists fill with models that stay.
  if (known) node.parts = parts + 1;
  if (!known || !skip(node.parts->all)) totals = decide(node, term, true);
  node.parts = nullptr;
  if (!known || !skip(parts->without)) totals += decide(node, term, false);
  return totals;
}

void SubtreeSums::exchange(const Node& node, int slot) {
  if (slot == node.open) return;
  for (double* matrix : {node.gram, node.inverse, node.second_moments}) {
    if (matrix != nullptr) packed::swap_with_last(matrix, slot, node.open);
  }
  std::swap(node.first_moments[slot], node.first_moments[node.open]);
  std::swap(slots_[slot], slots_[node.open]);
}

// Takes in, or leaves out, the next column that goes with the term. After the last comes the child.
SubtreeSums::Totals SubtreeSums::decide(const Node& node, int term, bool in) {
  const Indices& related = (in ? space_.graph().ancestors : space_.graph().descendants)[term];
  int slot = node.open;
  while (slot > 0 && term_of_[slots_[slot]] != term && !contains(related, term_of_[slots_[slot]]))
    --slot;
  if (slot == 0) return visit(node);
  if (in && node.in_columns == space_.most_columns()) return {};
  double* const top = top_;
  exchange(node, slot);
  const Totals totals = in ? take_in_last(node, term) : leave_out_last(node, term);
  exchange(node, slot);
  top_ = top;
  return totals;
}

SubtreeSums::Totals SubtreeSums::leave_out_last(const Node& node, int term) {
  Node child = node;
  --child.open;
  if (node.inverse != nullptr) {
    tally_->work += static_cast<double>(packed::at(node.open)) / 2;
    packed::pivot(node.inverse, node.open, child.open, child.inverse = take(packed::at(node.open)));
  }
  return space_.has_structure() ? decide(child, term, false) : visit(child);
}

SubtreeSums::Totals SubtreeSums::take_in_last(const Node& node, int term) {
  const int last = node.open;
  const int column = slots_[last];
  const double* row = node.gram + packed::at(last);
  const double reciprocal = 1 / row[last];
  // A full model has no use for the other columns, unless its term has more to come.
  const int kept = node.in_columns + 1 == space_.most_columns() && space_.width(term) == 1 &&
                           space_.graph().ancestors[term].empty()
                       ? 0
                       : last - 1;
  const std::ptrdiff_t size = packed::at(kept + 1);
  Node child{kept,           node.in_columns + 1, node.log2_base,
             take(size),     node.inverse,        take(size),
             take(kept + 1), node.parts,          node.pivots * std::max(row[last], 0.0)};
  std::fill(child.second_moments, top_, 0.0);
  packed::pivot(node.gram, last, kept, child.gram);
  tally_->work += static_cast<double>(size) / 2;
  if (kind_ == kernels::LeafKind::kRidge) {
    child.log2_base += 0.5 * std::log2(square(target_.ridge.diagonal(column)) * reciprocal);
  }
  const int owner = term_of_[column];
  const bool opens_term = column == target_.regressors.first[owner];
  if (opens_term) {
    in_.push_back(owner);
    child.log2_base += space_.log_odds(owner) * (1 / kLog2);
  }
  const Totals totals = space_.has_structure() ? decide(child, term, true) : visit(child);
  if (opens_term) {
    in_.pop_back();
    tally_->inclusion[owner] += totals.weight;
  }
  if (totals.weight == 0) return totals;

  // This column's coefficient is linear in the child's, as in the leaf kernel.
  double* across = take(kept + 1);
  const double* below = child.second_moments;
  double* above = node.second_moments;
  for (int i = 0; i <= kept; ++i) {
    double sum = below[i] * row[i];
    for (int j = 0; j < i; ++j) {
      sum += below[j] * row[j];
      across[j] += below[j] * row[i];
    }
    across[i] = sum;
    for (int j = 0; j <= i; ++j) *above++ += *below++;
  }
  double* own = node.second_moments + packed::at(last);
  own[last] += totals.coef_scale * reciprocal;
  for (int i = 0; i <= kept; ++i) {
    own[i] -= across[i] * reciprocal;
    own[last] += across[i] * row[i] * square(reciprocal);
    node.first_moments[i] += child.first_moments[i];
    node.first_moments[last] -= child.first_moments[i] * row[i] * reciprocal;
  }
  return totals;
}

SubtreeSums::Totals SubtreeSums::sum_leaf(const Node& node) {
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
  kernels::Leaf leaf{table_.curves(),
                     kind_,
                     node.open,
                     node.gram,
                     node.log2_base,
                     log_odds.data(),
                     ridge.data(),
                     origins.data(),
                     log_size.data(),
                     scale_at_0.data(),
                     scale_slope.data(),
                     node.second_moments,
                     node.first_moments,
                     {},
                     inclusion.data(),
                     size.data(),
                     weights_.data(),
                     0,
                     0,
                     0};
  kernels::table().enumerate_leaf(leaf);
  for (int i = 0; i <= node.open; ++i) {
    tally_->size[length(in_) + i] += size[i];
    if (i > 0) tally_->inclusion[term_of_[slots_[i]]] += inclusion[i];
  }
  tally_->models += 1 << node.open;
  tally_->work += 100 + (1 << node.open);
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
  const int run = std::min(leaf.weight_count, 64);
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
  if (all_listed_) return;
  // Each leaf has its own stream, so that the draws do not depend on who sums it, or when.
  Random random(pass_->seed, TermsHash()(in_));
  Shortlist& draws = tally_->draws;
  const double latest = 1.2 * draws.capacity / std::max(pass_->least_total, tally_->weight);
  for (double time = 0;
       (time += random.exponential() / leaf.totals.weight) <= std::min(latest, draws.bar);) {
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
