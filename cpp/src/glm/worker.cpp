#include "glm/worker.hpp"

#include <utility>

#include "glm/knots.hpp"

namespace bayesleaps {
namespace {

// A branch is finished model by model once it has at most so many for each open term: before its
// own expansion, before a quadratic floor, and after both.
constexpr double kFewAtFirst = 2;
constexpr double kFewForFloor = 4;
constexpr double kFew = 25;
// Past this, one expansion costs as much as fitting thousands of small models.
constexpr int kMostBoundedColumns = 500;
// Settling wild terms first doubles the tree for each, which beyond this costs more than it saves.
constexpr int kMostWildTerms = 12;
// The first dive ends after so many terms in a row that lower the score.
constexpr int kDivePatience = 3;
// A looser floor saves expansions and nominates more models. Its limit, in loss, starts at the
// first number and moves by the second for each factor of e between those two kinds of work.
constexpr double kUsualLooseness = 2.7;
constexpr double kLoosenessForImbalance = 0.7;
constexpr double kMostLooseness = 5;
constexpr double kTighterAfterFailure = 0.6;
// In squares of an expansion's columns: a look at a nominated model, and the work that counts as
// none.
constexpr double kWorkOfNomination = 170;
constexpr double kNegligibleWork = 1e4;
// A model whose floor is further below its limit is seldom ruled out by a rough fit.
constexpr double kNearLimit = 1;
// A node of the kernel takes about a hundredth of one that passes over the rows.
constexpr std::int64_t kKernelNodesInNode = 100;

}  // namespace

bool can_be_bounded(const GlmDesign& design, int columns) {
  return columns <= kMostBoundedColumns &&
         columns <= std::min(design.rows(), design.cases->rows() * design.predictors.count) &&
         columns < design.response->sample_size * design.predictors.blocks;
}

GlmWorker::GlmWorker(const GlmTarget& target, KeptModels& kept, BranchQueue& queue,
                     Monitor& monitor, std::function<bool()> keep_going)
    : KernelWorker(target.space, kept, queue, monitor, std::move(keep_going),
                   /*pays_for_pivots=*/false),
      target_(target),
      scorer_(target, monitor),
      ceiling_(target.evidence->make_ceiling(
          target.space.most_columns() * target.design.predictors.blocks, monitor)),
      bounds_(target.data.null(), monitor),
      helper_(target.data.null(), monitor),
      floor_(target.design, monitor) {}

std::int64_t GlmWorker::work() const {
  return nodes_ + fits_ + (kernel_nodes_ / kKernelNodesInNode);
}

void GlmWorker::search(Branch branch) {
  waiting_.clear();
  waiting_.push_back({std::move(branch), space_.terms(), 0, target_.data.tree_start()});
  for (share(); !waiting_.empty(); share()) {
    Node node = std::move(waiting_.back());
    waiting_.pop_back();
    visit(std::move(node));
  }
}

void GlmWorker::share() {
  if (!keep_going_()) throw Cancelled();
  // The shallowest node goes to an idle thread, and all go back at the end of a slice.
  const bool shares = waiting_.size() > 1 && queue_.hungry();
  for (auto count = queue_.draining() ? waiting_.size() : std::size_t{shares}; count > 0; --count) {
    queue_.push(std::move(waiting_.front().branch));
    waiting_.pop_front();
  }
}

double GlmWorker::limit(int terms, int columns, double odds) {
  return most_loss(columns, needed()[terms] - odds);
}

double GlmWorker::most_rss(int columns, double needed) {
  return floor_.rss_of(most_loss(columns, needed));
}

double GlmWorker::most_loss(int columns, double needed) {
  const double most = ceiling_->most_misfit(columns * target_.design.predictors.blocks, needed);
  const Response& response = *target_.design.response;
  if (shape_ == 0 || !response.scales_with_shape) return most + slack_;
  if (converted_.first != most) converted_ = {most, most_loss_at(shape_, response, most)};
  return converted_.second;
}

void GlmWorker::visit(Node node) {
  const Vector& setting = node.branch.setting;
  is_settled_ = !setting.empty() || !target_.design.family->traits.has_shape;
  converted_.first = kNotANumber;
  shape_ = setting.empty() ? 0 : setting[0];
  slack_ = setting.empty() ? 0 : setting[1];
  for (LossBounds* each : {&bounds_, &helper_}) each->hold_shape(shape_);
  set_limits(node);
  if (!live_.empty() && (is_small(node, kFewAtFirst) || (expand(node) && narrow(node))))
    finish(node);
}

// Each pass takes the dearest term in, which leaves the expansion as it is, and leaves the other
// half for later. Returns whether a small branch is left.
bool GlmWorker::narrow(Node& node) {
  while (true) {
    ++nodes_;
    set_limits(node);
    if (expanded_) apply_drop_costs();
    if (live_.empty()) return false;
    // No model that adds a wild term can be bounded, so a few such terms are settled first.
    const auto is_wild = [](const Drop& drop) { return drop.wild; };
    const auto wild = std::count_if(drops_.begin(), drops_.end(), is_wild);
    const bool settles = wild > 0 && wild <= kMostWildTerms && live_.size() > 1;
    if (!settles && is_small(node, kFewForFloor)) return true;
    Drop& next = settles ? *std::find_if(drops_.begin(), drops_.end(), is_wild) : drops_[0];
    node.most_terms = length(node.branch.in) + length(live_) - 1;
    const int term = next.term;
    const double floor = expanded_ ? std::max(node.floor, proven(next).floor) : node.floor;
    // A term that no model can do without is taken in first, which tightens the floor for nothing.
    if (expanded_ && wild == 0 && floor <= highest_limit() && search_floor(node)) return false;
    if (!settles && is_small(node, kFew)) return true;
    Node rest{space_.without(node.branch, term), node.most_terms, floor, {}, node.most_looseness};
    rest.start = expanded_ ? proven(next).start : node.start;
    waiting_.push_back(std::move(rest));
    std::optional<Branch> half = space_.with(node.branch, term);
    if (!half) return false;
    const bool has_lost_rivals = space_.graph().clashes(term, node.branch.open);
    node.branch = std::move(*half);
    if (!expanded_ || has_lost_rivals) {
      // With the term in, another is to blame for a singular Hessian. Without its rivals, the
      // floor is higher.
      if (!scorer_.is_dependent(sorted(node.branch.in))) waiting_.push_back(std::move(node));
      return false;
    }
    erase_where(drops_, [&](const Drop& drop) { return contains(node.branch.in, drop.term); });
  }
}

// Returns false if the branch has no model of use. Without an expansion, drops_ names one term.
bool GlmWorker::expand(Node& node) {
  const Branch& branch = node.branch;
  expanded_terms_ = joined(branch.in, branch.open);
  const Indices columns = target_.design.columns_of(expanded_terms_);
  const bool tried = can_be_bounded(target_.design, length(columns)) &&
                     (is_settled_ || highest_limit() < kInfinity || !kept_.has_model_to_beat());
  expanded_ =
      tried && bounds_.approach(columns, node.start, is_settled_ ? highest_limit() : kInfinity);
  work_of_expansions_ += square(length(columns));
  drops_.clear();
  if (!expanded_) {
    const Indices& first = target_.design.first;
    const int column = tried ? bounds_.weak_column() : -1;
    const int term =
        static_cast<int>(std::upper_bound(first.begin(), first.end(), column) - first.begin()) - 1;
    drops_.push_back({contains(branch.open, term) ? term : branch.open[0], 0, false, {}});
    return true;
  }
  if (is_settled_) node.floor = std::max(node.floor, bounds_.floor());
  set_limits(node);
  if (live_.empty()) return false;
  bounds_.invert();
  for (const int term : branch.open) {
    const double cost = bounds_.cost(columns_lost_with(term));
    const auto is_wild = [&](int column) { return bounds_.is_wild(column); };
    const bool wild =
        std::any_of(lost_.begin(), lost_.begin() + target_.design.width(term), is_wild);
    drops_.push_back({term, std::isfinite(cost) ? cost : 0, wild, {}});
  }
  std::sort(drops_.begin(), drops_.end(), [](const Drop& a, const Drop& b) {
    return std::pair(b.cost, a.term) < std::pair(a.cost, b.term);
  });
  if (!kept_.has_model_to_beat()) dive(branch);
  if (is_settled_) return true;
  expanded_ = false;
  drops_.resize(1);
  drops_[0].wild = false;
  return !settle(node, columns);
}

// Returns whether the node's knots take its place. They can once every size has a limit.
bool GlmWorker::settle(const Node& node, const Indices& columns) {
  set_limits(node);
  if (live_.empty()) return true;
  if (highest_limit() == kInfinity) return false;
  const double most = std::min(highest_limit(), target_.data.null().loss + kLossSlack);
  for (Knot& knot : find_knots(bounds_, *target_.design.response, columns, most)) {
    waiting_.push_back({node.branch, node.most_terms, knot.floor, std::move(knot.start)});
    waiting_.back().branch.setting = {knot.shape, knot.slack};
  }
  return true;
}

// Nothing can be pruned until there is a good model to beat.
void GlmWorker::dive(Branch branch) {
  double best = offer(branch.in);
  for (int i = 0, falls = 0; i < length(drops_) && falls < kDivePatience; ++i) {
    if (!contains(branch.open, drops_[i].term)) continue;
    std::optional<Branch> half = space_.with(branch, drops_[i].term);
    if (!half) continue;
    branch = std::move(*half);
    const double score = offer(branch.in);
    falls = score >= best ? 0 : falls + 1;
    best = std::max(best, score);
  }
}

// The limit for t more terms takes their best possible odds, and their fewest possible columns.
void GlmWorker::set_limits(const Node& node) {
  const Branch& branch = node.branch;
  Vector open_odds;
  Indices widths;
  open_odds.reserve(branch.open.size());
  widths.reserve(branch.open.size());
  for (const int term : branch.open) {
    open_odds.push_back(space_.log_odds(term));
    widths.push_back(space_.width(term));
  }
  if (space_.has_odds() || space_.has_groups()) {
    std::sort(open_odds.begin(), open_odds.end(), std::greater<>());
    std::sort(widths.begin(), widths.end());
  }
  double odds = space_.log_odds(branch.in);
  int columns = space_.count_columns(branch.in);
  limits_.clear();
  live_.clear();
  for (int t = 0, size = length(branch.in);
       size <= node.most_terms && columns <= branch.most_columns; ++t, ++size) {
    limits_.push_back(limit(size, columns, odds));
    live_.push_back(node.floor <= limits_[t]);
    if (t == length(open_odds)) break;
    odds += open_odds[t];
    columns += widths[t];
  }
  drop_dead_sizes();
}

void GlmWorker::drop_dead_sizes() {
  while (!live_.empty() && !live_.back()) live_.pop_back();
}

// The estimates choose which floors are worth proving.
void GlmWorker::apply_drop_costs() {
  for (int t = 0; t < std::min(length(live_), length(drops_)); ++t) {
    if (!live_[t] || bounds_.floor() + drops_[t].cost <= limits_[t]) continue;
    int dearer = t;
    while (dearer >= 0 && proven(drops_[dearer]).floor > limits_[t]) --dearer;
    live_[t] = dearer >= 0;
  }
  drop_dead_sizes();
}

const LossBounds::Lacking& GlmWorker::proven(Drop& drop) {
  if (drop.proven.start.empty()) drop.proven = bounds_.without(columns_lost_with(drop.term));
  return drop.proven;
}

const Indices& GlmWorker::columns_lost_with(int term) {
  const Indices& first = target_.design.first;
  lost_.resize(target_.design.width(term));
  std::iota(lost_.begin(), lost_.end(), first[term]);
  for (const int child : space_.graph().descendants[term]) {
    if (contains(expanded_terms_, child))
      lost_ = joined(std::move(lost_), target_.design.term_columns(child));
  }
  return lost_;
}

// The walk passes through the smaller sizes too.
bool GlmWorker::is_small(const Node& node, double few) const {
  const int open = length(node.branch.open);
  double total = 0;
  double of_size = 1;
  for (int t = 0; t < length(live_); ++t) {
    total += of_size;
    of_size *= static_cast<double>(open - t) / (t + 1);
  }
  return total <= 1 + (few * open);
}

// Returns false, with the node still to be searched, if the floor would be too loose.
bool GlmWorker::search_floor(Node& node) {
  if (highest_limit() == kInfinity) return false;
  const Indices in = target_.design.columns_of(node.branch.in);
  const double looseness = bounds_.looseness_of_floor(in);
  const double imbalance =
      std::log((kNegligibleWork + work_of_expansions_) / (kNegligibleWork + work_of_nominations_));
  if (!(looseness < std::min({kUsualLooseness + (kLoosenessForImbalance * imbalance),
                              kMostLooseness, node.most_looseness})))
    return false;
  const Indices columns = target_.design.columns_of(joined(node.branch.in, node.branch.open));
  if (!floor_.build(columns, length(in), bounds_.coefficients(), shape_)) {
    node.most_looseness = kTighterAfterFailure * looseness;
    return false;
  }
  if (!space_.has_groups()) node.branch.most_columns = length(node.branch.in) + length(live_) - 1;
  begin(node.branch);
  kernels::Tree tree = floor_.tree();
  tree.most = most_;
  if (tree.rss_in <= most_rss(in_columns_, needed()[node.branch.in.size()] - in_bonus_))
    nominate(node.branch.in);
  root_limits();
  run_kernel(tree);
  return true;
}

void GlmWorker::nominate(Indices terms) {
  std::sort(terms.begin() + length(branch_.in), terms.end());
  if (space_.graph().has_rules() && !space_.allows(sorted(terms))) return;
  ++models_scored_;
  work_of_nominations_ += kWorkOfNomination;
  const double most = limit(length(terms), space_.count_columns(terms), space_.log_odds(terms));
  const Indices columns = target_.design.columns_of(terms);
  const auto [floor, start] = floor_.raise_for(columns);
  if (floor > most) return;
  if (floor > most - kNearLimit && helper_.approach(columns, start, most) && helper_.floor() > most)
    return;
  offer(std::move(terms));
}

void GlmWorker::finish(const Node& node) {
  const Branch& branch = node.branch;
  const GlmDesign& design = target_.design;
  ++nodes_;
  // With no model to beat there is nothing to prove.
  expanded_ = is_settled_ &&
              (shape_ > 0 || limits_[length(live_) - 1] < target_.data.null().loss) &&
              bounds_.approach(design.columns_of(branch.in), node.start);
  if (expanded_ && live_.size() > 1) {
    const Indices columns = design.columns_of(branch.open);
    bounds_.widen({columns.begin() + length(design.fixed), columns.end()});
  }
  path_ = branch.in;
  try_subsets(node, 0, space_.count_columns(path_), space_.log_odds(path_));
}

void GlmWorker::try_subsets(const Node& node, int next, int columns, double odds) {
  const Branch& branch = node.branch;
  const int taken = length(path_) - length(branch.in);
  if (live_[taken] && (!space_.graph().has_heredity || space_.allows(sorted(path_)))) {
    ++models_scored_;
    const double most = limit(length(path_), columns, odds);
    if (node.floor <= most && !(expanded_ && bounds_.exceeds(most, helper_))) offer(path_);
  }
  if (taken + 1 == length(live_)) return;
  const int size = bounds_.size();
  const Indices& first = target_.design.first;
  for (int i = next; i < length(branch.open); ++i) {
    const int term = branch.open[i];
    if (columns + space_.width(term) > branch.most_columns || space_.graph().clashes(term, path_))
      continue;
    for (int column = first[term]; expanded_ && column < first[term + 1]; ++column)
      bounds_.add(column);
    path_.push_back(term);
    try_subsets(node, i + 1, columns + space_.width(term), odds + space_.log_odds(term));
    path_.pop_back();
    bounds_.truncate(size);
  }
}

double GlmWorker::offer(Indices terms) {
  share();
  ++fits_;
  terms = sorted(std::move(terms));
  // Several knots may find one model.
  std::optional<ScoredModel> model =
      slack_ > 0 ? scorer_.score_once(std::move(terms)) : scorer_.score(std::move(terms));
  if (!model) return -kInfinity;
  const double score = model->score();
  kept_.offer(std::move(*model));
  return score;
}

}  // namespace bayesleaps
