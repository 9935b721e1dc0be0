#include "data/term_graph.hpp"

namespace bayesleaps {
namespace {

// Their lists then take 100 MB.
constexpr double kMostRivalries = 2.5e7;

// `is_found` has an entry for each term, all false before and after.
Indices with_ancestors(const Indices& terms, const std::vector<Indices>& parents,
                       std::vector<bool>& is_found) {
  Indices found;
  const auto add = [&](const Indices& some) {
    for (const int term : some) {
      if (!is_found[term]) found.push_back(term);
      is_found[term] = true;
    }
  };
  add(terms);
  for (int next = 0; next < length(found);) add(parents[found[next++]]);
  for (const int term : found) is_found[term] = false;
  return sorted(found);
}

}  // namespace

TermGraph::TermGraph(const Terms& terms, int data_columns)
    : term_of_column(terms.term_of_column.empty() ? index_range(0, data_columns)
                                                  : terms.term_of_column) {
  require(length(term_of_column) == data_columns, "term_of_column needs one entry for each column");
  for (const int term : term_of_column) {
    require(term >= 0 && term < data_columns, "term_of_column must number the terms from 0");
    all_terms = std::max(all_terms, term + 1);
  }
  require(length(sorted(term_of_column)) == all_terms,
          "term_of_column leaves a term with no column");
  const auto known = [&](int term) { return term >= 0 && term < all_terms; };
  require(std::all_of(terms.always.begin(), terms.always.end(), known), "always names no term");
  std::vector<Indices> parents(all_terms);
  for (const auto& [term, parent] : terms.parents) {
    require(known(term) && known(parent), "parents names no term");
    parents[term].push_back(parent);
  }
  std::vector<bool> is_found(all_terms);
  always = with_ancestors(terms.always, parents, is_found);

  Indices place(all_terms, 0);
  for (const int term : always) place[term] = -1;
  for (int term = 0; term < all_terms; ++term) {
    if (place[term] < 0) continue;
    place[term] = length(optional);
    optional.push_back(term);
  }
  columns.resize(optional.size());
  for (int column = 0; column < data_columns; ++column) {
    const int term = place[term_of_column[column]];
    (term < 0 ? forced_columns : columns[term]).push_back(column);
  }
  ancestors.resize(optional.size());
  descendants.resize(optional.size());
  for (int term = 0; term < length(optional); ++term) {
    if (parents[optional[term]].empty()) continue;
    for (const int ancestor : with_ancestors(parents[optional[term]], parents, is_found)) {
      require(ancestor != optional[term], "parents makes a term its own ancestor");
      if (place[ancestor] < 0) continue;
      ancestors[term].push_back(place[ancestor]);
      descendants[place[ancestor]].push_back(term);
      has_heredity = true;
    }
  }
  add_rivals(terms.exclusive, place);
}

void TermGraph::add_rivals(const std::vector<Indices>& exclusive, const Indices& place) {
  rivals.resize(optional.size());
  double rivalries = 0;
  for (const Indices& list : exclusive) {
    require(all_within(list, 0, all_terms), "exclusive names no term");
    Indices reached;
    int forced = 0;
    for (const int term : sorted(list)) {
      if (place[term] < 0) {
        ++forced;
      } else {
        reached = joined(joined(std::move(reached), descendants[place[term]]), {place[term]});
      }
    }
    require(forced <= 1, "exclusive lists two terms that are always in");
    require(sorted(reached).size() == reached.size(),
            "a term needs two terms of one exclusive list, itself included");
    if (forced == 1) {
      barred = sorted(joined(std::move(barred), reached));
      continue;
    }
    require((rivalries += square(length(reached))) <= kMostRivalries,
            "exclusive makes too many pairs of rivals: one list may have 5,000 terms");
    for (const int member : sorted(list)) {
      const Indices family = joined(descendants[place[member]], {place[member]});
      const Indices others = without(reached, family);
      for (const int term : family) rivals[term] = joined(std::move(rivals[term]), others);
      has_rivals = has_rivals || !others.empty();
    }
  }
  for (Indices& own : rivals) own = sorted(std::move(own));
}

void TermGraph::release_empty_terms() {
  for (int term = 0; term < length(optional); ++term) {
    erase_where(ancestors[term], [&](int ancestor) { return columns[ancestor].empty(); });
    if (columns[term].empty()) descendants[term].clear();
  }
}

}  // namespace bayesleaps
