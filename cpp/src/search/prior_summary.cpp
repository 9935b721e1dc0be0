#include "search/prior_summary.hpp"

#include <Eigen/Core>
#include <map>

#include "support/random.hpp"

namespace bayesleaps {
namespace {

// Either takes some 20 ms: so many cells of the counting tables, or so many Gibbs steps.
constexpr double kMostCountingWork = 1e6;
constexpr double kSamplingSteps = 1e6;
// However many terms there are, each is drawn so often. One sweep in ten is warm-up.
constexpr int kLeastSweeps = 20;
constexpr int kSweepsForEachWarmUp = 10;

// Sums are rescaled when a log weight is this far above their unit, well short of overflow.
constexpr double kLargestLogWeight = 100;
// A log weight whose exp is all but 0, and yet positive.
constexpr double kLeastLogWeight = -700;

class Prior {
 public:
  explicit Prior(const ModelSpace& space)
      : space_(space), graph_(space.graph()), certain_(space.root().in) {
    std::vector<bool> certain(space.terms());
    for (const int term : certain_) certain[term] = true;
    int columns = 0;
    for (int term = 0; term < space.terms(); ++term) {
      if (certain[term] || space.is_impossible(term) || width(term) == 0) continue;
      const bool is_leaf = graph_.descendants[term].empty() && graph_.rivals[term].empty();
      (is_leaf ? leaves_ : parents_).push_back(term);
      columns += width(term);
      extra_columns_ += width(term) - 1;
    }
    room_ = space.size_cap() - space.count_columns(certain_);
    if (room_ >= columns) extra_columns_ = 0;
    capped_ = room_ < columns;
    most_terms_ = std::min(room_, length(leaves_) + length(parents_));
    extra_columns_ = std::min(extra_columns_, room_);
    out_.inclusion.resize(space.terms());
    out_.size_probability.resize(space.terms() + 1);
  }

  PriorSummary summarise() {
    const double states = (most_terms_ + 1.0) * (extra_columns_ + 1.0);
    if (!space_.has_odds() && !graph_.has_rules() && extra_columns_ == 0) {
      count_exchangeable();
    } else if (const auto choices =
                   choices_of_parents(kMostCountingWork / states / (length(leaves_) + 1));
               !choices.empty()) {
      for (const Indices& chosen : choices) count_given(chosen);
    } else {
      sample();
    }
    const double total =
        std::accumulate(out_.size_probability.begin(), out_.size_probability.end(), 0.0);
    for (double& value : out_.inclusion) value /= total;
    for (double& value : out_.size_probability) value /= total;
    for (const int term : certain_) out_.inclusion[term] = 1;
    if (space_.has_odds() && !graph_.has_rules() && !capped_) {
      for (const int term : leaves_)
        out_.inclusion[term] = 1 / (1 + std::exp(-space_.log_odds(term)));
    }
    return out_;
  }

 private:
  [[nodiscard]] int width(int term) const { return space_.width(term); }
  [[nodiscard]] int extra(int term) const { return capped_ ? width(term) - 1 : 0; }
  [[nodiscard]] double log_size(int added) const {
    return space_.log_size(length(certain_) + added);
  }

  // Sums are kept relative to the largest weight so far.
  double relative(double log_weight) {
    if (log_weight > reference_ + kLargestLogWeight) {
      const double shrink = std::exp(reference_ - log_weight);
      for (double& value : out_.inclusion) value *= shrink;
      for (double& value : out_.size_probability) value *= shrink;
      reference_ = log_weight;
    }
    return log_weight == -kInfinity ? 0 : std::exp(log_weight - reference_);
  }

  void count_exchangeable() {
    const double count = length(leaves_);
    std::vector<double> log_masses;
    for (double size = 0, log_models = 0; size <= most_terms_; ++size) {
      log_masses.push_back(log_models + log_size(static_cast<int>(size)));
      log_models += std::log((count - size) / (size + 1));
    }
    reference_ = *std::max_element(log_masses.begin(), log_masses.end());
    double terms = 0;
    for (int size = 0; size <= most_terms_; ++size) {
      terms += size * (out_.size_probability[certain_.size() + size] = relative(log_masses[size]));
    }
    for (const int term : leaves_) out_.inclusion[term] = terms / count;
  }

  // `chosen` ascends.
  [[nodiscard]] bool lacks_parent(int term, const Indices& chosen) const {
    const Indices& needed = graph_.ancestors[term];
    if (needed.size() > chosen.size() + certain_.size()) return true;
    return std::any_of(needed.begin(), needed.end(), [&](int ancestor) {
      return !std::binary_search(chosen.begin(), chosen.end(), ancestor) &&
             !contains(certain_, ancestor);
    });
  }

  // The sets of them that the rules allow, or none if those are more than `most`.
  [[nodiscard]] std::vector<Indices> choices_of_parents(double most) const {
    Indices order = parents_;
    std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
      return graph_.ancestors[a].size() < graph_.ancestors[b].size();
    });
    std::vector<Indices> choices(1);
    for (const int term : order) {
      for (int i = 0, count = length(choices); i < count && length(choices) <= most; ++i) {
        if (lacks_parent(term, choices[i]) || graph_.clashes(term, choices[i])) continue;
        Indices& grown = choices.emplace_back(Indices(choices[i]));
        grown.insert(std::upper_bound(grown.begin(), grown.end(), term), term);
      }
    }
    if (length(choices) > most) choices.clear();
    return choices;
  }

