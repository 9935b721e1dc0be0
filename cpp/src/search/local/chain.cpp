// Where a walker's ratios are estimates, each move that they choose is a proposal. Its model is
// fitted, and the Metropolis-Hastings rule accepts it or not, so the posterior is still exact. The
// sums are made of estimates too. Each proposal shows the error of one, and adds it over the rate
// of such proposals, which takes away their bias.

#include "search/local/chain.hpp"

namespace bayesleaps {
namespace {

// Enough to repay a new working set's products.
constexpr int kTicksInOneSet = 64;
// Flips that the posterior does not ask for, in all terms together, for each unit of time.
constexpr double kExploration = 0.25;
// The first of them are enough to estimate the settled terms, and to let a rival in after all.
constexpr int kTicksForSettled = 4;
// Enough to tell how freely the terms that matter change places.
constexpr std::size_t kMostRecordedSwaps = 8192;
// A gap costs a step for each size in it, so a wide one is tried less often.
constexpr double kGapStepsPerTick = 4;

// As a log ratio to base 2. Such rivals change a sum by less than an estimate's last digit matters.
constexpr double kNegligibleRival = -24;

double ratio_of(double log2_ratio) {
  return std::exp2(std::min(log2_ratio, kernels::kMostLog2Ratio));
}
double chance_of(double log2_odds) { return 1 / (1 + ratio_of(-log2_odds)); }

// For one term. An estimate that is far too high would otherwise be refused without end.
constexpr double kMostProposalRate = 16;
// An estimate may be wrong by any amount, as for a column with an outlier, and only a proposal can
// show that. So every flip is explored that the prior allows.
constexpr double kDoubtedDepth = 1e8;
// Enough for a mean of each doubtful term. A flip that is all but settled tells little of those
// that matter, and no one flip may count for much. All are logs to base 2.
constexpr std::size_t kMostRecordedMisses = 1024;
constexpr double kDoubtfulRatio = 6;
constexpr double kLargestMiss = 3;
// A tilt is shrunk as if by so many flips with no error.
constexpr double kMissesOfNone = 4;
// A swap costs a fit, as a flip does. Where a tick would make more than these, flips are many too,
// and cross between rivals as well.
constexpr double kMostSwapsPerTick = 4;

// The rows of a walk's workspace: what the working set adds to each log odds, and that with the
// tilt. The kernels have three to themselves.
enum WorkspaceRow : std::uint8_t { kBoost, kLean, kScratch, kSums = kScratch + 3 };

// A chain within one working set. Given the set, the posterior is the old one with each term's
// odds divided by its chance of being there. Drawing the set anew is a Gibbs step on the two
// together.
class Walk {
 public:
  Walk(Chain& chain, const ChainPlan& plan, Walker& walker, Monitor& monitor)
      : chain_(chain),
        record_(chain.record),
        random_(chain.random),
        plan_(plan),
        walker_(walker),
        monitor_(monitor) {
    Indices terms = chain.model;
    for (const int term : walker.space().root().open) {
      if (plan.chance.empty() || random_.uniform() < plan.chance[term]) terms.push_back(term);
    }
    walker.select(sorted(terms), Walker::Stay::kLong);
    walker.expand_at(plan.home);
    rows_.reset(int{kSums} + kernels::kStepSums, walker.width());
    for (const int term : plan.chance.empty() ? Indices() : walker.selected())
      rows_[kBoost][walker.place_of(term)] = -std::log2(plan.chance[term]);
    rows_.matrix().row(kLean) = rows_.matrix().row(kBoost);
    for (const int term : plan.tilt.empty() ? Indices() : walker.selected())
      rows_[kLean][walker.place_of(term)] += plan.tilt[term];
    record_.crossings.resize(plan.jumps.size());
  }

  void run(int tick_count) {
    Indices settled = plan_.settled;
    erase_where(settled, [&](int term) { return walker_.place_of(term) < 0; });
    const int free_ticks = settled.empty() ? tick_count : std::min(tick_count, kTicksForSettled);
    walker_.move_to(chain_.model);
    if (!run_ticks(free_ticks, walker_.selected()) || free_ticks == tick_count) return;
    walker_.freeze(settled);
    run_ticks(tick_count - free_ticks, without(walker_.selected(), settled));
  }

