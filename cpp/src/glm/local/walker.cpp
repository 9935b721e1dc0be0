#include "glm/local/walker.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// In log evidence. Where the home's quadratic is this close, the model's own would cost more than
// it saves in rejections.
constexpr double kTrustedError = 2;
// About 2 MB. A walk comes back to the same models.
constexpr double kMostValuesInQuadratics = 2.5e5;

}  // namespace

GlmWalker::GlmWalker(const GlmTarget& target, const ModelSpace& space, Monitor& monitor)
    : Walker(space),
      target_(target),
      monitor_(monitor),
      scorer_(target, monitor),
      home_passes_(target.design, target.data.null().released, monitor),
      local_passes_(target.design, target.data.null().released, monitor),
      outlook_(target, set_, monitor),
      home_(space.root().in) {}

void GlmWalker::expand_at(const Indices& home) {
  if (home != home_) {
    home_ = home;
    near_home_.reset();
    home_quadratic_.reset();
  }
  stand_.quadratic = nullptr;
  stand_.fit = nullptr;
  has_looked_ = false;
}

void GlmWalker::select(const Indices& terms, Stay stay) {
  const GlmDesign& design = target_.design;
  const Indices columns = design.columns_of(terms);
  stand_ = saved_ = {};
  optional_.clear();
  if (columns != set_.columns || is_in_.empty()) {
    home_quadratic_.reset();
    quadratics_.clear();
    values_in_quadratics_ = 0;
    set_.lines.clear();
    set_.columns = columns;
    design.x->hold(columns, set_.lines,
                   stay == Stay::kLong ? Lines::Use::kAgain : Lines::Use::kOnce);
    outlook_.reset();
  }
  Indices places;
  for (int i = 0, place = length(design.fixed); i < length(terms);
       place += space().width(terms[i++]))
    places.push_back(place);
  lay_out(terms, places, set_.width());
  is_in_ = log_ratios_ = zeros(width());
  plain_odds_.assign(width(), -kInfinity);
  special_.clear();
  const TermGraph& graph = space().graph();
  for (const int term : terms) {
    if (is_frozen(term)) continue;
    if (space().width(term) > 1 || !graph.ancestors[term].empty() ||
        !graph.descendants[term].empty()) {
      special_.push_back(place_of(term));
    } else {
      plain_odds_[place_of(term)] = space().log_odds(term) / kLog2;
    }
  }
}

void GlmWalker::freeze(const Indices& terms) {
  Walker::freeze(terms);
  for (const int term : terms) plain_odds_[place_of(term)] = -kInfinity;
  erase_where(special_, [&](int place) { return is_frozen(term_at(place)); });
}

void GlmWalker::stand_at(Stand stand) {
  for (const int place : optional_) is_in_[place] = 0;
  stand_ = std::move(stand);
  optional_.clear();
  for (const int term : stand_.terms) {
    is_in_[place_of(term)] = 1;
    for (int j = 0; j < space().width(term); ++j) optional_.push_back(place_of(term) + j);
  }
  has_looked_ = false;
}

void GlmWalker::move_to(const Indices& terms) { stand_at({sorted(terms), nullptr, {}}); }

void GlmWalker::flip(int place) {
  stand_at({differing_terms(stand_.terms, {term_at(place)}), stand_.quadratic, {}});
}

bool GlmWalker::can_flip(int place) {
  if (!may_flip(term_at(place), columns_in())) return false;
  return is_in_[place] != 0 || target_.data.reduction().independent ||
         log_ratio(place) > -kInfinity;
}

bool GlmWalker::look() {
  if (!has_looked_) {
    if (!stand_.quadratic && !home_quadratic_)
      home_quadratic_.emplace(set_, home_passes_, scorer_.remember(home_));
    outlook_.look(optional_, stand_.quadratic ? *stand_.quadratic : *home_quadratic_);
    has_looked_ = true;
  }
  return !std::isnan(outlook_.log_evidence());
}

std::shared_ptr<Quadratic> GlmWalker::quadratic_at(const std::shared_ptr<const Fitted>& fit) {
  if (values_in_quadratics_ > kMostValuesInQuadratics) {
    quadratics_.clear();
    values_in_quadratics_ = 0;
  }
  std::shared_ptr<Quadratic>& quadratic = quadratics_[fit.get()];
  if (!quadratic) {
    quadratic = std::make_shared<Quadratic>(set_, local_passes_, fit);
    values_in_quadratics_ += (length(fit->columns) + 8.0) * width();
  }
  return quadratic;
}

