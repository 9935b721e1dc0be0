#include "glm/local/walker.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// In log evidence. Where the home's quadratic is this close, the model's own would cost more than
// it saves in rejections.
constexpr double kTrustedError = 2;
// About 2 MB. A walk comes back to the same models.
constexpr double kMostValuesInVisits = 2.5e5;

// One formula for one flip and for all, so that a remembered ratio has the bits of a new one.
double flip_ratio(double log_evidence_ratio, double log2_size_ratio, double log2_odds) {
  return (log_evidence_ratio * (1 / kLog2)) + log2_size_ratio + log2_odds;
}

}  // namespace

GlmWalker::GlmWalker(const GlmTarget& target, const ModelSpace& space, Monitor& monitor)
    : Walker(space),
      target_(target),
      monitor_(monitor),
      scorer_(target, monitor),
      set_(target.design),
      home_passes_(target.design, target.data.null().released, monitor),
      local_passes_(target.design, target.data.null().released, monitor),
      outlook_(target, set_, monitor),
      home_(space.root().in) {}

void GlmWalker::expand_at(const Indices& home) {
  if (home != home_) {
    home_ = home;
    near_home_.reset();
    home_quadratic_.reset();
    forget_visits();
  }
  stand_.quadratic = nullptr;
  stand_.visit = nullptr;
  has_looked_ = false;
}

void GlmWalker::select(const Indices& terms, Stay stay) {
  const GlmDesign& design = target_.design;
  const Indices columns = design.columns_of(terms);
  stand_ = saved_ = {};
  if (columns != set_.columns || is_any_frozen_) forget_visits();
  is_any_frozen_ = false;
  optional_.clear();
  if (columns != set_.columns || is_in_.empty()) {
    home_quadratic_.reset();
    set_.select(columns, stay == Stay::kLong ? Lines::Use::kAgain : Lines::Use::kOnce);
    outlook_.reset();
  }
  Indices places;
  for (int i = 0, place = length(design.fixed); i < length(terms);
       place += design.width(terms[i++]))
    places.push_back(place);
  lay_out(terms, places, set_.width());
  is_in_ = log_ratios_ = zeros(width());
  plain_odds_.assign(width(), -kInfinity);
  special_.clear();
  const TermGraph& graph = space().graph();
  for (const int term : terms) {
    if (is_frozen(term)) continue;
    if (target_.design.width(term) > 1 || !graph.is_free(term)) {
      special_.push_back(place_of(term));
    } else {
      plain_odds_[place_of(term)] = space().log_odds(term) / kLog2;
    }
  }
}

void GlmWalker::freeze(const Indices& terms) {
  Walker::freeze(terms);
  is_any_frozen_ = true;
  forget_visits();
  for (const int term : terms) plain_odds_[place_of(term)] = -kInfinity;
  erase_where(special_, [&](int place) { return is_frozen(term_at(place)); });
}

