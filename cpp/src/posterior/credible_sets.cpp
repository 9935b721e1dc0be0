#include "posterior/credible_sets.hpp"

#include "data/reduction.hpp"
#include "posterior/fitter.hpp"

namespace bayesleaps {
namespace {

// Their correlations take a tenth of a second at most, and 4 MB in a stored GLM.
constexpr int kMostCandidates = 1000;
constexpr double kLeastInclusion = 1e-4;
// Copies share a probability only to rounding.
constexpr double kSlack = 1e-9;
// Each step squares the matrix, so the estimate is of its largest singular value to the power 2^20.
constexpr int kSquarings = 20;

double largest_singular_value(const RowMatrix& matrix) {
  if (matrix.rows() == 1 || matrix.cols() == 1) return matrix.norm();
  Block power = Block::from(matrix);
  double log_value = 0;
  for (int step = 1; step <= kSquarings; ++step) {
    Block next(power.columns(), power.columns());
    add_cross_product(next, power, power);
    const double trace = next.matrix().trace();
    if (trace == 0) return 0;
    log_value += std::ldexp(std::log(trace), -step);
    next.matrix() /= trace;
    power = std::move(next);
  }
  return std::exp(log_value);
}

Correlations stored_correlations(const GlmFits& fits, const Indices& terms) {
  Correlations out = Correlations::Constant(length(terms), length(terms), NAN);
  Indices known;
  Indices places;
  for (int i = 0; i < length(terms); ++i) {
    const auto found = std::find(fits.correlated.begin(), fits.correlated.end(), terms[i]);
    if (found == fits.correlated.end()) continue;
    known.push_back(i);
    places.push_back(static_cast<int>(found - fits.correlated.begin()));
  }
  const int count = length(fits.correlated);
  out(known, known) = Correlations::Map(fits.correlation.data(), count, count)(places, places);
  return out;
}

// For each of some terms, the models that hold it.
std::vector<Indices> holders_of(const Posterior& posterior, const Indices& terms) {
  Indices place(posterior.inclusion.size(), -1);
  for (int i = 0; i < length(terms); ++i) place[terms[i]] = i;
  std::vector<Indices> holders(terms.size());
  const Models& models = posterior.models;
  for (int model = 0; model < length(models.weight); ++model) {
    for (auto at = models.start[model]; at < models.start[model + 1]; ++at) {
      if (place[models.terms[at]] >= 0) holders[place[models.terms[at]]].push_back(model);
    }
  }
  return holders;
}

// The probability that a model holds any of a growing set of terms. The models give it, within the
// bounds that the terms' own probabilities set, which are known better.
class Cover {
 public:
  explicit Cover(const Vector& weights) : weights_(weights), is_covered_(weights.size()) {}

  [[nodiscard]] double gain(const Indices& holders) const {
    double total = 0;
    for (const int model : holders) total += is_covered_[model] != 0 ? 0 : weights_[model];
    return total;
  }
  void add(const Indices& holders, double inclusion) {
    total_ += gain(holders);
    for (const int model : holders) is_covered_[model] = 1;
    largest_ = std::max(largest_, inclusion);
    sum_ += inclusion;
  }
  [[nodiscard]] double probability() const {
    return std::min(1.0, std::clamp(total_, largest_, sum_));
  }

