#include "linear/window/window_worker.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// Gram matrices serve while their rounding widens the window by at most this, in log score.
constexpr double kWidestSlack = 0.1;

// Threads would spend their time waiting if each model took the lock.
constexpr std::size_t kModelsAtOnce = 64;

// The search with no inverse holds one Gram matrix, which at this width takes some 300 MB.
constexpr int kMostForwardColumns = 6000;
// Without that matrix the columns are read in batches: wide for the products, and small in memory.
constexpr int kColumnsAtOnce = 256;

// In kernel nodes, roughly: a branch's fresh factor and inverse, and a model's final score. They
// count so that a search which does little else still uses up its budget.
constexpr std::int64_t kNodesForBranch = 300;
constexpr std::int64_t kNodesForScore = 50;

// Under a bounded evidence the score says little about rounding, so the RSS itself must be good to
// this share.
constexpr double kWidestRssSlack = 1e-2;
// How far projecting out the columns that are in can move y, of norm 1: a few times a factor's
// backward error.
constexpr double kProjectionError = 64 * kEpsilon;

// A frail tree has no diagonal bound, without which a wider one is better split.
constexpr int kMostFrailColumns = 64;
// Moving the diagonal may overstate a gain by this share.
constexpr double kMostOverstatement = 0.1;
// Frail trees end once their false nominations pass this, beyond so many for each true one.
constexpr int kMostFalseNominations = 5000;
constexpr int kFalseForTrue = 4;

}  // namespace

bool can_be_bounded(const LinearTarget& target, const Branch& branch) {
  const int open = target.space.count_columns(branch.open);
  return open <= kernels::kMostBoundedColumns &&
         target.leaves_residual(target.space.count_columns(branch.in) + open);
}

// That search tells a dependent column by its pivot. With room for one column it needs no Gram
// matrix.
bool can_search_forward(const LinearTarget& target, int columns, int most) {
  return !target.hides_dependence() && (most <= 1 || columns <= kMostForwardColumns);
}

WindowWorker::WindowWorker(const LinearTarget& target, const StandIns& stand_ins, KeptModels& kept,
                           BranchQueue& queue, Monitor& monitor, std::function<bool()> keep_going)
    : KernelWorker(target.space, kept, queue, monitor, std::move(keep_going),
                   !target.scores_by_size_and_rss()),
      target_(target),
      stand_ins_(stand_ins),
      scorer_(target, monitor),
      factor_(target, monitor, stand_ins.distance()),
      rss_limits_(*target.evidence, target.data.least_rss, space_.most_columns()) {}

std::int64_t WindowWorker::work() const {
  return nodes() + (kNodesForBranch * branches_) + (kNodesForScore * models_scored_);
}

void WindowWorker::nominate(Indices terms) {
  std::sort(terms.begin(), terms.end());
  if (!space_.allows(terms)) return;
  ++models_scored_;
  auto model = scorer_.score(std::move(terms));
  if (is_frail_) frail_balance_ += model && model->score() > kept_.floor() ? kFalseForTrue : -1;
  if (!model) return;
  if (stand_ins_.stands_for_more(model->terms)) standing_in_.push_back(*model);
  keep(std::move(*model));
}

void WindowWorker::offer_other_versions() {
  std::sort(standing_in_.begin(), standing_in_.end(), ranks_before);
  for (const ScoredModel& first : standing_in_) {
    const int size = length(first.terms);
    stand_ins_.for_each_other(first.terms, [&](const Indices& terms) {
      const double least = needed()[size] + space_.log_size(size) - kWidestSlack;
      if (first.score() < least || !keep_going_()) return false;
      ++models_scored_;
      if (auto model = scorer_.score(sorted(terms))) keep(std::move(*model));
      return true;
    });
  }
  standing_in_.clear();
  kept_.offer_all(found_);
}

