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
// In log score. A path's log determinant comes from the kernel's pivots, which are less accurate
// than a final score's. Any margin only nominates more models.
constexpr double kBonusMargin = 1e-3;
// How far projecting out the columns that are in can move y, of norm 1: a few times a factor's
// backward error.
constexpr double kProjectionError = 64 * kEpsilon;

// The kernel makes frames only while there is room, so these bear on speed alone. It always has
// room for the first few, and for those of a deep path while they fit in 128 MB. Unused pages cost
// nothing.
constexpr std::size_t kLeastSquaresInArena = 10;
constexpr std::size_t kMoreSquaresInArena = 60;
constexpr std::size_t kMostExtraArena = std::size_t{1} << 24U;

// The relative error of a Gram entry after a sum of `length` products and as many pivots. See
// "Rounding" in docs/search.md.
double gram_rounding(int length) { return 2 * (length + 8) * kEpsilon; }

std::size_t arena_size(const kernels::Tree& tree) {
  const std::size_t width = padded(tree.count);
  const std::size_t square = tree.inverse == nullptr ? 0 : width * width;
  const std::size_t path =
      width * kernels::kArenaVectorsForLevel * (tree.most + kernels::kSpareArenaLevels);
  return path + (kLeastSquaresInArena * square) +
         std::min(kMoreSquaresInArena * square, kMostExtraArena);
}

struct Companions {
  Indices start{0};
  Indices columns;

  // For each column: those of the terms related to it, and of its own if asked.
  Companions(const Indices& term_of, const std::vector<Indices>& related, bool with_own = true) {
    assert(std::is_sorted(term_of.begin(), term_of.end()));
    for (const int term : term_of) {
      for (const int other : with_own ? sorted(joined(related[term], {term})) : related[term]) {
        const auto [first, end] = std::equal_range(term_of.begin(), term_of.end(), other);
        for (auto at = first; at != end; ++at)
          columns.push_back(static_cast<int>(at - term_of.begin()));
      }
      start.push_back(length(columns));
    }
  }
  [[nodiscard]] kernels::ColumnLists lists() const { return {start.data(), columns.data()}; }
};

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

WindowWorker::WindowWorker(const LinearTarget& target, KeptModels& kept, BranchQueue& queue,
                           Monitor& monitor, std::function<bool()> keep_going)
    : target_(target),
      space_(target.space),
      kept_(kept),
      queue_(queue),
      monitor_(monitor),
      keep_going_(std::move(keep_going)),
      scorer_(target, monitor),
      factor_(target, monitor),
      rss_limits_(*target.evidence, target.data.least_rss, space_.most_columns()),
      limits_by_size_(!space_.has_odds() && target.scores_by_size_and_rss() &&
                      !(space_.has_groups() && (space_.has_size_prior() || kept.ranks_by_size()))) {
}

std::int64_t WindowWorker::work() const {
  return nodes_ + (kNodesForBranch * branches_) + (kNodesForScore * models_scored_);
}

void WindowWorker::offer(Indices terms) {
  std::sort(terms.begin(), terms.end());
  if (!space_.allows(terms)) return;
  ++models_scored_;
  auto model = scorer_.score(std::move(terms));
  if (!model) return;
  const bool urgent = kept_.is_urgent(model->score());
  found_.push_back(std::move(*model));
  if (urgent || found_.size() == kModelsAtOnce) kept_.offer_all(found_);
}

void WindowWorker::begin(Branch branch) {
  branch_ = std::move(branch);
  in_columns_ = space_.count_columns(branch_.in);
  columns_ = target_.regressors.columns_of(branch_.open);
  most_ = std::min(branch_.most_columns - in_columns_, length(columns_));
  term_of_ = target_.regressors.owners(branch_.open);
  most_bonus_.clear();
  for (const int term : term_of_) most_bonus_.push_back(space_.log_odds(term) / space_.width(term));
  in_bonus_ = space_.log_odds(branch_.in);
  version_ = -1;
  live_sizes_ = most_;
  least_rss_ = 0;
}

double WindowWorker::limit(int columns, double needed) {
  const double rss = rss_limits_.most_misfit(columns, needed);
  return bounded_ ? factor_.widened(rss) : rss;
}

