#include "search/kept_models.hpp"

#include <utility>

namespace bayesleaps {
namespace {

// Purges are spaced geometrically, so that each model pays a constant for them. They come closer
// near max_models, where memory must stay bounded.
constexpr std::size_t kGrowthBetweenPurges = 4;
constexpr std::size_t kFirstPurge = 1024;
constexpr std::size_t kLeastGrowthDivisor = 8;
constexpr std::size_t kLeastGrowth = 16;

}  // namespace

KeptModels::KeptModels(const WindowOptions& options, int terms, double floor)
    : options_(options),
      log_ratio_(std::log(options.ratio)),
      floor_(floor),
      best_by_size_(options.nbest ? terms + 1 : 0) {
  require(options.ratio >= 1, "ratio must be at least 1");
  require(options.nbest.value_or(1) >= 1, "nbest must be at least 1");
  require(options.max_models >= 1, "max_models must be at least 1");
}

double KeptModels::least_kept(int terms) const {
  const bool full =
      options_.nbest && static_cast<std::int64_t>(best_by_size_[terms].size()) == *options_.nbest;
  return std::max({floor_, best_ - log_ratio_, full ? best_by_size_[terms].top() : -kInfinity});
}

std::size_t KeptModels::first_slot(const Indices& terms) const {
  return TermsHash()(terms) & (slots_.size() - 1);
}

std::size_t KeptModels::slot_of(const Indices& terms) const {
  const std::size_t mask = slots_.size() - 1;
  std::size_t slot = first_slot(terms);
  while (slots_[slot] >= 0 && models_[slots_[slot]].terms != terms) slot = (slot + 1) & mask;
  return slot;
}

void KeptModels::index_models() {
  std::size_t size = 1;
  while (size <= 2 * next_purge_) size *= 2;
  slots_.assign(size, -1);
  for (std::size_t i = 0; i < models_.size(); ++i)
    slots_[slot_of(models_[i].terms)] = static_cast<std::int64_t>(i);
}

bool KeptModels::holds(const Indices& terms) const {
  const std::lock_guard lock(mutex_);
  return slots_[slot_of(terms)] >= 0;
}

bool KeptModels::offer(ScoredModel model) {
  const std::lock_guard lock(mutex_);
  return insert(std::move(model));
}

void KeptModels::offer_all(std::vector<ScoredModel>& models) {
  if (models.empty()) return;
  const std::lock_guard lock(mutex_);
  // In a large table each look-up misses the cache, unless they are all started first.
  for (const ScoredModel& model : models) __builtin_prefetch(&slots_[first_slot(model.terms)]);
  for (ScoredModel& model : models) insert(std::move(model));
  models.clear();
}

bool KeptModels::insert(ScoredModel model) {
  assert(std::is_sorted(model.terms.begin(), model.terms.end()) && !std::isnan(model.score()));
  assert(models_.size() < slots_.size());  // Or a probe would never end.
  const double score = model.score();
  const int size = length(model.terms);
  if (score == -kInfinity || score < least_kept(size)) return false;
  if (rescue_ > -kInfinity && score < best_) return false;
  std::int64_t& place = slots_[slot_of(model.terms)];
  if (place >= 0) return false;
  place = static_cast<std::int64_t>(models_.size());
  models_.push_back(std::move(model));
  const double needed = least_kept(size);
  if (options_.nbest) {
    best_by_size_[size].push(score);
    if (static_cast<std::int64_t>(best_by_size_[size].size()) > *options_.nbest)
      best_by_size_[size].pop();
  }
  if (score > best_ || least_kept(size) > needed) ++version_;
  best_ = std::max(best_.load(), score);
  if (models_.size() >= next_purge_) purge();
  return true;
}

void KeptModels::purge() {
  std::vector<double> scores;
  std::vector<std::int64_t> of_size(best_by_size_.size());
  erase_where(models_, [&](const ScoredModel& model) {
    return model.score() < least_kept(length(model.terms));
  });
  for (const ScoredModel& model : models_) {
    // Ties may hold a size above nbest, and only nbest of them count.
    if (!options_.nbest || ++of_size[model.terms.size()] <= *options_.nbest)
      scores.push_back(model.score());
  }
  const auto most = static_cast<std::size_t>(options_.max_models);
  const std::size_t held = models_.size();
  const std::size_t unhurried = (kGrowthBetweenPurges * held) + kFirstPurge;
  const std::size_t at_limit = std::max(held + (held / kLeastGrowthDivisor), most) + kLeastGrowth;
  next_purge_ = std::min(unhurried, at_limit);
  index_models();
  if (scores.size() <= most || rescue_ > -kInfinity) return;
  const auto first_too_many = scores.begin() + options_.max_models;
  std::nth_element(scores.begin(), first_too_many, scores.end(), std::greater<>());
  rescue_ = *first_too_many + log_ratio_;
  ++version_;
}

std::vector<double> KeptModels::needed_scores(int most_terms) const {
  const std::lock_guard lock(mutex_);
  std::vector<double> needed(most_terms + 1);
  for (int size = 0; size <= most_terms; ++size) {
    needed[size] = rescue_ > -kInfinity ? std::max(best_.load(), rescue_) : least_kept(size);
  }
  return needed;
}

double KeptModels::floor() const {
  const std::lock_guard lock(mutex_);
  return rescue_ > -kInfinity ? std::max(best_.load(), rescue_) : best_ - log_ratio_;
}

std::vector<ScoredModel> KeptModels::ranked() const {
  std::vector<ScoredModel> models;
  {
    const std::lock_guard lock(mutex_);
    models = models_;
  }
  std::sort(models.begin(), models.end(), ranks_before);
  return models;
}

bool KeptModels::recover_from_overflow() {
  if (rescue_ == -kInfinity || best_ < rescue_) return false;
  rescue_ = -kInfinity;
  ++version_;
  purge();
  return true;
}

std::vector<ScoredModel> KeptModels::best_of_window(std::size_t most) {
  std::vector<ScoredModel> models = std::move(models_);
  if (rescue_ > -kInfinity) models.clear();
  // Unlike a pointer to the function, this is inlined.
  const auto order = [](const ScoredModel& a, const ScoredModel& b) { return ranks_before(a, b); };
  if (models.size() > most) {
    std::nth_element(models.begin(), models.begin() + static_cast<std::ptrdiff_t>(most),
                     models.end(), order);
    models.resize(most);
  }
  std::sort(models.begin(), models.end(), order);
  std::vector<std::int64_t> of_size(best_by_size_.size());
  erase_where(models, [&](const ScoredModel& model) {
    return (model.score() <= best_ - log_ratio_ && model.score() < best_) ||
           (options_.nbest && ++of_size[model.terms.size()] > *options_.nbest);
  });
  if (rescue_ > -kInfinity || static_cast<std::int64_t>(models.size()) > options_.max_models) {
    throw InputError(
        "the window has more than max_models = " + std::to_string(options_.max_models) +
        " models; lower ratio, or use average, which holds any number");
  }
  return models;
}

}  // namespace bayesleaps
