#include "search/local/explorer.hpp"

namespace bayesleaps {
namespace {

// Models this far below the window, in log score, may still lead into it.
constexpr double kMargin = 4;
// Each of the frontier and the table of models seen takes about 2 MB.
constexpr std::size_t kMostWaiting = 20'000;
constexpr std::size_t kSeenSlots = 1 << 18;
// Between two climbs from new starts. A step stays short, since the tree waits for it.
constexpr int kExpansionsPerStep = 16;
// Far more than a walker's score can differ from the final one.
constexpr double kWalkerError = 1e-3;
// The same for estimates, most of the time. Any that this misses is offered when it is expanded.
constexpr double kErrorOfEstimates = 1;
// Its share of the time. While it finds models that follows the share of the limit that has passed,
// within these bounds, since it matters mostly to a search that is stopped.
constexpr double kLeastShare = 0.05;
constexpr double kMostShare = 0.5;
constexpr double kShareWhenFruitless = 0.01;
// It counts as fruitless after so many steps, and this multiple of those up to its last find:
// beside a tree, and where it is all that there is.
struct Patience {
  [[nodiscard]] bool lasts(std::int64_t steps, std::int64_t at_last_find) const {
    return steps < least + (multiple * at_last_find);
  }
  int least;
  int multiple;
};
constexpr Patience kBesideTree{100, 2};
constexpr Patience kAlone{1000, 4};
// Most trees are done by then.
constexpr double kQuietSeconds = 0.02;

// A model's key changes by one term's when that term flips.
std::uint64_t key_of(int term) { return Random::mix(term + 1); }
std::uint64_t key_of(const Indices& terms) {
  std::uint64_t key = 0;
  for (const int term : terms) key ^= key_of(term);
  return key;
}

}  // namespace

Explorer::Explorer(Walkers::Factory make_walker, KeptModels& kept, Monitor& monitor)
    : kept_(kept),
      monitor_(monitor),
      alone_(monitor.on_one_thread()),
      walkers_(alone_, std::move(make_walker)) {}

bool Explorer::is_new(std::uint64_t key) {
  return std::exchange(seen_[key % kSeenSlots], key) != key && expanded_.count(key) == 0;
}

void Explorer::offer(const Indices& terms, double score) {
  const double error = walkers_[0].is_exact() ? kWalkerError : kErrorOfEstimates;
  if (!(score > needed_ - error) || kept_.holds(terms)) return;
  if (kept_.version() > 0 && monitor_.should_stop()) return;
  if (auto model = walkers_[0].score_exactly(terms); model && kept_.offer(std::move(*model))) {
    steps_at_last_find_ = steps_;
  }
}

void Explorer::consider(Indices terms, double score) {
  offer(terms, score);
  frontier_.emplace(score, std::move(terms));
  if (frontier_.size() > kMostWaiting) frontier_.erase(std::prev(frontier_.end()));
}

void Explorer::expand(const Indices& model) {
  Walker& walker = walkers_[0];
  const Indices& selected = walker.selected();
  if (!std::includes(selected.begin(), selected.end(), model.begin(), model.end())) {
    walker.select(sorted(joined(finder_->working_set(), model)), Walker::Stay::kLong);
    walker.move_to(model);
  }
  if (!walker.flip_all(differing_terms(walker.terms(), model))) return;
  const double score = walker.arrive();
  if (!walker.is_exact()) offer(model, score * kLog2);
  const std::uint64_t model_key = key_of(model);
  const auto consider_all = [&](const double* log_ratios, int leaving) {
    const double lowest = frontier_.size() < kMostWaiting
                              ? needed_ - kMargin
                              : std::min(needed_, frontier_.rbegin()->first);
    const double least = (lowest / kLog2) - score;
    const std::uint64_t key = model_key ^ (leaving < 0 ? 0 : key_of(walker.term_at(leaving)));
    for (int place = 0; place < walker.width(); ++place) {
      if (log_ratios[place] > least && place != leaving &&
          is_new(key ^ key_of(walker.term_at(place)))) {
        Indices terms = walker.terms_after_flip(place);
        if (leaving >= 0) terms = without(std::move(terms), {walker.term_at(leaving)});
        consider(std::move(terms), (score + log_ratios[place]) * kLog2);
      }
    }
  };
  consider_all(walker.log_ratios(), -1);
  for_each_swap(walker, monitor_, [&](const Walker::Swaps& swaps, int leaving) {
    consider_all(swaps.of_each, leaving);
  });
}

void Explorer::step() {
  if (steps_++ == 0) {
    seen_.assign(kSeenSlots, 1);
    finder_.emplace(walkers_, alone_, 0).start();
  } else {
    finder_->restart();
  }
  if (finder_->modes().empty()) return;
  const auto refresh_needed = [&] {
    const std::vector<double> needed = kept_.needed_scores(
        std::min(walkers_[0].space().terms(), walkers_[0].space().most_columns()));
    needed_ = *std::min_element(needed.begin(), needed.end());
  };
  for (const ScoredModel& mode : finder_->modes()) {
    if (is_new(key_of(mode.terms))) consider(mode.terms, mode.score());
  }
  // Each new best mode is worth a scan, and other modes are as the steps double.
  for (const ScoredModel& mode : finder_->modes()) {
    if (scanned_.insert(key_of(mode.terms)).second) {
      const Indices terms = mode.terms;
      if (steps_ > 1) finder_->widen(terms);
      frontier_.emplace(mode.score(), terms);
      break;
    }
    if ((steps_ & (steps_ - 1)) != 0) break;
  }
  finder_->walker_at(finder_->modes()[0].terms);
  for (int i = 0; i < kExpansionsPerStep && !frontier_.empty() && !monitor_.should_stop(); ++i) {
    refresh_needed();
    const auto next = frontier_.extract(frontier_.begin());
    if (next.value().first < needed_ - kMargin) frontier_.clear();
    // Models of the window are unfinished business, whoever found them.
    const bool first_time = expanded_.insert(key_of(next.value().second)).second;
    if (first_time && next.value().first > needed_) steps_at_last_find_ = steps_;
    expand(next.value().second);
  }
}

void Explorer::take_turn() {
  for (double now = monitor_.seconds(); !monitor_.should_stop();) {
    const bool fruitful = kBesideTree.lasts(steps_, steps_at_last_find_);
    const bool pressed = monitor_.share_of_time() > kLeastShare;
    const double share = fruitful ? std::clamp(monitor_.share_of_time(), kLeastShare, kMostShare)
                                  : kShareWhenFruitless;
    if (seconds_ >= share * (now - (pressed ? 0 : kQuietSeconds))) return;
    step();
    const double before = std::exchange(now, monitor_.seconds());
    seconds_ += now - before;
  }
}

void Explorer::offer_any_model() {
  if (!finder_) finder_.emplace(walkers_, alone_, 0);
  finder_->settle();
  if (!finder_->modes().empty()) kept_.offer(finder_->modes()[0]);
}

void Explorer::run_to_end() {
  do {
    step();
  } while (kAlone.lasts(steps_, steps_at_last_find_) && !monitor_.should_stop());
}

}  // namespace bayesleaps