 private:
  // Records the sums of these terms. Returns false if it was stopped: the steps so far still count.
  bool run_ticks(int count, const Indices& terms) {
    const double start = record_.time;
    try {
      if (!is_exact_) walker_.arrive();
      for (; count > 0; --count) {
        flip_for_a_while();
        swap_each_term();
        for (int index = 0; index < length(plan_.jumps); ++index) try_jump(index);
        for (const auto& [lower, upper] : plan_.gaps) try_gap(lower, upper);
        record_tick();
      }
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): `count` tells.
    }
    for (const int term : terms) {
      const int place = walker_.place_of(term);
      for (int kind = 0; kind < kernels::kStepSums; ++kind)
        record_.sums[kind][term] += rows_[kSums + kind][place];
      const double in = sum(kernels::kConditional, place);
      // Noise in the corrections can make it negative, and a limit would bias it.
      const double out = record_.time - start - in;
      record_.exposure[term] += in + (plan_.chance.empty() ? out : out / plan_.chance[term]);
    }
    rows_.matrix().bottomRows(kernels::kStepSums).setZero();
    return count == 0;
  }

  void count_step() {
    ++chain_.steps;
    if (--steps_to_poll_ > 0) return;
    steps_to_poll_ = walker_.steps_between_polls();
    if (monitor_.should_stop()) throw Cancelled();
  }

  void flip_for_a_while() {
    kernels::Step step{};
    step.boost = rows_[kLean];
    step.width = walker_.width();
    step.exploration = kExploration / step.width;
    step.depth = is_exact_ ? kernels::kExploredDepth : kDoubtedDepth;
    step.most_rate = is_exact_ ? kInfinity : kMostProposalRate;
    step.time_left = kTimeOfTick;
    step.scratch = rows_[kScratch];
    step.sums = rows_[kSums];
    for (std::size_t size = chain_.model.size();;) {
      count_step();
      step.uniform = random_.uniform();
      step.exponential = random_.exponential();
      step.log_ratios = walker_.log_ratios();
      step.is_in = walker_.is_in();
      const int place = kernels_.take_step(step);
      step.time_left -= step.time;
      record_.time += step.time;
      if (size >= record_.at_size.size()) record_.at_size.resize(size + 1);
      ChainRecord::AtSize& at = record_.at_size[size];
      at.time += step.time;
      at.entries += step.entries;
      at.exits += step.exits;
      if (place < 0) return;
      const bool enters = step.is_in[place] == 0;
      if (is_exact_) {
        walker_.flip(place);
      } else if (!try_flip(place, step.log_ratios[place], step.exploration,
                           enters ? at.entries : at.exits)) {
        continue;
      }
      size = enters ? size + 1 : size - 1;
    }
  }

  double& sum(kernels::StepSum kind, int place) { return rows_[int{kSums} + kind][place]; }

  // Makes the move, and returns its exact log ratio. It can be undone by restore().
  double propose(std::initializer_list<int> places) {
    const double before = walker_.arrive();
    walker_.save();
    for (const int place : places) walker_.flip(place);
    return walker_.arrive() - before;
  }

  bool settle(double acceptance) {
    const bool is_accepted = random_.uniform() < acceptance;
    if (!is_accepted) walker_.restore();
    return is_accepted;
  }

  bool try_flip(int place, double estimate, double exploration, double& flips_of_its_kind) {
    const auto rate = [&](double log) {
      return std::min(kernels::flip_rate(log, ratio_of(log), exploration, kDoubtedDepth),
                      kMostProposalRate);
    };
    const double sign = walker_.is_in()[place] == 0 ? 1 : -1;
    const double boost = sign * rows_[kBoost][place];
    const double lean = sign * rows_[kLean][place];
    const double forward = rate(estimate + lean);
    const double exact = propose({place}) + boost;
    const double acceptance =
        exact == -kInfinity
            ? 0
            : std::min(1.0, ratio_of(exact) * rate(walker_.log_ratio(place) - lean) / forward);
    sum(kernels::kConditional, place) +=
        sign * (chance_of(exact) - chance_of(estimate + lean)) / forward;
    sum(kernels::kFlux, place) += acceptance - 1;
    flips_of_its_kind += acceptance - 1;
    if (std::abs(estimate + lean) < kDoubtfulRatio && record_.misses.size() < kMostRecordedMisses) {
      record_.misses.emplace_back(
          walker_.term_at(place),
          sign * (lean - boost + std::clamp(exact - estimate - lean, -kLargestMiss, kLargestMiss)));
    }
    sum(kernels::kDrift, place) += sign * (acceptance - 1);
    return settle(acceptance);
  }