void GlmWalker::stand_at(Stand stand) {
  for (const int place : optional_) is_in_[place] = 0;
  stand_ = std::move(stand);
  optional_.clear();
  for (const int term : stand_.terms) {
    is_in_[place_of(term)] = 1;
    for (int j = 0; j < target_.design.width(term); ++j) optional_.push_back(place_of(term) + j);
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

void GlmWalker::forget_visits() {
  visits_.clear();
  values_in_visits_ = 0;
  stand_.visit = saved_.visit = nullptr;
}

// The fit starts from the home's estimate, so it depends on nothing but the model and the home, and
// all walkers of that home can share it.
std::shared_ptr<GlmWalker::Visit> GlmWalker::make_visit() {
  if (std::exchange(stand_.quadratic, nullptr)) has_looked_ = false;
  if (!near_home_) near_home_ = target_.fits_near(home_);
  auto visit = std::make_shared<Visit>();
  const bool has_estimate = look();
  visit->fit = has_estimate && stand_.terms != home_
                   ? scorer_.remember(stand_.terms, *near_home_, [&] { return outlook_.hints(); })
                   : scorer_.remember(stand_.terms);
  if (!(std::abs(visit->fit->log_evidence - outlook_.log_evidence()) < kTrustedError))
    visit->quadratic = std::make_shared<Quadratic>(set_, local_passes_, visit->fit);
  return visit;
}

double GlmWalker::arrive() {
  if (!stand_.visit) {
    if (values_in_visits_ > kMostValuesInVisits) {
      visits_.clear();
      values_in_visits_ = 0;
    }
    std::shared_ptr<Visit>& visit = visits_[stand_.terms];
    if (!visit) {
      visit = make_visit();
      values_in_visits_ += (length(stand_.terms) + 2.0) * width();
    }
    if (std::exchange(stand_.quadratic, visit->quadratic) != visit->quadratic) has_looked_ = false;
    stand_.visit = visit;
  }
  return log2_score(stand_.terms, stand_.visit->fit->log_evidence);
}

// Under a flat prior the error of a fit is of the second order already.
double GlmWalker::refined_score() {
  const double score = arrive();
  if (target_.evidence->prior() == nullptr || score == -kInfinity) return score;
  Hints hints = look() ? outlook_.hints() : Hints();
  hints.start = {stand_.visit->fit->coefficients};
  hints.is_rough = false;
  return log2_score(stand_.terms, scorer_.log_evidence(stand_.terms, hints));
}

double GlmWalker::log2_score(const Indices& terms, double log_evidence) const {
  return ((log_evidence + space().log_odds(terms)) / kLog2) + log2_size(length(terms));
}

double GlmWalker::score() {
  if (stand_.visit) return arrive();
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
  if (stand_.visit && !stand_.visit->flips.empty()) return stand_.visit->flips[place];
  const int term = term_at(place);
  if (term < 0 || !may_flip(term, columns_in())) return -kInfinity;
  const int step = is_in_[place] == 0 ? 1 : -1;
  double log_evidence = kNotANumber;
  if (look()) {
    log_evidence = step > 0 ? outlook_.with(place, target_.design.width(term))
                            : outlook_.without(place, target_.design.width(term));
  }
  if (std::isnan(log_evidence)) return fitted_ratio(terms_after_flip(place));
  const int size = length(stand_.terms);
  return flip_ratio(log_evidence - outlook_.log_evidence(),
                    log2_size(size + step) - log2_size(size),
                    step * space().log_odds(term) / kLog2);
}

void GlmWalker::set_entries(const double* log_evidence, double rest, int leaving) {
  const double own = outlook_.log_evidence();
  double total = 0;
  for (int place = 0, end = width(); place < end; ++place) {
    const double ratio = flip_ratio(log_evidence[place] - own, rest, plain_odds_[place]);
    const bool is_open = both(plain_odds_[place] > -kInfinity, is_in_[place] == 0);
    total += log_ratios_[place] = is_open ? ratio : -kInfinity;
  }
  for (int place = 0; std::isnan(total) && place < width(); ++place) {
    if (!std::isnan(log_ratios_[place])) continue;
    log_ratios_[place] = fitted_ratio(without(terms_after_flip(place), {leaving}));
  }
}

void GlmWalker::find_flips() {
  const int size = length(stand_.terms);
  if (!look() || columns_in() == space().most_columns()) {
    for (int place = 0; place < width(); ++place) log_ratios_[place] = log_ratio(place);
    return;
  }
  set_entries(outlook_.with_each(), log2_size(size + 1) - log2_size(size), -1);
  for (const int term : stand_.terms) {
    const int place = place_of(term);
    if (plain_odds_[place] > -kInfinity) log_ratios_[place] = log_ratio(place);
  }
  for (const int place : special_) log_ratios_[place] = log_ratio(place);
}

double* GlmWalker::log_ratios() {
  if (stand_.visit && !stand_.visit->flips.empty()) {
    std::copy_n(stand_.visit->flips.data(), width(), log_ratios_.data());
  } else {
    find_flips();
    if (stand_.visit) stand_.visit->flips = log_ratios_;
  }
  return log_ratios_.data();
}

Walker::Swaps GlmWalker::swap_ratios(int place) {
  if (is_frozen(term_at(place))) return {-kInfinity, nullptr};
  const std::shared_ptr<Visit> visit = stand_.visit;
  if (visit && visit->swaps.count(place) > 0) return {log_ratio(place), visit->swaps[place].data()};
  Swaps swaps{};
  if (special_.empty() && look()) {
    swaps = {log_ratio(place), log_ratios_.data()};
    set_entries(outlook_.with_each_instead_of(place), -plain_odds_[place], term_at(place));
    log_ratios_[place] = 0;
  } else {
    swaps = Walker::swap_ratios(place);
    stand_.visit = visit;
  }
  if (visit && swaps.of_none > -kInfinity)
    visit->swaps[place].assign(swaps.of_each, swaps.of_each + width());
  return swaps;
}

std::optional<ScoredModel> GlmWalker::score_exactly(Indices terms) {
  return scorer_.score_once(std::move(terms));
}

}  // namespace bayesleaps
