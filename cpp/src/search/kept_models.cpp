#include "search/kept_models.hpp"

#include <future>
#include <utility>

namespace bayesleaps {
namespace {

// Purges are spaced geometrically, so that each model pays a constant for them. They come closer
// near max_models, where memory must stay bounded.
constexpr std::size_t kGrowthBetweenPurges = 4;
constexpr std::size_t kFirstPurge = 1024;
constexpr std::size_t kLeastGrowthDivisor = 8;
constexpr std::size_t kLeastNewModels = 16;

// Fewer are sorted in less time than a thread takes to start.
constexpr std::ptrdiff_t kLeastToShare = 10'000;

// Unlike a pointer to the function, this is inlined.
constexpr auto kRanksBefore = [](const ScoredModel& a, const ScoredModel& b) {
  return ranks_before(a, b);
};

void sort_on_threads(std::vector<ScoredModel>::iterator first,
                     std::vector<ScoredModel>::iterator end, int threads) {
  if (threads < 2 || end - first < kLeastToShare) return std::sort(first, end, kRanksBefore);
  const auto middle = first + ((end - first) * (threads / 2) / threads);
  std::nth_element(first, middle, end, kRanksBefore);
  auto better = std::async(sort_on_threads, first, middle, threads / 2);
  sort_on_threads(middle, end, threads - (threads / 2));
  better.get();
}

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

std::size_t KeptModels::slot_of(const Indices& terms, std::size_t hash) const {
  const std::size_t mask = slots_.size() - 1;
  const auto holds_others = [&](std::int64_t place) {
    return place >= 0 && (hashes_[place] != hash || models_[place].terms != terms);
  };
  std::size_t slot = hash & mask;
  while (holds_others(slots_[slot])) slot = (slot + 1) & mask;
  return slot;
}

void KeptModels::index_models() {
  std::size_t size = 1;
  while (size <= 2 * next_purge_) size *= 2;
  slots_.assign(size, -1);
  for (std::size_t i = 0; i < models_.size(); ++i)
    slots_[slot_of(models_[i].terms, hashes_[i])] = static_cast<std::int64_t>(i);
}

bool KeptModels::holds(const Indices& terms) const {
  const std::lock_guard lock(mutex_);
  return slots_[slot_of(terms, TermsHash()(terms))] >= 0;
}

bool KeptModels::offer(ScoredModel model) {
  const std::size_t hash = TermsHash()(model.terms);
  const std::lock_guard lock(mutex_);
  return insert(std::move(model), hash);
}

void KeptModels::offer_all(std::vector<ScoredModel>& models) {
  if (models.empty()) return;
  std::vector<std::size_t> hashes(models.size());
  for (std::size_t i = 0; i < models.size(); ++i) hashes[i] = TermsHash()(models[i].terms);
  const std::lock_guard lock(mutex_);
  // In a large table each look-up misses the cache, unless they are all started first.
  for (const std::size_t hash : hashes) __builtin_prefetch(&slots_[hash & (slots_.size() - 1)]);
  for (std::size_t i = 0; i < models.size(); ++i) insert(std::move(models[i]), hashes[i]);
  models.clear();
}

bool KeptModels::insert(ScoredModel model, std::size_t hash) {
  assert(std::is_sorted(model.terms.begin(), model.terms.end()) && !std::isnan(model.score()));
  assert(models_.size() < slots_.size());  // Or a probe would never end.
  const double score = model.score();
  const int size = length(model.terms);
  if (score == -kInfinity || score < least_kept(size)) return false;
  if (rescue_ > -kInfinity && score < best_) return false;
  std::int64_t& place = slots_[slot_of(model.terms, hash)];
  if (place >= 0) return false;
  place = static_cast<std::int64_t>(models_.size());
  models_.push_back(std::move(model));
  hashes_.push_back(hash);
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
  std::size_t held = 0;
  for (std::size_t i = 0; i < models_.size(); ++i) {
    if (models_[i].score() < least_kept(length(models_[i].terms))) continue;
    std::swap(models_[held], models_[i]);
    hashes_[held++] = hashes_[i];
  }
  models_.resize(held);
  hashes_.resize(held);
  for (const ScoredModel& model : models_) {
    // Ties may hold a size above nbest, and only nbest of them count.
    if (!options_.nbest || ++of_size[model.terms.size()] <= *options_.nbest)
      scores.push_back(model.score());
  }
  const auto most = static_cast<std::size_t>(options_.max_models);
  const std::size_t unhurried = (kGrowthBetweenPurges * held) + kFirstPurge;
  const std::size_t at_limit =
      std::max(held + (held / kLeastGrowthDivisor), most) + kLeastNewModels;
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

std::vector<ScoredModel> KeptModels::best_of_window(std::size_t most, int threads) {
  std::vector<ScoredModel> models = std::move(models_);
  if (rescue_ > -kInfinity) models.clear();
  if (models.size() > most) {
    std::nth_element(models.begin(), models.begin() + static_cast<std::ptrdiff_t>(most),
                     models.end(), kRanksBefore);
    models.resize(most);
  }
  sort_on_threads(models.begin(), models.end(), threads);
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