  // Given which parents are in, the other terms are free, and a recursion over them counts by
  // terms and by columns beyond one a term.
  void count_given(const Indices& chosen) {
    Indices free = leaves_;
    erase_where(free, [&](int term) { return lacks_parent(term, chosen); });
    using Table = Eigen::ArrayXXd;
    const int room = room_ - space_.count_columns(chosen);
    if (room < 0) return;
    const int rows = std::min(room, length(free)) + 1;
    const int columns = extra_columns_ + 1;
    const auto each_step = [&](int term, const auto& act) {
      for (int e = 0; e + extra(term) < columns; ++e) {
        for (int t = 0; t + 1 < rows; ++t) act(t, e, e + extra(term));
      }
    };
    // after[i](t, e): the log weight of all ways to go on from term i, having t terms and e extra.
    std::vector<Table> after(free.size() + 1, Table(rows, columns));
    for (int e = 0; e < columns; ++e) {
      for (int t = 0; t < rows; ++t)
        after.back()(t, e) = t + e <= room ? log_size(length(chosen) + t) : -kInfinity;
    }
    for (int i = length(free) - 1; i >= 0; --i) {
      after[i] = after[i + 1];
      each_step(free[i], [&](int t, int e, int next) {
        after[i](t, e) =
            log_add(after[i](t, e), space_.log_odds(free[i]) + after[i + 1](t + 1, next));
      });
    }
    double log_weight = after[0](0, 0);
    for (const int term : chosen) log_weight += space_.log_odds(term);
    Table mass = Table::Zero(rows, columns);
    mass(0, 0) = relative(log_weight);
    for (const int term : chosen) out_.inclusion[term] += mass(0, 0);
    for (int i = 0; i < length(free); ++i) {
      const Table before = mass;
      each_step(free[i], [&](int t, int e, int next) {
        if (before(t, e) <= 0 || after[i](t, e) == -kInfinity) return;
        const double taken = before(t, e) * std::exp(space_.log_odds(free[i]) +
                                                     after[i + 1](t + 1, next) - after[i](t, e));
        mass(t, e) -= taken;
        mass(t + 1, next) += taken;
        out_.inclusion[free[i]] += taken;
      });
    }
    for (int t = 0; t < rows; ++t) {
      out_.size_probability[certain_.size() + chosen.size() + t] +=
          std::max(0.0, mass.row(t).sum());
    }
  }

  // Sizes with no prior mass get a little, so that the chain can cross them, and are not counted.
  void sample() {
    const Indices terms = joined(parents_, leaves_);
    std::vector<char> in(space_.terms());
    for (const int term : certain_) in[term] = 1;
    std::vector<double> log_sizes(most_terms_ + 2);
    for (int size = 0; size <= most_terms_; ++size) {
      const double crossing =
          size == 0 ? kLeastLogWeight
                    : log_sizes[size - 1] + std::log(size / (length(terms) - size + 1.0));
      log_sizes[size] = log_size(size) > -kInfinity ? log_size(size) : crossing;
    }
    // For each term, its ancestors that are out or rivals that are in, and its descendants that are
    // in.
    Indices lacks(space_.terms());
    Indices needed_by(space_.terms());
    for (const int term : terms) {
      for (const int ancestor : graph_.ancestors[term]) lacks[term] += 1 - in[ancestor];
    }
    Random random(0, 0);
    const int sweeps = static_cast<int>(kSamplingSteps / length(terms)) + kLeastSweeps;
    for (int sweep = 0, size = 0, columns = 0; sweep < sweeps; ++sweep) {
      for (const int term : terms) {
        size -= in[term];
        columns -= in[term] * width(term);
        double chance = needed_by[term] > 0 ? 1 : 0;
        if (chance == 0 && columns + width(term) <= room_ && lacks[term] == 0) {
          chance =
              1 / (1 + std::exp(log_sizes[size] - log_sizes[size + 1] - space_.log_odds(term)));
        }
        const int before = in[term] != 0 ? 1 : 0;
        in[term] = random.uniform() < chance ? 1 : 0;
        if (const int step = in[term] - before; step != 0) {
          for (const int ancestor : graph_.ancestors[term]) needed_by[ancestor] += step;
          for (const int descendant : graph_.descendants[term]) lacks[descendant] -= step;
          for (const int rival : graph_.rivals[term]) lacks[rival] += step;
        }
        size += in[term];
        columns += in[term] * width(term);
      }
      if (sweep < sweeps / kSweepsForEachWarmUp || log_size(size) == -kInfinity) continue;
      out_.size_probability[certain_.size() + size] += 1;
      for (const int term : terms) out_.inclusion[term] += in[term];
    }
    pool_alike_terms(terms);
  }

  // Terms with no relatives and the same width and odds have the same probability.
  void pool_alike_terms(const Indices& terms) {
    std::map<std::pair<int, double>, Indices> kinds;
    for (const int term : terms) {
      if (graph_.is_free(term)) {
        kinds[{width(term), space_.log_odds(term)}].push_back(term);
      }
    }
    for (const auto& [kind, alike] : kinds) {
      double total = 0;
      for (const int term : alike) total += out_.inclusion[term];
      for (const int term : alike) out_.inclusion[term] = total / length(alike);
    }
  }

  const ModelSpace& space_;
  const TermGraph& graph_;
  const Indices& certain_;
  Indices parents_;  // The terms that others depend on, as rivals too.
  Indices leaves_;
  int room_ = 0;
  int most_terms_ = 0;
  int extra_columns_ = 0;
  bool capped_ = false;
  double reference_ = -kInfinity;
  PriorSummary out_;
};

}  // namespace

PriorSummary summarise_prior(const ModelSpace& space) { return Prior(space).summarise(); }

}  // namespace bayesleaps
