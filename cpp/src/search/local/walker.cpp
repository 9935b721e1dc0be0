#include "search/local/walker.hpp"

namespace bayesleaps {
namespace {

// For each term that a size is away from an allowed one. It outweighs any evidence.
constexpr double kForbiddenSize = 1e9;

}  // namespace

Indices differing_terms(const Indices& a, const Indices& b) {
  Indices differing;
  std::set_symmetric_difference(a.begin(), a.end(), b.begin(), b.end(),
                                std::back_inserter(differing));
  return differing;
}

Walker::Walker(const ModelSpace& space) : space_(space), place_of_(space.terms(), -1) {
  const int most = std::min(space.terms(), space.most_columns());
  for (int size = 0; size <= most; ++size) log2_size_.push_back(space.log_size(size) / kLog2);
  for (int size = 1; size <= most; ++size)
    log2_size_[size] = std::max(log2_size_[size], log2_size_[size - 1] - kForbiddenSize);
  for (int size = most; size > 0; --size)
    log2_size_[size - 1] = std::max(log2_size_[size - 1], log2_size_[size] - kForbiddenSize);
  require(log2_size_[0] > -kInfinity,
          "no model is left: those that model_prior allows exceed max_size");
  log2_size_.push_back(-kInfinity);
}

void Walker::lay_out(const Indices& terms, const Indices& places, int width) {
  assert(places.size() == terms.size() && std::is_sorted(terms.begin(), terms.end()));
  for (const int term : selected_) place_of_[term] = -1;
  selected_ = terms;
  term_at_.assign(width, -1);
  for (int i = 0; i < length(terms); ++i) {
    place_of_[terms[i]] = places[i];
    term_at_[places[i]] = terms[i];
  }
  is_frozen_.assign(width, 0);
  Walker::freeze(space_.root().in);
}

void Walker::freeze(const Indices& terms) {
  for (const int term : terms) is_frozen_[place_of_[term]] = 1;
}

Indices Walker::terms() const {
  const double* in = is_in();
  Indices terms(selected_.size() + 1);
  int count = 0;
  for (const int term : selected_) {
    terms[count] = term;
    count += in[place_of_[term]] != 0 ? 1 : 0;
  }
  return {terms.begin(), terms.begin() + count};
}

Indices Walker::terms_after_flip(int place) const {
  Indices result = terms();
  const auto at = std::lower_bound(result.begin(), result.end(), term_at_[place]);
  if (is_in()[place] != 0) {
    result.erase(at);
  } else {
    result.insert(at, term_at_[place]);
  }
  return result;
}

bool Walker::may_flip(int term, int columns_in) const {
  const auto held = [&](int other) { return holds(other); };
  const TermGraph& graph = space_.graph();
  if (is_frozen(term)) return false;
  if (holds(term)) {
    return std::none_of(graph.descendants[term].begin(), graph.descendants[term].end(), held);
  }
  return columns_in + space_.width(term) <= space_.most_columns() &&
         std::all_of(graph.ancestors[term].begin(), graph.ancestors[term].end(), held) &&
         std::none_of(graph.rivals[term].begin(), graph.rivals[term].end(), held);
}

Walker::Swaps Walker::swap_ratios(int place) {
  const double of_none = log_ratio(place);
  if (of_none == -kInfinity) return {of_none, nullptr};
  flip(place);
  const double* entries = log_ratios();
  const double* in = is_in();
  swap_ratios_.resize(width());
  for (int other = 0; other < width(); ++other)
    swap_ratios_[other] = in[other] == 0 ? of_none + entries[other] : -kInfinity;
  swap_ratios_[place] = 0;
  flip(place);
  return {of_none, swap_ratios_.data()};
}

void Walker::walk_to(const Indices& terms) {
  flip_all(without(this->terms(), space_.with_ancestors(joined(terms, space_.root().in))));
  for (const int term : terms) {
    Indices missing = space_.with_ancestors({term});
    erase_where(missing, [&](int other) { return holds(other); });
    flip_all(missing);
  }
}

// Exits come first, children before parents, and then entries, parents first. Each model on the way
// is then inside the first or the last, and so is valid if they are.
bool Walker::flip_all(const Indices& terms) {
  std::vector<std::pair<int, int>> order;
  order.reserve(terms.size());
  for (const int term : terms) {
    const int depth = length(space_.graph().ancestors[term]) + 1;
    order.emplace_back(holds(term) ? -depth : depth, place_of_[term]);
  }
  std::sort(order.begin(), order.end());
  return std::all_of(order.begin(), order.end(), [&](const auto& step) {
    if (!can_flip(step.second)) return false;
    flip(step.second);
    return true;
  });
}

}  // namespace bayesleaps