  // The log chance that a swap from the walker's model hands the place to this other one, and the
  // conditional of the term that then has it, and of the one that has it now.
  struct Handover {
    double log_chance;
    double conditional;
    double own_conditional;
  };
  [[nodiscard]] Handover handover(const Walker::Swaps& swaps, int place, int other) const {
    const int width = walker_.width();
    const auto logs =
        Eigen::ArrayXd::Map(swaps.of_each, width) + Eigen::ArrayXd::Map(rows_[kLean], width);
    const double top = logs.maxCoeff();
    double total = 0;
    for (int each = 0; each < width; ++each) {
      if (logs[each] > top + kNegligibleRival) total += std::exp2(logs[each] - top);
    }
    return {logs[other] - top - std::log2(total), chance_of(logs[other] - swaps.of_none),
            chance_of(logs[place] - swaps.of_none)};
  }

  bool try_swap(const Walker::Swaps& swaps, int place, int entering) {
    const Handover forward = handover(swaps, place, entering);
    const double exact =
        propose({place, entering}) + rows_[kBoost][entering] - rows_[kBoost][place];
    Handover back{-kInfinity, 0, 0};
    if (exact > -kInfinity) {
      const Walker::Swaps reverse = walker_.swap_ratios(entering);
      if (reverse.of_none > -kInfinity) back = handover(reverse, entering, place);
    }
    const double acceptance =
        std::exp2(std::min(0.0, exact + back.log_chance - forward.log_chance));
    sum(kernels::kDrift, entering) += acceptance - 1;
    sum(kernels::kDrift, place) += 1 - acceptance;
    sum(kernels::kTaken, entering) +=
        ((acceptance * back.own_conditional) - forward.conditional) / plan_.swap_chance;
    sum(kernels::kTaken, place) += (1 - acceptance) * forward.own_conditional / plan_.swap_chance;
    return settle(acceptance);
  }

  // A model is its terms in any order, all orders being equally likely. Each step redraws one
  // entry of that list.
  void swap_each_term() {
    Indices terms = walker_.terms();
    for (int i = 1; i < length(terms); ++i) std::swap(terms[i], terms[random_.below(i + 1)]);
    const bool is_recorded = record_.swaps.size() < kMostRecordedSwaps;
    kernels::Swap swap{};
    swap.boost = rows_[kLean];
    swap.width = walker_.width();
    swap.chance = plan_.swap_chance;
    swap.scratch = rows_[kScratch];
    swap.sums = rows_[kSums];
    for (const int term : terms) {
      swap.place = walker_.place_of(term);
      const Walker::Swaps swaps = walker_.swap_ratios(swap.place);
      if (swaps.of_none == -kInfinity) {
        sum(kernels::kTaken, swap.place) += 1;
        continue;
      }
      count_step();
      swap.log_ratios = swaps.of_each;
      swap.log_ratio_of_none = swaps.of_none;
      swap.uniform = random_.uniform();
      const int entering = kernels_.choose_swap(swap);
      if (entering == swap.place || (swap.chance < 1 && random_.uniform() > swap.chance)) continue;
      if (is_exact_) {
        walker_.flip(swap.place);
        walker_.flip(entering);
      } else if (!try_swap(swaps, swap.place, entering)) {
        continue;
      }
      if (is_recorded) record_.swaps.emplace_back(term, walker_.term_at(entering));
    }
    record_.ticks_of_swaps += is_recorded ? 1 : 0;
  }

  // A jump is its own inverse, so the Metropolis rule needs only the scores.
  void try_jump(int index) {
    const Jump& jump = plan_.jumps[index];
    if (random_.uniform() > jump.chance) return;
    const auto is_at = [&](const Indices& in, const Indices& out) {
      const auto held = [&](int term) { return walker_.holds(term); };
      return std::all_of(in.begin(), in.end(), held) && std::none_of(out.begin(), out.end(), held);
    };
    const bool is_at_one = is_at(jump.one, jump.other);
    if (!is_at_one && !is_at(jump.other, jump.one)) return;
    count_step();
    const double before = walker_.arrive();
    walker_.save();
    const bool is_model = walker_.flip_all(joined(jump.one, jump.other));
    const double acceptance = is_model ? std::exp2(std::min(0.0, walker_.arrive() - before)) : 0;
    if (random_.uniform() > acceptance) walker_.restore();
    record_.crossings[index] += acceptance;
    double* drift = rows_[int{kSums} + kernels::kDrift];
    const double towards_other = is_at_one ? acceptance : -acceptance;
    for (const int term : jump.one) drift[walker_.place_of(term)] -= towards_other;
    for (const int term : jump.other) drift[walker_.place_of(term)] += towards_other;
  }

