#include "linear/local/walker.hpp"

#include "support/monitor.hpp"

namespace bayesleaps {
namespace {

// A flip that leaves less of the RSS than this is scored by a fresh factor.
constexpr double kLeastRssShare = 1e-6;
// So is one with a pivot below this over the tolerance, whose score could err by 1e-3,
constexpr double kLeastPivot = 1e-17;
// or with a residual within this factor of the tolerance for dependence.
constexpr double kDependenceMargin = 10;
// For each term. Finding a set takes a factor for every term of the model, and each is checked at
// every step.
constexpr int kMostDependencesKept = 16;
// About a millisecond. Past so many steps, the clock costs nothing that could be measured.
constexpr double kProductsBetweenPolls = 4e6;
constexpr double kMostStepsBetweenPolls = 32;

// A log score is n / 2 times the log of the RSS, so this keeps it within 1e-6, up to 10,000 rows.
double tolerance_for(const LinearTarget& target) {
  return std::clamp(2e-6 / target.data.sample.rows, 1e-10, 2e-8);
}

}  // namespace

LinearWalker::LinearWalker(const LinearTarget& target, const WholeGram& whole,
                           const ModelSpace& space, Monitor& monitor)
    : Walker(space),
      target_(target),
      monitor_(monitor),
      table_(*target.evidence, target.data.least_rss, EvidenceTable::Use::kWalking),
      fine_table_(*target.evidence, target.data.least_rss, EvidenceTable::Use::kScoring),
      scorer_(target, monitor),
      factor_(target.regressors, target.ridge, whole, tolerance_for(target), monitor) {
  if (target.hides_dependence() && !target.data.independent)
    plain_.emplace(target.regressors, Ridge::none(), whole, tolerance_for(target), monitor);
  const std::vector<double>& magnitudes = target.data.magnitudes;
  const double largest =
      *std::max_element(magnitudes.begin(), magnitudes.end() - (length(magnitudes) > 1 ? 1 : 0));
  least_pivot_ = std::max(
      kLeastPivot / tolerance_for(target),
      target.data.independent ? 0 : square(kDependenceMargin * kDependenceTolerance * largest));
}

void LinearWalker::select(const Indices& terms, Stay stay) {
  factor_.select(terms, stay == Stay::kLong);
  if (plain_) plain_->select(terms, stay == Stay::kLong);
  Indices places;
  for (int i = 0; i < length(terms); ++i) places.push_back(factor_.first_column(i));
  lay_out(terms, places, factor_.width());
  index_at_.assign(width(), -1);
  kernel_odds_.assign(width(), -kInfinity);
  log_ratios_.resize(width());
  doubtful_.resize(width());
  special_.clear();
  const TermGraph& graph = space().graph();
  double products = 1.0 * width() * target_.regressors.rows();
  for (int i = 0; i < length(terms); ++i) {
    const int term = terms[i];
    index_at_[places[i]] = i;
    if (is_frozen(term)) continue;
    products += std::pow(space().width(term), 3);
    if (space().width(term) > 1 || !target_.scores_by_size_and_rss() || !graph.is_free(term)) {
      special_.push_back(places[i]);
    } else {
      kernel_odds_[places[i]] = space().log_odds(term) / kLog2;
    }
  }
  steps_between_polls_ =
      static_cast<int>(std::clamp(kProductsBetweenPolls / products, 1.0, kMostStepsBetweenPolls));
}

void LinearWalker::freeze(const Indices& terms) {
  Walker::freeze(terms);
  Indices indices;
  for (const int term : terms) {
    indices.push_back(index_at_[place_of(term)]);
    kernel_odds_[place_of(term)] = -kInfinity;
  }
  erase_where(special_, [&](int place) { return is_frozen(term_at(place)); });
  factor_.freeze(indices);
  move_to(this->terms());
}

void LinearWalker::move_to(const Indices& terms) {
  Indices indices;
  for (const int term : terms) indices.push_back(index_at_[place_of(term)]);
  factor_.rebuild(indices);
  if (plain_) plain_->rebuild(indices);
  counts_ = {length(terms), space().log_odds(terms) / kLog2};
}

void LinearWalker::flip(int place) {
  if (factor_.is_quicker_rebuilt(index_at_[place])) return move_to(terms_after_flip(place));
  const int step = is_in()[place] == 0 ? 1 : -1;
  counts_.terms += step;
  counts_.log2_odds += step * space().log_odds(term_at(place)) * (1 / kLog2);
  factor_.flip(index_at_[place]);
  if (plain_) plain_->flip(index_at_[place]);
  if (factor_.is_worn() || (plain_ && plain_->is_worn())) move_to(terms());
}

void LinearWalker::save() {
  saved_counts_ = counts_;
  factor_.save();
  if (plain_) plain_->save();
}

void LinearWalker::restore() {
  counts_ = saved_counts_;
  factor_.restore();
  if (plain_) plain_->restore();
}

double LinearWalker::log2_evidence(int columns, double rss) {
  return table_.log2_bayes_factor(columns, rss);
}

double LinearWalker::score() {
  return fine_table_.log2_bayes_factor(factor_.size(), factor_.rss()) -
         (factor_.log_determinant() * (0.5 / kLog2)) + counts_.log2_odds + log2_size(counts_.terms);
}

std::optional<ScoredModel> LinearWalker::score_exactly(Indices terms) {
  std::optional<ScoredModel> model = scorer_.score(std::move(terms));
  if (model) model->log_prior = space().log_prior(model->terms);
  return model;
}

kernels::Flips LinearWalker::flips_from(double rss) {
  kernels::Flips flips{};
  flips.evidence = table_.curves();
  flips.diagonal = factor_.diagonal();
  flips.cross = factor_.cross();
  flips.is_in = is_in();
  flips.log_odds = kernel_odds_.data();
  flips.width = width();
  flips.rss = rss;
  flips.least_pivot = least_pivot_;
  flips.least_rss = kLeastRssShare * rss;
  flips.log_ratios = log_ratios_.data();
  flips.doubtful = doubtful_.data();
  return flips;
}

// One row of the swept matrix gives every swap of its column, with no sweep.
Walker::Swaps LinearWalker::swap_ratios(int place) {
  if (is_frozen(term_at(place))) return {-kInfinity, nullptr};
  if (!special_.empty()) return Walker::swap_ratios(place);
  const int size = factor_.size();
  const double pivot = factor_.diagonal()[place];
  const double coefficient = factor_.cross()[place];
  kernels::Flips flips = flips_from(factor_.rss() - (square(coefficient) / pivot));
  flips.left = {factor_.row_of(place), 1 / pivot, coefficient / pivot};
  flips.entry.origin = table_.origin(size);
  flips.entry.log = -log2_evidence(size, factor_.rss()) - kernel_odds_[place];
  if (!(pivot < 0) || kernels::table().score_flips(flips) > 0) return Walker::swap_ratios(place);
  log_ratios_[place] = 0;
  return {flips.entry.log + log2_evidence(size - 1, flips.rss) +
              (log2_size(counts_.terms - 1) - log2_size(counts_.terms)),
          log_ratios_.data()};
}

double* LinearWalker::log_ratios() {
  const int size = factor_.size();
  const double present = log2_evidence(size, factor_.rss()) + log2_size(counts_.terms);
  const bool has_room = size < space().most_columns();
  kernels::Flips flips = flips_from(factor_.rss());
  flips.entry.origin = table_.origin(has_room ? size + 1 : size);
  flips.entry.log = has_room ? log2_size(counts_.terms + 1) - present : -kInfinity;
  flips.exit.origin = table_.origin(std::max(size - 1, 0));
  flips.exit.log = log2_size(std::max(counts_.terms - 1, 0)) - present;
  const int doubtful = kernels::table().score_flips(flips);
  for (int i = 0; i < doubtful; ++i)
    log_ratios_[doubtful_[i]] = has_room ? exact_log_ratio(doubtful_[i]) : -kInfinity;
  for (const int place : special_) log_ratios_[place] = log_ratio(place);
  return log_ratios_.data();
}

double LinearWalker::log_ratio(int place) {
  const int term = term_at(place);
  const int size = factor_.size();
  if (!may_flip(term, size)) return -kInfinity;
  const int step = is_in()[place] == 0 ? 1 : -1;
  const LightFactor::Change change = factor_.change(index_at_[place]);
  const double rss = factor_.rss();
  if (change.least_pivot == 0 ||
      (step > 0 &&
       (change.least_pivot < least_pivot_ || !(rss + change.rss > kLeastRssShare * rss) ||
        (plain_ && plain_->change(index_at_[place]).least_pivot < least_pivot_)))) {
    return exact_log_ratio(place);
  }
  return log2_evidence(size + (step * space().width(term)), rss + change.rss) -
         log2_evidence(size, rss) +
         (((step * space().log_odds(term)) - (0.5 * change.log_determinant)) * (1 / kLog2)) +
         (log2_size(counts_.terms + step) - log2_size(counts_.terms));
}

double LinearWalker::exact_log_ratio(int place) {
  const int term = term_at(place);
  const auto known = dependences_.find(term);
  if (known != dependences_.end() && !holds(term)) {
    for (const Indices& others : known->second) {
      if (std::all_of(others.begin(), others.end(), [&](int other) { return holds(other); }))
        return -kInfinity;
    }
  }
  monitor_.throw_if_cancelled();
  const auto model = scorer_.score(terms_after_flip(place));
  if (!model) {
    note_dependence(term);
    return -kInfinity;
  }
  return ((model->log_evidence + space().log_odds(model->terms)) / kLog2) +
         log2_size(length(model->terms)) - score();
}

// Remembering a smallest dependent set spares a duplicate column a fresh factor at every step.
void LinearWalker::note_dependence(int term) {
  std::vector<Indices>& sets = dependences_[term];
  if (length(sets) == kMostDependencesKept || holds(term)) return;
  Indices others = terms();
  for (const int other : terms()) {
    monitor_.throw_if_cancelled();
    const Indices fewer = without(others, {other});
    if (!scorer_.score(sorted(joined(fewer, {term})))) others = fewer;
  }
  sets.push_back(others);
}

}  // namespace bayesleaps