void WindowWorker::refresh_limits() {
  if (version_ == kept_.version()) return;
  version_ = kept_.version();
  needed_ = kept_.needed_scores(std::min(space_.terms(), space_.most_columns()));
  for (int size = 0; size < length(needed_); ++size) {
    needed_[size] =
        space_.log_size(size) == -kInfinity ? kInfinity : needed_[size] - space_.log_size(size);
  }
  // Limits only fall, so a size that is out of reach stays so.
  for (int t = live_sizes_; t >= 1 && limits_by_size_; --t) {
    limits_[t] = limit(in_columns_ + t, needed_[space_.has_groups() ? 0 : in_columns_ + t]);
    if (t == live_sizes_ && limits_[t] < least_rss_) --live_sizes_;
  }
}

// What a model needs if it adds `columns` to so many terms. Those could make up any number of terms
// of up to `widest` columns each, so it is the least over those numbers.
double WindowWorker::least_needed(int terms, int columns, int widest) const {
  double needed = kInfinity;
  const int fewest = (columns + widest - 1) / widest;
  for (int more = fewest; more <= columns && terms + more < length(needed_); ++more) {
    needed = std::min(needed, needed_[terms + more]);
  }
  return needed;
}

// The limit for t more columns takes the best case: that they are the t with the highest bonuses.
const double* WindowWorker::limits(const kernels::Position& position) {
  double bonus = in_bonus_;
  int terms = length(branch_.in);
  for (int i = 0; i < position.depth; ++i) {
    const int column = position.path[i];
    if (i == 0 || term_of_[column] != term_of_[position.path[i - 1]]) {
      ++terms;
      bonus += space_.log_odds(term_of_[column]);
    }
    bonus -= 0.5 * target_.ridge.log_cost_of_entry(columns_[column], position.pivots[i]);
  }
  is_open_.assign(columns_.size(), 0);
  int widest = 1;
  for (int i = 0; i < position.count; ++i) {
    if (position.open[i] == 0) continue;
    is_open_[position.columns[i]] = 1;
    if (space_.has_groups()) widest = std::max(widest, space_.width(term_of_[position.columns[i]]));
  }
  // A parent still reads its limits after its child has made its own.
  assert(position.depth + position.most <= most_);
  double* row = limits_.data() + (position.depth * limits_in_row());
  int t = 0;
  for (const int column : by_bonus_) {
    if (t == position.most) break;
    if (is_open_[column] == 0) continue;
    bonus += most_bonus_[column];
    ++t;
    row[t] = limit(in_columns_ + position.depth + t,
                   least_needed(terms, t, widest) - bonus - kBonusMargin);
  }
  std::fill(row + t + 1, row + position.most + 2, RssLimits::kNever);
  return row;
}

const double* WindowWorker::root_limits() {
  limits_.resize((limits_by_size_ ? 1 : most_ + 1) * limits_in_row());
  refresh_limits();
  if (limits_by_size_) return limits_.data();
  const Indices all = index_range(0, length(columns_));
  by_bonus_ = all;
  std::sort(by_bonus_.begin(), by_bonus_.end(),
            [&](int a, int b) { return most_bonus_[a] > most_bonus_[b]; });
  const std::vector<double> open(all.size(), 1);
  kernels::Position root{};
  root.columns = all.data();
  root.open = open.data();
  root.count = length(all);
  root.most = most_;
  return limits(root);
}

Indices WindowWorker::terms_on(const int* path, int depth) const {
  Indices terms;
  terms.reserve(branch_.in.size() + depth);
  terms = branch_.in;
  for (int i = 0; i < depth; ++i) {
    if (i == 0 || term_of_[path[i]] != terms.back()) terms.push_back(term_of_[path[i]]);
  }
  return terms;
}

void WindowWorker::record(const int* path, int depth, double rss) {
  if (limits_by_size_ && rss > limits_[depth]) return;
  Indices terms = terms_on(path, depth);
  // The last step tries single columns, which may be only part of a term.
  const std::int64_t version = kept_.version();
  if (space_.count_columns(terms) == in_columns_ + depth) offer(std::move(terms));
  // While each model beats the last, as on the first way down, new limits would be wasted.
  if (kept_.version() == version) refresh_limits();
}