void WindowWorker::keep(ScoredModel model) {
  const bool urgent = kept_.is_urgent(model.score());
  found_.push_back(std::move(model));
  if (urgent || found_.size() == kModelsAtOnce) kept_.offer_all(found_);
}

double WindowWorker::most_rss(int columns, double needed) {
  const double rss = rss_limits_.most_misfit(columns, needed);
  return bounded_ ? factor_.widened(rss) : rss;
}

double WindowWorker::bonus_of_pivot(int column, double pivot) const {
  // A frail tree's pivot may be below the ridge's own, or even negative.
  return -0.5 * std::fmax(0.0, target_.ridge.log_cost_of_entry(columns_[column], pivot));
}

void WindowWorker::search(Branch branch) {
  ++branches_;
  is_frail_ = false;
  begin(stand_ins_.without_copies(std::move(branch)));
  columns_ = target_.regressors.columns_of(branch_.open);
  nominate(branch_.in);
  kept_.offer_all(found_);
  if (most_ > 0 && keep_going_()) {
    bounded_ = can_be_bounded(target_, branch_);
    if (const auto term = space_.dominant_term(branch_)) {
      split(*term);
    } else if (bounded_) {
      search_bounded();
    } else {
      search_forward();
    }
  }
  offer_other_versions();
}

void WindowWorker::split(int term) {
  branch_.most_columns = in_columns_ + most_;
  queue_.push(space_.without(branch_, term));
  if (auto half = space_.with(branch_, term)) queue_.push(std::move(*half));
}

int WindowWorker::most_by_costs(const double* limits) const {
  std::vector<double> costs = factor_.costs();
  std::sort(costs.begin(), costs.end(), std::greater<>());
  costs.push_back(0);
  int most = most_;
  while (most > 0 && factor_.rss_all() + costs[most] > limits[most]) --most;
  return most;
}

bool WindowWorker::take_in_indispensable_terms(double highest_limit) {
  std::optional<Branch> rest = branch_;
  for (int j = 0; j < factor_.open_columns() && rest; ++j) {
    if (factor_.rss_all() + factor_.costs()[j] > highest_limit)
      rest = space_.with(*rest, term_of_[j]);
  }
  if (rest && rest->in.size() == branch_.in.size()) return false;
  if (rest) queue_.push(std::move(*rest));
  return true;
}

// Near copies that the move would blur make a frail tree nominate nearly everything. No check in
// advance finds larger near dependences, so those are found out by their false nominations.
bool WindowWorker::suits_frail_tree(double move) {
  if (length(columns_) > kMostFrailColumns || space_.has_structure() || has_failed_frail() ||
      !factor_.has_many_weak_columns())
    return false;
  factor_.fill(matrices_);
  const Block& gram = matrices_.gram;
  for (int i = 0; i < gram.rows(); ++i) {
    for (int j = 0; j < i; ++j) {
      if (kMostOverstatement * (gram[i][i] - (square(gram[i][j]) / gram[j][j])) < move * gram[i][i])
        return false;
    }
  }
  return true;
}

bool WindowWorker::has_failed_frail() const { return frail_balance_ < -kMostFalseNominations; }

