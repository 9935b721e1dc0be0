#include "search/local/scan.hpp"

namespace bayesleaps {
namespace {

// Each block of a scan factors the model again, so it has several terms for each of the model's.
constexpr int kScanBlock = 128;
constexpr int kScanTermsForEach = 8;

void scan_block(const Indices& terms, Walker& walker, Monitor& monitor, Scan& scan) {
  const double* log_ratios = walker.log_ratios();
  for (const int term : terms) {
    const double ratio = log_ratios[walker.place_of(term)];
    scan.odds[term] = walker.holds(term) ? -ratio : ratio;
  }
  Eigen::ArrayXd best = Eigen::ArrayXd::Constant(walker.width(), -kInfinity);
  for_each_swap(walker, monitor, [&](const Walker::Swaps& swaps, int /*leaving*/) {
    best = best.max(Eigen::ArrayXd::Map(swaps.of_each, best.size()) - std::max(swaps.of_none, 0.0));
  });
  for (const int term : terms) {
    scan.promise[term] =
        std::max(scan.odds[term], walker.holds(term) ? -kInfinity : best[walker.place_of(term)]);
  }
}

}  // namespace

// Under heredity a term is no use without its relatives, so they all stay together.
bool needs_working_sets(const ModelSpace& space) {
  return length(space.root().open) > kWorkingTerms && !space.graph().has_heredity;
}

Indices highest(Indices terms, const std::vector<double>& values, int count) {
  if (count >= length(terms)) return terms;
  std::nth_element(terms.begin(), terms.begin() + count, terms.end(),
                   [&](int a, int b) { return std::pair(values[a], b) > std::pair(values[b], a); });
  terms.resize(count);
  return terms;
}

void for_each_swap(Walker& walker, Monitor& monitor,
                   const std::function<void(const Walker::Swaps&, int)>& act) {
  for (const int term : walker.terms()) {
    if (monitor.should_stop()) return;
    const Walker::Swaps swaps = walker.swap_ratios(walker.place_of(term));
    if (swaps.of_none > -kInfinity) act(swaps, walker.place_of(term));
  }
}

std::vector<Scan> scan_terms(const std::vector<Indices>& models, const Indices& home,
                             Walkers& walkers, Monitor& monitor) {
  const ModelSpace& space = walkers[0].space();
  const Indices& open = space.root().open;
  Indices held;
  for (const Indices& model : models) held = sorted(joined(held, model));
  const int block = std::max(kScanBlock, kScanTermsForEach * length(held));
  const Vector nothing(space.terms(), -kInfinity);
  std::vector<Scan> scans(models.size(), {nothing, nothing});
  parallel_for(monitor, (length(open) + block - 1) / block, [&](int batch, int worker) {
    const int first = batch * block;
    const Indices some(open.begin() + first, open.begin() + std::min(length(open), first + block));
    Walker& walker = walkers[worker];
    walker.select(sorted(joined(some, held)), Walker::Stay::kBrief);
    walker.expand_at(home);
    for (int i = 0; i < length(models); ++i) {
      if (i == 0 || !walker.flip_all(differing_terms(models[i - 1], models[i])))
        walker.move_to(models[i]);
      scan_block(some, walker, monitor, scans[i]);
    }
  });
  monitor.throw_if_cancelled();
  return scans;
}

}  // namespace bayesleaps
