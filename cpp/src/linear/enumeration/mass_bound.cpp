#include "linear/enumeration/mass_bound.hpp"

#include <cstring>

namespace bayesleaps {
namespace {

// A key is a float's bits, less its sign, with a term's position in place of the lowest.
constexpr int kPositions = 1 << 8;
constexpr int kPriorityBits = std::numeric_limits<int>::max() - (kPositions - 1);
static_assert(kMostColumnsToSkip <= kPositions, "keys must differ for every open term");
static_assert(sizeof(float) == sizeof(int));

// The kernel may have capped a weight above this, which is then no bound.
constexpr double kMostTrustedWeight = 0x1p299;
static_assert(kernels::kMostLog2Weight == 300, "the trusted weights must lie just below the cap");

}  // namespace

MassBound::MassBound(const ModelSpace& space, EvidenceTable& table) : space_(space), table_(table) {
  const std::size_t size = padded((2 * space.count_columns(space.root().open)) + 1);
  origins_.resize(size);
  rss_.resize(size);
  logs_.resize(size);
  weights_.resize(size);
}

// Counting the larger keys has no branch to mispredict. The keys are the costs as floats, with the
// position in their low bits: any order gives a valid bound.
void MassBound::rank(const std::vector<OpenTerm>& open) {
  assert(length(open) <= kMostColumnsToSkip);
  keys_.assign(padded(length(open)), 0);
  ranked_.resize(open.size());
  for (int i = 0; i < length(open); ++i) {
    const auto cost = static_cast<float>(open[i].priority);
    std::memcpy(&keys_[i], &cost, sizeof cost);
    keys_[i] = (keys_[i] & kPriorityBits) + i;
  }
  for (int i = 0; i < length(open); ++i) {
    int larger = 0;
    for (const int key : keys_) larger += key > keys_[i] ? 1 : 0;
    ranked_[larger] = open[i];
  }
}

void MassBound::compute(const Subtree& subtree, const std::vector<OpenTerm>& unranked,
                        Part* parts) {
  rank(unranked);
  const std::vector<OpenTerm>& open = ranked_;
  const int terms = length(open);
  int columns = 0;
  int widest = 1;
  for (const OpenTerm& term : open) {
    columns += term.width;
    widest = std::max(widest, term.width);
  }
  const int most = std::min(space_.most_columns(), subtree.in_columns + columns);
  const auto set = [&](int entry, int k, double rss, double log) {
    origins_[entry] = table_.origin(std::min(k, most));
    rss_[entry] = rss;
    logs_[entry] = k <= most ? log : -kInfinity;
  };
  // First the weight of each number of columns at the least RSS.
  for (int added = 0; added <= columns; ++added) {
    double log_size = space_.log_size(subtree.in_terms + std::min(added, terms));
    for (int more = widest == 1 ? added : (added + widest - 1) / widest;
         more < std::min(added, terms); ++more) {
      log_size = std::max(log_size, space_.log_size(subtree.in_terms + more));
    }
    set(added, subtree.in_columns + added, added == 0 ? subtree.rss_in : subtree.rss_all,
        subtree.log2_base + (log_size * (1 / kLog2)));
  }
  // Then what each cost takes off. It takes least off the largest model, which shrinks the most.
  const double at_least_rss = table_.log2_bayes_factor(most, subtree.rss_all);
  const int count = columns + 1 + terms;
  assert(padded(count) <= length(weights_));
  for (int i = 0; i < terms; ++i)
    set(columns + 1 + i, most, subtree.rss_all + open[i].cost, -at_least_rss);
  for (int entry = count; entry < padded(count); ++entry) set(entry, most, subtree.rss_all, 0);
  kernels::table().weigh(
      {table_.curves(), origins_.data(), rss_.data(), logs_.data(), weights_.data(), count});

  double* by_size = weights_.data();
  const double* shares_left = by_size + columns + 1;
  bool capped = false;
  for (int added = 0; added <= columns; ++added) capped |= by_size[added] > kMostTrustedWeight;
  const double nothing_added = std::exchange(by_size[0], 0);
  // From the cheapest term back: by_size[c] sums over the free terms, given c columns before them.
  parts[terms] = {-1, by_size[columns], 0};
  for (int i = terms - 1; i >= 0; --i) {
    const OpenTerm term = open[i];
    columns -= term.width;
    parts[i] = {term.term, 0, shares_left[i] * by_size[columns]};
    // Scalar, as vector loads would straddle the stores of the step before.
    double next = by_size[term.width];
    for (int added = 0; added <= columns; ++added) {
      by_size[added] += term.factor * std::exchange(next, by_size[added + term.width + 1]);
    }
  }
  parts[0].without += nothing_added;
  double before = capped ? kInfinity : 1;
  for (int i = 0; i < terms; ++i) {
    parts[i].without *= before;
    before *= open[i].factor;
  }
  parts[terms].all *= before;
  for (int i = terms - 1; i >= 0; --i) parts[i].all = parts[i].without + parts[i + 1].all;
}

}  // namespace bayesleaps
