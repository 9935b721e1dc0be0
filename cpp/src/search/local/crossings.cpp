#include "search/local/crossings.hpp"

#include <set>

namespace bayesleaps {
namespace {

// As a log ratio to base 2. A chain crosses a shallower valley by itself, every dozen ticks or so.
constexpr double kLeastValley = 4;
// In all, for each tick. A jump costs several steps where it applies.
constexpr double kModeJumpsPerTick = 2;
constexpr double kHeredityJumpsPerTick = 0.5;
// Past this, as in a long chain, a term is paired only with its nearest parent.
constexpr int kMostParents = 16;
// A jump that is always accepted must not always be tried, or the chain would alternate.
constexpr double kMostChance = 0.5;
// A size is in a gap if some on each side of it have this much more log mass.
constexpr double kLeastGap = 7;

using Sides = std::pair<Indices, Indices>;

struct Waypoint {
  Indices terms;
  double score;
};

// The best flip or swap among these terms, as places.
Indices best_move(Walker& walker, const Indices& terms) {
  double best = -kInfinity;
  Indices move;
  for (const int term : terms) {
    const int place = walker.place_of(term);
    if (const double ratio = walker.log_ratio(place); ratio > best) best = ratio, move = {place};
  }
  for (const int term : best < 0 ? terms : Indices()) {
    if (!walker.holds(term)) continue;
    const Walker::Swaps swaps = walker.swap_ratios(walker.place_of(term));
    for (const int other : swaps.of_none > -kInfinity ? terms : Indices()) {
      const int place = walker.place_of(other);
      if (other == term || swaps.of_each[place] <= best) continue;
      best = swaps.of_each[place];
      move = {walker.place_of(term), place};
    }
  }
  return move;
}

// Makes a move. Returns whether the walker's estimates of it, either way, are too poor for a chain
// to make it.
bool is_misjudged(const Indices& move, Walker& walker) {
  const auto estimate = [&](int first, int last) {
    if (first == last) return walker.log_ratio(first);
    const Walker::Swaps swaps = walker.swap_ratios(first);
    return swaps.of_none > -kInfinity ? swaps.of_each[last] : swaps.of_none;
  };
  const double before = walker.arrive();
  const double forward = walker.is_exact() ? 0 : estimate(move.front(), move.back());
  for (const int place : move) walker.flip(place);
  if (walker.is_exact()) return false;
  const double exact = walker.arrive() - before;
  return std::abs(forward - exact) > kLeastValley ||
         std::abs(estimate(move.back(), move.front()) + exact) > kLeastValley;
}

// The greedy way from the walker's model to another. Where it is blocked, it has a hole of no
// score.
std::vector<Waypoint> path_to(const ScoredModel& end, Walker& walker, Monitor& monitor) {
  std::vector<Waypoint> path{{walker.terms(), walker.arrive()}};
  while (path.back().terms != end.terms) {
    monitor.throw_if_cancelled();
    const Indices move = best_move(walker, differing_terms(path.back().terms, end.terms));
    if (move.empty() || is_misjudged(move, walker)) path.push_back({{}, -kInfinity});
    path.push_back(move.empty() ? Waypoint{end.terms, end.score() / kLog2}
                                : Waypoint{walker.terms(), walker.arrive()});
  }
  return path;
}

// From the peak before each valley to the peak after it, so that a jump holds only the terms that
// must move together. A peak far below both ends is part of a valley.
void add_valleys(const std::vector<Waypoint>& path, std::set<Sides>& valleys) {
  const double least_peak = std::min(path.front().score, path.back().score) - kLeastValley;
  int peak = 0;
  double floor = path[0].score;
  for (int i = 1; i < length(path); ++i) {
    const double score = path[i].score;
    const bool is_peak = i + 1 == length(path) || (path[i + 1].score < score && score > least_peak);
    const bool is_across = is_peak && std::min(score, path[peak].score) > floor + kLeastValley;
    if (is_across) {
      const Indices& from = path[peak].terms;
      valleys.insert(std::minmax(without(from, path[i].terms), without(path[i].terms, from)));
    }
    if (is_across || (score > path[peak].score && floor + kLeastValley >= path[peak].score)) {
      peak = i;
      floor = score;
    }
    floor = std::min(floor, score);
  }
}

void add_jumps(const std::set<Sides>& all, double per_tick, std::vector<Jump>& jumps) {
  for (const auto& [one, other] : all)
    jumps.push_back({one, other, std::min(kMostChance, per_tick / length(all))});
}

}  // namespace

std::vector<Jump> find_jumps(ModeFinder& finder, Monitor& monitor, int& between_modes) {
  const std::vector<ScoredModel>& modes = finder.modes();
  std::set<Sides> valleys;
  for (int i = 1; i < length(modes) && modes[i].score() > modes[0].score() - kModeDepth; ++i) {
    if (monitor.should_stop()) break;
    add_valleys(path_to(modes[0], finder.walker_at(modes[i].terms), monitor), valleys);
  }
  // An interaction may pay where its parents alone do not.
  const ModelSpace& space = finder.space();
  std::set<Sides> families;
  for (const int term : space.root().open) {
    const Indices parents = without(space.graph().ancestors[term], space.root().in);
    if (!parents.empty()) families.emplace(Indices(), sorted(joined(parents, {term})));
    for (const int parent : parents) {
      if (length(parents) <= kMostParents ||
          length(space.graph().ancestors[parent]) + 1 == length(space.graph().ancestors[term]))
        families.emplace(Indices(), sorted({parent, term}));
    }
  }
  std::vector<Jump> jumps;
  add_jumps(valleys, kModeJumpsPerTick, jumps);
  between_modes = length(jumps);
  add_jumps(families, kHeredityJumpsPerTick, jumps);
  return jumps;
}

std::vector<std::pair<int, int>> find_gaps(const ModelSpace& space) {
  const int least = length(space.root().in);
  const int open = length(space.root().open);
  const int count = std::min(open, space.most_columns() - least) + 1;
  Vector mass;
  for (double log_models = 0; length(mass) < count;) {
    const int size = length(mass);
    mass.push_back(space.log_size(least + size) + log_models);
    log_models += std::log((open - size) / (size + 1.0));
  }
  Vector most_above(count + 1, -kInfinity);
  for (int size = count - 1; size >= 0; --size)
    most_above[size] = std::max(most_above[size + 1], mass[size]);
  std::vector<std::pair<int, int>> gaps;
  double most_below = -kInfinity;
  for (int size = 0, last = -1; size < count; ++size) {
    if (mass[size] == -kInfinity || mass[size] < std::min(most_below, most_above[size]) - kLeastGap)
      continue;
    if (last >= 0 && size > last + 1) gaps.emplace_back(least + last, least + size);
    last = size;
    most_below = std::max(most_below, mass[size]);
  }
  return gaps;
}

}  // namespace bayesleaps
