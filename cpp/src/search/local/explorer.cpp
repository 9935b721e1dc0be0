#include "search/local/explorer.hpp"

namespace bayesleaps {
namespace {

// Models this far below the window, in log score, may still lead into it.
constexpr double kMargin = 4;
constexpr std::size_t kMostWaiting = 100'000;
constexpr std::size_t kSeenSlots = 1 << 18;
constexpr int kExpansionsPerStep = 16;
// Most trees are done by then.
constexpr double kQuietSeconds = 0.02;

}  // namespace

Explorer::Explorer(Walkers::Factory make_walker, KeptModels& kept, Monitor& monitor)
    : kept_(kept),
      monitor_(monitor),
      alone_(monitor.on_one_thread()),
      walkers_(alone_, std::move(make_walker)) {}

void Explorer::consider(Indices terms, double score) {
  const std::size_t hash = TermsHash()(terms);
  if (std::exchange(seen_[hash % kSeenSlots], hash) == hash || expanded_.count(hash) > 0) return;
  if (score > needed_ - 1e-3 && !kept_.holds(terms)) {
    if (auto model = walkers_[0].score_exactly(terms); model && kept_.offer(std::move(*model))) {
      steps_at_last_find_ = steps_;
    }
  }
  if (frontier_.size() == kMostWaiting && score < frontier_.rbegin()->first) return;
  frontier_.emplace(score, std::move(terms));
  if (frontier_.size() > kMostWaiting) frontier_.erase(std::prev(frontier_.end()));
}

void Explorer::expand(const Indices& model) {
  Walker& walker = walkers_[0];
  const Indices& selected = walker.selected();
  if (!std::includes(selected.begin(), selected.end(), model.begin(), model.end())) {
    walker.select(sorted(joined(finder_->working_set(), model)));
    walker.move_to(model);
  }
  Indices differing;
  const Indices present = walker.terms();
  std::set_symmetric_difference(present.begin(), present.end(), model.begin(), model.end(),
                                std::back_inserter(differing));
  if (!walker.flip_all(differing)) return;
  const double score = walker.score();
  const auto offer = [&](const double* log_ratios, double base, int skipped) {
    const double least = ((needed_ - kMargin) / kLog2) - score - base;
    for (int place = 0; place < walker.width(); ++place) {
      if (log_ratios[place] > least && place != skipped && !monitor_.should_stop()) {
        consider(walker.terms_after_flip(place), (score + base + log_ratios[place]) * kLog2);
      }
    }
  };
  offer(walker.log_ratios(), 0, -1);
  for_each_removal(walker, monitor_, offer);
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
  for (const ScoredModel& mode : finder_->modes()) consider(mode.terms, mode.score());
  // Each new best mode is worth a scan, and other modes are as the steps double.
  for (const ScoredModel& mode : finder_->modes()) {
    if (scanned_.insert(TermsHash()(mode.terms)).second) {
      const Indices terms = mode.terms;
      if (steps_ > 1) finder_->widen(terms);
      frontier_.emplace(mode.score(), terms);
      break;
    }
    if ((steps_ & (steps_ - 1)) != 0) break;
  }
  Walker& walker = walkers_[0];
  if (walker.selected() != finder_->working_set()) walker.select(finder_->working_set());
  walker.move_to(finder_->modes()[0].terms);
  for (int i = 0; i < kExpansionsPerStep && !frontier_.empty() && !monitor_.should_stop(); ++i) {
    refresh_needed();
    const auto next = frontier_.extract(frontier_.begin());
    if (next.value().first < needed_ - kMargin) frontier_.clear();
    // Models of the window are unfinished business, whoever found them.
    const bool is_new = expanded_.insert(TermsHash()(next.value().second)).second;
    if (is_new && next.value().first > needed_) steps_at_last_find_ = steps_;
    expand(next.value().second);
  }
}

void Explorer::take_turn() {
  for (double now = monitor_.seconds(); !monitor_.should_stop();) {
    const bool fruitful = steps_ < 100 + (2 * steps_at_last_find_);
    const bool pressed = monitor_.share_of_time() > 0.05;
    const double share = !fruitful ? 0.01 : pressed || now > 1 ? 0.5 : 0.05;
    if (seconds_ >= share * (now - (pressed ? 0 : kQuietSeconds))) return;
    step();
    const double before = std::exchange(now, monitor_.seconds());
    seconds_ += now - before;
  }
}

void Explorer::run_to_end() {
  do {
    step();
  } while (steps_ < 1000 + (4 * steps_at_last_find_) && !monitor_.should_stop());
}

}  // namespace bayesleaps