  // The square roots of the ratios of all the entries, or of all the exits, as shares of their sum.
  // Returns the log of that sum.
  double weigh_flips(const double* log_ratios, bool entries, Vector& shares) const {
    shares.assign(walker_.width(), -kInfinity);
    for (int place = 0; place < length(shares); ++place) {
      const double boost = entries ? rows_[kBoost][place] : -rows_[kBoost][place];
      if ((walker_.is_in()[place] == 0) == entries) shares[place] = (log_ratios[place] + boost) / 2;
    }
    const double top = *std::max_element(shares.begin(), shares.end());
    if (top == -kInfinity) return top;
    double total = 0;
    for (double& share : shares) total += share = std::exp2(share - top);
    for (double& share : shares) share /= total;
    return top + std::log2(total);
  }

  // Adds or drops terms one by one until the gap is crossed. With these weights, the Metropolis
  // ratio of the whole path is the product of the forward sums over that of the backward sums,
  // times what the estimates have missed of the two ends' ratio.
  void try_gap(int lower, int upper) {
    const int size = length(walker_.terms());
    if ((size != lower && size != upper) || random_.uniform() * (upper - lower) > kGapStepsPerTick)
      return;
    const bool upwards = size == lower;
    double log_ratio = is_exact_ ? 0 : -walker_.arrive();
    walker_.save();
    Vector shares;
    int last = -1;
    for (int done = 0; log_ratio > -kInfinity; ++done) {
      count_step();
      const double* log_ratios = walker_.log_ratios();
      if (done > 0)
        log_ratio -=
            weigh_flips(log_ratios, !upwards, shares) - (is_exact_ ? 0 : log_ratios[last] / 2);
      if (done == upper - lower) break;
      log_ratio += weigh_flips(log_ratios, upwards, shares);
      if (!(log_ratio > -kInfinity)) break;
      std::partial_sum(shares.begin(), shares.end(), shares.begin());
      const auto drawn =
          std::lower_bound(shares.begin(), shares.end(), random_.uniform() * shares.back());
      last = static_cast<int>(drawn - shares.begin());
      if (!is_exact_) log_ratio -= log_ratios[last] / 2;
      walker_.flip(last);
      if (!is_exact_ && walker_.arrive() == -kInfinity) log_ratio = -kInfinity;
    }
    if (!is_exact_) log_ratio += walker_.arrive();
    if (!(log_ratio > -random_.exponential() / kLog2)) walker_.restore();
  }

  void record_tick() {
    chain_.model = walker_.terms();
    if (++record_.ticks % record_.stride != 0) return;
    record_.draws.emplace_back(chain_.model, walker_.arrive() * kLog2);
    if (record_.draws.size() == kMostDraws) record_.halve_draws();
  }

  Chain& chain_;
  ChainRecord& record_;
  Random& random_;
  const ChainPlan& plan_;
  Walker& walker_;
  Monitor& monitor_;
  const kernels::Table& kernels_ = kernels::table();
  const bool is_exact_ = walker_.is_exact();
  Block rows_;
  int steps_to_poll_ = 0;
};

}  // namespace

ChainRecord::ChainRecord(int terms) : exposure(terms) {
  for (auto& sum : sums) sum.assign(terms, 0);
}

void ChainRecord::halve_draws() {
  const std::size_t half = draws.size() / 2;
  for (std::size_t i = 0; i < half; ++i) draws[i] = std::move(draws[(2 * i) + 1]);
  draws.resize(half);
  stride *= 2;
}

void tune_proposals(const std::vector<Chain>& chains, ChainPlan& plan) {
  plan.tilt.assign(chains[0].record.exposure.size(), 0);
  Vector counts(plan.tilt.size(), kMissesOfNone);
  double swaps = 0;
  double ticks = 0;
  for (const Chain& chain : chains) {
    for (const auto& [term, miss] : chain.record.misses)
      plan.tilt[term] += (miss - plan.tilt[term]) / ++counts[term];
    swaps += length(chain.record.swaps);
    ticks += static_cast<double>(chain.record.ticks_of_swaps);
  }
  if (plan.swap_chance == 1 && swaps > kMostSwapsPerTick * ticks)
    plan.swap_chance = kMostSwapsPerTick * ticks / swaps;
}

void Chain::advance(const ChainPlan& plan, int tick_count, Walker& walker, Monitor& monitor) {
  const bool has_sets = !plan.chance.empty() || !plan.settled.empty();
  const int sets = has_sets ? (tick_count + kTicksInOneSet - 1) / kTicksInOneSet : 1;
  try {
    for (int set = 0; set < sets && !monitor.should_stop(); ++set)
      Walk(*this, plan, walker, monitor).run((tick_count + set) / sets);
  } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the chain stays where it is.
  }
}

}  // namespace bayesleaps
