#pragma once

#include <deque>
#include <functional>

#include "glm/bounds.hpp"
#include "glm/quadratic_floor.hpp"
#include "glm/target.hpp"
#include "search/kernel_worker.hpp"

namespace bayesleaps {

// Whether a model of all these columns leaves enough residual for its loss to bound anything.
bool can_be_bounded(const GlmDesign& design, int columns);

// Branch and bound over a GLM's models. The fit of all of a branch's terms bounds its models, and
// a model that takes only t open terms lacks one of the t + 1 dearest. Once a quadratic floor would
// be tight, the tree kernel searches that. Or once few models are left, each is bounded from the
// fit of the terms that are in. Only the survivors are fitted.
//
// In a family with a shape, a branch is bounded once it is "settled" at a knot of knots.hpp. Its
// setting is then the shape and the slack.
class GlmWorker final : public KernelWorker {
 public:
  GlmWorker(const GlmTarget& target, KeptModels& kept, BranchQueue& queue, Monitor& monitor,
            std::function<bool()> keep_going);

  void search(Branch branch) override;
  [[nodiscard]] std::int64_t nodes() const override { return nodes_ + kernel_nodes_; }
  [[nodiscard]] std::int64_t work() const override;
  [[nodiscard]] std::int64_t models_scored() const override { return models_scored_; }

 private:
  struct Node {
    Branch branch;
    int most_terms;  // No larger model is of use.
    double floor;    // Under the loss of each model.
    Vector start;
    // A floor that failed is tried again only if it promises to be tighter than this.
    double most_looseness = kInfinity;
  };
  struct Drop {
    int term;
    double cost;
    bool wild;
    LossBounds::Lacking proven;  // With no start until it is needed.
  };

  double most_rss(int columns, double needed) override;
  void nominate(Indices terms) override;

  void share();
  double most_loss(int columns, double needed);
  // The most loss with which such a model is of use.
  double limit(int terms, int columns, double odds);
  void visit(Node node);
  bool expand(Node& node);
  bool settle(const Node& node, const Indices& columns);
  [[nodiscard]] double highest_limit() const {
    return *std::max_element(limits_.begin(), limits_.end());
  }
  bool narrow(Node& node);
  void dive(Branch branch);
  void set_limits(const Node& node);
  void apply_drop_costs();
  void drop_dead_sizes();
  const LossBounds::Lacking& proven(Drop& drop);
  [[nodiscard]] const Indices& columns_lost_with(int term);
  [[nodiscard]] bool is_small(const Node& node, double few) const;
  bool search_floor(Node& node);
  void finish(const Node& node);
  void try_subsets(const Node& node, int next, int columns, double odds);
  double offer(Indices terms);

  const GlmTarget& target_;
  GlmScorer scorer_;
  std::unique_ptr<Ceiling> ceiling_;
  LossBounds bounds_;
  LossBounds helper_;
  QuadraticFloor floor_;
  bool expanded_ = false;  // Whether bounds_ can be asked.
  bool is_settled_ = true;
  double shape_ = 0;
  double slack_ = 0;
  // The last that most_loss_at was given at that shape, and its answer.
  std::pair<double, double> converted_;

  std::deque<Node> waiting_;
  // For each number of open terms taken, whether a model may be of use, and the most loss if so.
  // Both end at the last that is.
  std::vector<bool> live_;
  Vector limits_;
  std::vector<Drop> drops_;  // Dearest first.
  Indices expanded_terms_;
  Indices lost_;
  Indices path_;
  double work_of_expansions_ = 0;
  double work_of_nominations_ = 0;
  std::int64_t nodes_ = 0;
  std::int64_t fits_ = 0;
  std::int64_t models_scored_ = 0;
};

}  // namespace bayesleaps
