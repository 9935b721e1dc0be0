#pragma once

#include <vector>

#include "kernels/weights.hpp"
#include "linear/branch_factor.hpp"
#include "linear/enumeration/mass_bound.hpp"
#include "linear/enumeration/product_bound.hpp"
#include "linear/enumeration/tally.hpp"
#include "linear/evidence/evidence_table.hpp"
#include "support/monitor.hpp"
#include "support/random.hpp"

namespace bayesleaps {

// What one pass of an enumeration fixes before it starts.
struct Pass {
  // Weights are relative to this log score: the best model's.
  double reference = 0;
  // A subtree whose weight is provably less is skipped.
  double threshold = 0;
  // The total weight is at least this.
  double least_total = 1;
  std::uint64_t seed = 0;
  // The best model's least-squares coefficients.
  Eigen::VectorXd centre;
};

// As much of a branch as a budget of work allows. What comes of it depends on nothing else.
struct EnumerationUnit {
  // The branch, and afterwards what is left of it.
  std::vector<Branch> branches;
  Pass pass;
  double budget = 0;
  Tally tally;
};

template <class A>
void fields(A& archive, EnumerationUnit& unit) {
  archive(unit.branches, unit.budget, unit.tally);
  archive(unit.pass.reference, unit.pass.threshold, unit.pass.least_total, unit.pass.seed,
          unit.pass.centre);
}

// Sums over the models of a branch, from its Gram matrices. One thread reuses one. Its walk is in
// subtree_sums.cpp, what it skips in subtree_skips.cpp, its leaves in subtree_leaves.cpp, and the
// way from the root's sums to the coefficients' moments in subtree_moments.cpp.
class SubtreeSums {
 public:
  SubtreeSums(const LinearTarget& target, Monitor& monitor);

  // Adds to the unit's tally until its work passes `budget`, and leaves it the subtrees not
  // reached. `guarded` is for a branch whose columns together may be dependent: it goes model by
  // model, and leaves the unit any subtree behind a small pivot too.
  void add(const Branch& branch, BranchFactor& factor, bool guarded, double budget,
           EnumerationUnit& unit);

 private:
  // Packed matrices over y and the first `open` of slots_. A child shares what it does not change.
  struct Node {
    int open;
    int in_columns;
    // Larger models are not allowed, or have been skipped.
    int most_columns;
    double log2_base;
    double* gram;
    // With the coefficients in column 0, and minus the RSS of all the columns in its corner.
    double* inverse;
    double* second_moments;
    double* first_moments;
    // Bounds from an ancestor that still hold, or null.
    const MassBound::Part* parts;
    // The product of the pivots since the fresh factor.
    double pivots;
    // With room for one more column, only the diagonals and column 0 of the matrices are kept.
    bool thin;
    // Whether ProductBound has taken over from MassBound, and how many more columns may leave
    // before its scores are found again.
    bool by_products;
    int until_scores;

    [[nodiscard]] int room() const { return most_columns - in_columns; }
  };
  using Totals = kernels::LeafTotals;
  static constexpr int kMostRoomForPairs = 2;

  Totals visit(Node node);
  bool hand_back(const Node& node);
  int move_to_end(const Node& node, int term, const Indices& related);
  void exchange(const Node& node, int slot, int later);
  void undo_exchanges(std::size_t kept);
  void leave_out(Node& node, int term);
  void leave_out_rivals(Node& node);
  Totals take_in(const Node& node, int term);
  Totals take_in_column(const Node& node);
  Totals take_in_columns(const Node& node, int count);
  void note_entry(Node& child, int column, double pivot);
  void note_exits(std::size_t terms, double weight);
  void poll();
  [[nodiscard]] int choose_term(const Node& node) const;
  [[nodiscard]] bool is_plain(const Node& node, int slot) const;
  void bound(Node& node);
  bool skip(double bound);
  [[nodiscard]] ProductBound::Subtree subtree_of(const Node& node) const;
  void compare_bounds(Node& node);
  void skip_sizes(Node& node);
  [[nodiscard]] bool is_for_pairs(const Node& node) const;
  kernels::Leaf leaf_of(const Node& node, int most_added);
  Totals count_leaf(const kernels::Leaf& leaf, int most_added, std::int64_t models);
  Totals sum_pairs(const Node& node);
  Totals sum_leaf(const Node& node);
  // `add_terms(index, terms)` appends the open terms of the model with that weight. Leaves with the
  // same terms in differ in their `stream`.
  template <class AddTerms>
  void shortlist_models(const kernels::Leaf& leaf, std::uint64_t stream, AddTerms add_terms);
  void tabulate_scales();
  void add_moments(const Node& root, const Totals& totals, BranchFactor& factor);
  double* take(std::ptrdiff_t count);

  const LinearTarget& target_;
  const ModelSpace& space_;
  Monitor& monitor_;
  EvidenceTable table_;
  MassBound bound_;
  ProductBound products_;
  kernels::LeafKind kind_;
  double models_;
  // The share of each coefficient that every model keeps, if all keep the same.
  double shrinkage_ = 1;
  // By the number of columns, and by the number of terms.
  std::vector<double> scale_at_0_;
  std::vector<double> scale_slope_;
  std::vector<double> log2_size_;

  const Pass* pass_ = nullptr;
  bool guarded_ = false;
  bool may_compare_bounds_ = false;
  double least_rss_ = 0;
  double least_guarded_rss_ = 0;
  double budget_ = 0;
  double next_poll_ = 0;
  Tally* tally_ = nullptr;
  std::vector<Branch>* rest_ = nullptr;
  Indices in_;
  // The open columns, from 1, as regressors.
  Indices slots_;
  // The exchanges of slots that are yet to be undone.
  struct Exchange {
    Node node;
    int slot;
    int later;
  };
  std::vector<Exchange> exchanges_;
  Indices term_of_;
  std::vector<MassBound::OpenTerm> open_terms_;
  Indices place_of_term_;
  BranchFactor::Matrices matrices_;
  Buffer stack_;
  double* top_ = nullptr;
  Buffer weights_;
  Buffer pair_lines_;
  // What a leaf reads and writes, by slot or by the number of columns added.
  struct {
    Vector log_odds, ridge, inclusion, log_size, scale_at_0, scale_slope, size;
    std::vector<std::int64_t> origins;
  } rows_;
  std::vector<double> running_;
  std::vector<MassBound::Part> parts_;
};

}  // namespace bayesleaps