void WindowWorker::search_bounded() {
  if (!factor_.compute(branch_)) return;
  in_bonus_ -= 0.5 * factor_.factor().log_determinant(in_columns_);
  for (int j = 0; j < length(columns_); ++j) {
    // No pivot is less than the residual on all the other columns.
    most_bonus_[j] +=
        std::min(0.0, 0.5 * target_.ridge.log_cost_of_exit(columns_[j], factor_.variances()[j]));
  }
  const double* limits = root_limits();
  const int most = most_by_costs(limits);
  if (most == 0) return;

  // The slack matters most at the lowest RSS, to which the limits may yet fall.
  const double rss_all = factor_.rss_all();
  const auto evidence = [&](double rss) {
    return target_.evidence->log_bayes_factor(in_columns_ + most, std::min(rss, 1.0));
  };
  const auto is_small = [&](double slack) {
    return slack < kWidestRssSlack * factor_.rss_in() &&
           evidence(rss_all) - evidence(rss_all + slack) < kWidestSlack;
  };
  const int count = length(columns_);
  double gram_slack = gram_rounding(count) * factor_.gram_sensitivity();
  const bool is_accurate = factor_.is_benign() || is_small(gram_slack);
  const double down = kernels::move_for_rounding(most, count, kEpsilon / 2);
  const double up = kernels::move_for_rounding(count, count, kEpsilon / 2);
  if (!is_accurate) gram_slack = up * factor_.rss_in();
  const bool is_movable = !is_accurate && is_small(gram_slack) && suits_frail_tree(down);
  const std::optional<int> frail = factor_.frail_term();
  const double highest_limit = *std::max_element(limits + 1, limits + most + 1);
  if (frail || !(is_accurate || is_movable)) {
    most_ = most;
    if (!take_in_indispensable_terms(highest_limit))
      split(factor_.is_benign() ? *frail : factor_.term_to_split());
    return;
  }
  // Each would be a nested node, and a tree cut off at its leaves needs a factor for each of them.
  if (most > kernels::kMostNestedNodes && take_in_indispensable_terms(highest_limit)) return;
  factor_.fill(matrices_);
  kernels::Tree tree{};
  tree.is_frail = is_frail_ = !is_accurate;
  if (tree.is_frail) {
    matrices_.gram.matrix().diagonal() *= 1 - down;
    matrices_.inverse.matrix().diagonal() *= 1 + up;
  }
  tree.most = most;
  tree.inverse = matrices_.inverse[0];
  tree.coefficients = matrices_.coefficients[0];
  tree.rss_in = factor_.rss_in() - gram_slack;
  tree.rss_all = rss_all - gram_slack;
  const Eigen::VectorXd diagonal = matrices_.gram.matrix().diagonal();
  tree.gram_diagonal = diagonal.data();
  search_matrices(tree);
}

void WindowWorker::search_forward() {
  const int count = length(columns_);
  if (!can_search_forward(target_, count, most_)) {
    split(branch_.open.back());
    return;
  }
  if (!scorer_.score(branch_.in)) return;
  const double* limits = root_limits();
  kernels::Tree tree{};
  for (int t = 1; t <= most_; ++t) tree.most = limits[t] > 0 ? t : tree.most;
  if (tree.most == 0) return;

  const Regressors& regressors = target_.regressors;
  Block in;
  Block open;
  Block response;
  Triangle triangle;
  regressors.gather(regressors.columns_of(branch_.in), in);
  regressors.gather({regressors.response()}, response);
  project_out(in, response, triangle, monitor_);
  const int batch = tree.most > 1 ? count : kColumnsAtOnce;
  Eigen::VectorXd diagonal(count);
  matrices_.cross.reset(1, count);
  for (int first = 0; first < count; first += batch) {
    monitor_.throw_if_cancelled();
    const int size = std::min(batch, count - first);
    regressors.gather({columns_.begin() + first, columns_.begin() + first + size}, open);
    project_out(in, open, triangle, monitor_);
    diagonal.segment(first, size) = open.matrix().colwise().squaredNorm();
    Block cross(1, size);
    add_cross_product(cross, response, open);
    matrices_.cross.matrix().middleCols(first, size) = cross.matrix();
  }
  if (tree.most > 1) fill_gram(open, matrices_.gram, monitor_);
  tree.gram_diagonal = diagonal.data();
  tree.rss_in = response.matrix().squaredNorm();
  tree.rounding =
      gram_rounding(regressors.rows()) + (kProjectionError / std::sqrt(tree.rss_in + kLeastRss));
  search_matrices(tree);
}

void WindowWorker::search_matrices(kernels::Tree tree) {
  tree.gram = matrices_.gram[0];
  tree.cross = matrices_.cross[0];
  run_kernel(tree);
  kept_.offer_all(found_);
}

}  // namespace bayesleaps