 private:
  const Vector& weights_;
  std::vector<char> is_covered_;
  double total_ = 0;
  double largest_ = 0;
  double sum_ = 0;
};

}  // namespace

Indices candidates_for_sets(const Posterior& posterior) {
  const Vector& inclusion = posterior.inclusion;
  Indices terms = index_range(0, length(inclusion));
  erase_where(terms, [&](int term) { return !(inclusion[term] >= kLeastInclusion); });
  terms = without(terms, posterior.always);
  std::stable_sort(terms.begin(), terms.end(),
                   [&](int a, int b) { return inclusion[a] > inclusion[b]; });
  terms.resize(std::min(length(terms), kMostCandidates));
  return terms;
}

Correlations correlations_of(const Posterior& posterior, const Indices& terms, Monitor& monitor) {
  if (posterior.basis.factor.empty()) return stored_correlations(posterior.fits, terms);
  const Regressors regressors = regressors_of(posterior.basis);
  const Indices place = picked(places_of_terms(posterior), terms);
  Indices known = index_range(0, length(terms));
  erase_where(known, [&](int i) { return place[i] < 0; });
  Block values;
  regressors.gather(regressors.columns_of(picked(place, known)), values);
  Indices first{0};
  for (const int i : known) {
    const int width = regressors.width(place[i]);
    auto own = values.matrix().middleCols(first.back(), width);
    first.push_back(first.back() + width);
    Triangle unused;
    if (width > 1) own = orthonormalise(Block::from(own), unused, &monitor).matrix();
  }
  Block products(values.columns(), values.columns());
  add_cross_product(products, values, values, 1, &monitor);
  Correlations out = Correlations::Constant(length(terms), length(terms), NAN);
  for (int a = 0; a < length(known); ++a) {
    monitor.throw_if_cancelled();
    for (int b = 0; b < a; ++b) {
      const auto block = products.matrix().block(first[a], first[b], first[a + 1] - first[a],
                                                 first[b + 1] - first[b]);
      out(known[a], known[b]) = out(known[b], known[a]) = static_cast<float>(
          block.size() == 1 ? std::abs(block(0, 0)) : largest_singular_value(block));
    }
    out(known[a], known[a]) = 1;
  }
  return out;
}

Vector any_inclusion_of(const Posterior& posterior, const std::vector<Indices>& sets,
                        Monitor& monitor) {
  // A probability this near 1 differs from it only by rounding.
  constexpr double kWhole = 1 - 1e-14;
  const Vector& inclusion = posterior.inclusion;
  const std::vector<Indices> holders = holders_of(posterior, index_range(0, length(inclusion)));
  Vector out(sets.size());
  parallel_for(monitor, length(sets), [&](int set, int /*worker*/) {
    const Indices& terms = sets[set];
    if (std::any_of(terms.begin(), terms.end(),
                    [&](int term) { return inclusion[term] > kWhole; })) {
      out[set] = 1;
      return;
    }
    Cover cover(posterior.models.weight);
    for (const int term : terms) cover.add(holders[term], inclusion[term]);
    out[set] = cover.probability();
  });
  monitor.throw_if_cancelled();
  return out;
}

// Each set grows from the most probable free term, by the largest gain.
std::vector<CredibleSet> grow_sets(const Posterior& posterior, double level, double min_correlation,
                                   const std::function<Correlations(const Indices&)>& correlate,
                                   Monitor& monitor) {
  require(level > 0 && level <= 1, "level must be a probability above 0");
  require(min_correlation >= 0 && min_correlation <= 1, "min_correlation must be from 0 to 1");
  const Indices terms = candidates_for_sets(posterior);
  const Vector inclusion = picked(posterior.inclusion, terms);
  const Correlations correlation = correlate(terms);
  const std::vector<Indices> holders = holders_of(posterior, terms);
  std::vector<CredibleSet> sets;
  Indices free = index_range(0, length(terms));
  for (int seed = 0; seed < length(terms); ++seed) {
    if (!std::binary_search(free.begin(), free.end(), seed)) continue;
    monitor.throw_if_cancelled();
    Cover cover(posterior.models.weight);
    Indices members;
    Indices open = free;
    for (int next = seed; next >= 0;) {
      members.push_back(next);
      cover.add(holders[next], inclusion[next]);
      erase_where(open, [&](int other) {
        return other == next || !(correlation(next, other) >= static_cast<float>(min_correlation));
      });
      double most = cover.probability();
      if (most >= level - kSlack) break;
      for (const int other : open) most += inclusion[other];
      next = -1;
      double best = 0;
      for (const int other : most >= level - kSlack ? open : Indices()) {
        const double gain = cover.gain(holders[other]);
        if (gain > best * (1 + kSlack)) best = gain, next = other;
      }
    }
    if (cover.probability() < level - kSlack) continue;
    sets.push_back({picked(terms, sorted(members)), cover.probability()});
    free = without(free, members);
  }
  return sets;
}

}  // namespace bayesleaps
