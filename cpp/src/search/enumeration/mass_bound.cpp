#include "search/enumeration/mass_bound.hpp"

namespace bayesleaps {

MassBound::MassBound(const ModelSpace& space, EvidenceTable& table) : space_(space), table_(table) {
  const std::size_t size = padded((2 * space.count_columns(space.root().open)) + 1);
  origins_.resize(size);
  rss_.resize(size);
  logs_.resize(size);
  weights_.resize(size);
}

double MassBound::operator()(const Subtree& subtree, std::vector<OpenTerm>& open) {
  std::sort(open.begin(), open.end(),
            [](const OpenTerm& a, const OpenTerm& b) { return a.cost > b.cost; });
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
  for (int i = 0; i < terms; ++i)
    set(columns + 1 + i, most, subtree.rss_all + open[i].cost, -at_least_rss);
  for (int entry = count; entry < padded(count); ++entry) set(entry, most, subtree.rss_all, 0);
  kernels::table().weigh(
      {table_.curves(), origins_.data(), rss_.data(), logs_.data(), weights_.data(), count});

  double* by_size = weights_.data();
  const double* losses = by_size + columns + 1;
  if (*std::max_element(by_size, by_size + columns + 1) > 0x1p299) return kInfinity;
  const double nothing_added = std::exchange(by_size[0], 0);
  // From the cheapest term back: by_size[c] sums over the free terms, given c columns before them.
  double total = by_size[columns];
  for (int i = terms - 1; i >= 0; --i) {
    const auto [cost, factor, width] = open[i];
    columns -= width;
    total = (total * factor) + (losses[i] * by_size[columns]);
    for (int added = 0; added <= columns; ++added)
      by_size[added] += factor * by_size[added + width];
  }
  return total + nothing_added;
}

}  // namespace bayesleaps