// The fit starts from the home's estimate, so it depends on nothing but the model and the home, and
// all walkers of that home can share it.
double GlmWalker::arrive() {
  if (!stand_.fit) {
    if (stand_.quadratic) has_looked_ = false;
    stand_.quadratic = nullptr;
    if (!near_home_) near_home_ = target_.fits_near(home_);
    const bool has_estimate = look();
    const std::shared_ptr<const Fitted> fit = stand_.fit =
        has_estimate && stand_.terms != home_
            ? scorer_.remember(stand_.terms, *near_home_, [&] { return outlook_.hints(); })
            : scorer_.remember(stand_.terms);
    if (!(std::abs(fit->log_evidence - outlook_.log_evidence()) < kTrustedError)) {
      stand_.quadratic = quadratic_at(fit);
      has_looked_ = false;
    }
  }
  return log2_score(stand_.terms, stand_.fit->log_evidence);
}

// Under a flat prior the error of a fit is of the second order already.
double GlmWalker::refined_score() {
  const double score = arrive();
  if (target_.evidence->prior() == nullptr || score == -kInfinity) return score;
  return log2_score(stand_.terms, scorer_.log_evidence(stand_.terms, {{stand_.fit->coefficients}}));
}

double GlmWalker::log2_score(const Indices& terms, double log_evidence) const {
  return ((log_evidence + space().log_odds(terms)) / kLog2) + log2_size(length(terms));
}

double GlmWalker::score() {
  if (stand_.fit) return arrive();
  return log2_score(stand_.terms, look() ? outlook_.log_evidence()
                                         : scorer_.remember(stand_.terms)->log_evidence);
}

// One step can take seconds, so once the search must stop there are no new models to move to.
double GlmWalker::fitted_ratio(const Indices& terms) {
  if (!target_.final_fits().find(terms) && monitor_.should_stop()) return -kInfinity;
  const double log_evidence = scorer_.remember(terms)->log_evidence;
  if (log_evidence == -kInfinity) return log_evidence;
  return log2_score(terms, log_evidence) -
         log2_score(stand_.terms, scorer_.remember(stand_.terms)->log_evidence);
}

double GlmWalker::log_ratio(int place) {
  const int term = term_at(place);
  if (term < 0 || !may_flip(term, columns_in())) return -kInfinity;
  const int step = is_in_[place] == 0 ? 1 : -1;
  double log_evidence = kNotANumber;
  if (look()) {
    log_evidence = step > 0 ? outlook_.with(place, space().width(term))
                            : outlook_.without(place, space().width(term));
  }
  if (std::isnan(log_evidence)) return fitted_ratio(terms_after_flip(place));
  const int size = length(stand_.terms);
  return ((log_evidence - outlook_.log_evidence() + (step * space().log_odds(term))) / kLog2) +
         (log2_size(size + step) - log2_size(size));
}

void GlmWalker::set_entries(const double* log_evidence, double rest, int leaving) {
  const double own = outlook_.log_evidence();
  double total = 0;
  for (int place = 0, end = width(); place < end; ++place) {
    const double ratio = ((log_evidence[place] - own) * (1 / kLog2)) + rest + plain_odds_[place];
    const bool is_open = (plain_odds_[place] > -kInfinity) & (is_in_[place] == 0);
    total += log_ratios_[place] = is_open ? ratio : -kInfinity;
  }
  for (int place = 0; std::isnan(total) && place < width(); ++place) {
    if (!std::isnan(log_ratios_[place])) continue;
    log_ratios_[place] = fitted_ratio(without(terms_after_flip(place), {leaving}));
  }
}

double* GlmWalker::log_ratios() {
  const int size = length(stand_.terms);
  if (!look() || columns_in() == space().most_columns()) {
    for (int place = 0; place < width(); ++place) log_ratios_[place] = log_ratio(place);
    return log_ratios_.data();
  }
  set_entries(outlook_.with_each(), log2_size(size + 1) - log2_size(size), -1);
  for (const int term : stand_.terms) {
    const int place = place_of(term);
    if (plain_odds_[place] > -kInfinity) log_ratios_[place] = log_ratio(place);
  }
  for (const int place : special_) log_ratios_[place] = log_ratio(place);
  return log_ratios_.data();
}

Walker::Swaps GlmWalker::swap_ratios(int place) {
  if (is_frozen(term_at(place))) return {-kInfinity, nullptr};
  if (!special_.empty() || !look()) {
    const std::shared_ptr<const Fitted> fit = stand_.fit;
    const Swaps swaps = Walker::swap_ratios(place);
    stand_.fit = fit;
    return swaps;
  }
  const double of_none = log_ratio(place);
  set_entries(outlook_.with_each_instead_of(place), -plain_odds_[place], term_at(place));
  log_ratios_[place] = 0;
  return {of_none, log_ratios_.data()};
}

std::optional<ScoredModel> GlmWalker::score_exactly(Indices terms) {
  const double log_evidence = scorer_.remember(terms)->log_evidence;
  if (log_evidence == -kInfinity) return std::nullopt;
  const double log_prior = space().log_prior(terms);
  return ScoredModel{std::move(terms), log_evidence, log_prior};
}

}  // namespace bayesleaps