void WindowWorker::hand_off(const kernels::Position& position, int column, bool in) {
  Branch part{
      terms_on(position.path, position.depth), {}, in_columns_ + position.depth + position.most};
  for (int i = 0; i < position.count; ++i) {
    if (position.open[i] != 0) part.open.push_back(term_of_[position.columns[i]]);
  }
  part.open = sorted(part.open);
  if (!in) {
    queue_.push(space_.without(part, term_of_[column]));
  } else if (auto half = space_.with(part, term_of_[column])) {
    queue_.push(std::move(*half));
  }
}

kernels::Signal WindowWorker::poll() {
  if (!keep_going_()) return kernels::Signal::kStop;
  refresh_limits();
  if (queue_.draining()) return kernels::Signal::kShareAll;
  return queue_.hungry() ? kernels::Signal::kShare : kernels::Signal::kGo;
}

void WindowWorker::search(Branch branch) {
  ++nodes_;
  ++branches_;
  begin(std::move(branch));
  offer(branch_.in);
  kept_.offer_all(found_);
  if (most_ == 0 || !keep_going_()) return;
  bounded_ = can_be_bounded(target_, branch_);
  if (const auto term = space_.dominant_term(branch_)) {
    split(*term);
  } else if (bounded_) {
    search_bounded();
  } else {
    search_forward();
  }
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
  const double gram_slack = gram_rounding(length(columns_)) * factor_.gram_sensitivity();
  const auto evidence = [&](double rss) {
    return target_.evidence->log_bayes_factor(in_columns_ + most, std::min(rss, 1.0));
  };
  const bool accurate = gram_slack < kWidestRssSlack * factor_.rss_in() &&
                        evidence(rss_all) - evidence(rss_all + gram_slack) < kWidestSlack;
  const std::optional<int> frail = factor_.frail_term();
  const double highest_limit = *std::max_element(limits + 1, limits + most + 1);
  if (frail || !(factor_.is_benign() || accurate)) {
    most_ = most;
    if (!take_in_indispensable_terms(highest_limit))
      split(factor_.is_benign() ? *frail : factor_.term_to_split());
    return;
  }
  // Each would be a nested node, and a tree cut off at its leaves needs a factor for each of them.
  if (most > kernels::kMostNestedNodes && take_in_indispensable_terms(highest_limit)) return;
  factor_.fill(matrices_);
  kernels::Tree tree{};
  tree.most = most;
  tree.inverse = matrices_.inverse[0];
  tree.coefficients = matrices_.coefficients[0];
  tree.rss_in = factor_.rss_in() - gram_slack;
  least_rss_ = tree.rss_all = rss_all - gram_slack;
  const Eigen::VectorXd diagonal = matrices_.gram.matrix().diagonal();
  tree.gram_diagonal = diagonal.data();
  run_kernel(tree);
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
    matrices_.cross.matrix().middleCols(first, size).noalias() =
        response.matrix().transpose() * open.matrix();
  }
  if (tree.most > 1) fill_gram(open, matrices_.gram, monitor_);
  tree.gram_diagonal = diagonal.data();
  tree.rss_in = response.matrix().squaredNorm();
  tree.rounding =
      gram_rounding(regressors.rows()) + (kProjectionError / std::sqrt(tree.rss_in + kLeastRss));
  run_kernel(tree);
}

void WindowWorker::run_kernel(kernels::Tree tree) {
  tree.host = this;
  tree.count = length(columns_);
  tree.gram = matrices_.gram[0];
  tree.cross = matrices_.cross[0];
  tree.limits = limits_by_size_ ? limits_.data() : nullptr;
  std::optional<Companions> entering;
  std::optional<Companions> leaving;
  if (space_.has_structure()) {
    tree.enters_with = entering.emplace(term_of_, space_.graph().ancestors).lists();
    tree.leaves_with = leaving.emplace(term_of_, space_.graph().descendants).lists();
  }
  std::optional<Companions> rivals;
  if (space_.graph().has_rivals)
    tree.rivals = rivals.emplace(term_of_, space_.graph().rivals, /*with_own=*/false).lists();
  tree.arena_size = arena_size(tree);
  if (arena_.size() < tree.arena_size) {
    arena_.clear();
    arena_.resize(tree.arena_size);
  }
  tree.arena = arena_.data();
  tree.bound_record = &bound_record_;
  tree.nodes = &nodes_;
  kernels::table().search_tree(tree);
  kept_.offer_all(found_);
}

}  // namespace bayesleaps
