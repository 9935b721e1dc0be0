#include "search/model_space.hpp"

namespace bayesleaps {

ModelSpace::ModelSpace(const TermGraph& graph, const SearchOptions& options, double rows, int room)
    : graph_(graph),
      log_size_(terms() + 1),
      log_odds_(terms()),
      impossible_(terms()),
      size_cap_(std::min(room, options.max_size.value_or(room))) {
  require(options.max_size.value_or(0) >= 0, "max_size must not be negative");
  for (int term = 0; term < terms(); ++term) usable_terms_ += width(term) > 0 ? 1 : 0;
  set_prior(options.model_prior, rows);
  std::vector<bool> certain(terms());
  for (const int term : root_.in) {
    for (const int needed : joined(graph.ancestors[term], {term})) certain[needed] = true;
  }
  for (const int term : graph.barred) impossible_[term] = true;
  for (const int term : root_.in) {
    for (const int rival : graph.rivals[term]) impossible_[rival] = true;
  }
  for (int term = 0; term < terms(); ++term) {
    for (const int ancestor : graph.ancestors[term]) {
      if (impossible_[ancestor]) impossible_[term] = true;
    }
  }
  root_.in.clear();
  for (int term = 0; term < terms(); ++term) {
    require(!(certain[term] && impossible_[term]),
            "model_prior gives probability 1 to a term that can be in no model: it needs a term of "
            "probability 0, or is exclusive with one that is certain");
    if (width(term) == 0 || impossible_[term]) continue;
    (certain[term] ? root_.in : root_.open).push_back(term);
    has_groups_ = has_groups_ || width(term) > 1;
  }
  const int certain_columns = count_columns(root_.in);
  root_.most_columns = std::min(size_cap_, certain_columns + count_columns(root_.open));
  require(certain_columns <= root_.most_columns,
          "the terms that model_prior makes certain exceed max_size, or what the rows can fit");
  if (!has_groups_) {
    while (root_.most_columns > certain_columns && log_size_[root_.most_columns] == -kInfinity) {
      --root_.most_columns;
    }
  }
}

void ModelSpace::set_prior(const ModelPrior& prior, double rows) {
  const std::vector<double>& values = prior.parameters;
  const double count = usable_terms_;
  if (prior.name == "uniform") return;
  if (prior.name == "bernoulli") {
    set_bernoulli(values);
  } else if (prior.name == "beta_binomial" && values.size() == 2) {
    set_beta_binomial(values[0], values[1]);
  } else if (prior.name == "beta_binomial" && values.size() == 1) {
    double columns = 0;
    for (int term = 0; term < terms(); ++term) columns += width(term);
    set_beta_binomial(
        values[0], std::pow(std::max(count, 1.0), std::clamp((2 * columns / rows) - 1, 0.0, 1.0)));
  } else if (prior.name == "expected_size" && values.size() == 2) {
    require(
        values[1] > 0 && values[1] < count,
        "expected_size must lie between 0 and the number of optional terms that are not constant");
    set_beta_binomial(values[0], values[0] * (count - values[1]) / values[1]);
  } else if (prior.name == "size") {
    set_size_masses(values);
  } else {
    throw InputError("no model prior is called '" + prior.name + "' and has " +
                     std::to_string(values.size()) + " parameters");
  }
}

void ModelSpace::set_bernoulli(const std::vector<double>& probabilities) {
  const int given = length(probabilities);
  if (given != 1 && given != terms() && given != graph_.all_terms) {
    throw InputError("prob has " + std::to_string(given) +
                     " entries; give one, or one for each of the " + std::to_string(terms()) +
                     " optional terms");
  }
  for (const double p : probabilities) require(p >= 0 && p <= 1, "prob must lie from 0 to 1");
  std::optional<double> common;
  for (int term = 0; term < terms(); ++term) {
    const double p = probabilities[given == 1         ? 0
                                   : given == terms() ? term
                                                      : graph_.optional[term]];
    if (width(term) == 0) continue;
    if (p == 1) root_.in.push_back(term);
    impossible_[term] = p == 0;
    if (p > 0 && p < 1) log_odds_[term] = std::log(p / (1 - p));
    if (!common) common = log_odds_[term];
    has_odds_ = has_odds_ || log_odds_[term] != *common;
  }
  if (has_odds_ || !common) return;
  // Equal odds are a prior on size, which the searches handle faster.
  for (int size = 0; size <= terms(); ++size) log_size_[size] = size * *common;
  has_size_prior_ = *common != 0;
  log_odds_.assign(terms(), 0);
}

void ModelSpace::set_beta_binomial(double a, double b) {
  require(a > 0 && b > 0 && a + b < kInfinity, "a and b must be positive, finite numbers");
  b_ = b;
  has_size_prior_ = true;
  for (int size = 0; size < usable_terms_; ++size) {
    log_size_[size + 1] = log_size_[size] + std::log((a + size) / (b + (usable_terms_ - size - 1)));
  }
}

void ModelSpace::set_size_masses(const std::vector<double>& masses) {
  if (length(masses) > terms() + 1) {
    throw InputError("mass has " + std::to_string(masses.size()) +
                     " entries, but sizes run only from 0 to " + std::to_string(terms()));
  }
  has_size_prior_ = true;
  double log_models = 0;
  for (int size = 0; size <= terms(); ++size) {
    const double mass = size < length(masses) ? masses[size] : 0;
    require(mass >= 0 && mass < kInfinity, "mass must be finite and not negative");
    log_size_[size] = size <= usable_terms_ ? std::log(mass) - log_models : -kInfinity;
    if (size < usable_terms_) log_models += std::log((usable_terms_ - size) / (size + 1.0));
  }
  require(*std::max_element(log_size_.begin(), log_size_.end()) > -kInfinity,
          "mass must not be all zero for the sizes that a model can have");
}

int ModelSpace::count_columns(const Indices& terms) const {
  int columns = 0;
  for (const int term : terms) columns += width(term);
  return columns;
}

int ModelSpace::count_wide_columns(const Indices& terms) const {
  int columns = 0;
  for (const int term : terms) columns += width(term) > kMostNarrowColumns ? width(term) : 0;
  return columns;
}

// Pivots cost width * open^2 at the speed of memory, and a factor columns^3 at that of the kernels.
std::optional<int> ModelSpace::dominant_term(const Branch& branch) const {
  constexpr double kKernelsOverMemory = 8;
  if (!has_groups_ || branch.open.empty()) return std::nullopt;
  const int widest = *std::max_element(branch.open.begin(), branch.open.end(),
                                       [&](int a, int b) { return width(a) < width(b); });
  const double open = count_columns(branch.open);
  const bool dominates =
      width(widest) > kMostNarrowColumns && kKernelsOverMemory * width(widest) * square(open) >
                                                std::pow(open + count_columns(branch.in), 3);
  return dominates ? std::optional(widest) : std::nullopt;
}

double ModelSpace::count_models() const {
  const int open = length(root_.open);
  double total = 1;
  double of_size = 1;
  for (int size = 1; size <= std::min(open, most_columns() - count_columns(root_.in)); ++size) {
    total += of_size *= static_cast<double>(open - size + 1) / size;
  }
  return total;
}

double ModelSpace::log_odds(const Indices& terms) const {
  double total = 0;
  for (const int term : terms) total += log_odds_[term];
  return total;
}

std::optional<Branch> ModelSpace::with(const Branch& branch, int term) const {
  if (graph_.clashes(term, branch.in)) return std::nullopt;
  Branch half{branch.in, {}, branch.most_columns, branch.setting};
  for (const int other : branch.open) {
    if (graph_.are_rivals(term, other)) continue;
    (other == term || contains(graph_.ancestors[term], other) ? half.in : half.open)
        .push_back(other);
  }
  if (count_columns(half.in) > half.most_columns) return std::nullopt;
  return half;
}

Branch ModelSpace::without(Branch branch, int term) const {
  erase_where(branch.open,
              [&](int other) { return other == term || contains(graph_.ancestors[other], term); });
  return branch;
}

Indices ModelSpace::with_ancestors(const Indices& terms) const {
  Indices all = terms;
  for (const int term : terms) all = joined(std::move(all), graph_.ancestors[term]);
  return sorted(all);
}

ModelSpace ModelSpace::merged(const std::vector<Indices>& sets) const {
  ModelSpace out = *this;
  for (const Indices& set : sets) {
    for (int i = 1; i < length(set); ++i) {
      out.log_odds_[set[0]] = log_add(out.log_odds_[set[0]], log_odds_[set[i]]);
      out.impossible_[set[i]] = true;
      out.has_odds_ = true;
    }
  }
  erase_where(out.root_.open, [&](int term) { return out.impossible_[term]; });
  return out;
}

bool ModelSpace::allows(const Indices& terms) const {
  assert(std::is_sorted(terms.begin(), terms.end()));
  return count_columns(terms) <= most_columns() &&
         std::all_of(terms.begin(), terms.end(), [&](int term) {
           const Indices& needed = graph_.ancestors[term];
           return std::includes(terms.begin(), terms.end(), needed.begin(), needed.end()) &&
                  !graph_.clashes(term, terms);
         });
}

}  // namespace bayesleaps
