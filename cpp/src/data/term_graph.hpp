#pragma once

#include <vector>

#include "bayesleaps/data.hpp"
#include "support/common.hpp"

namespace bayesleaps {

// The user's terms, checked, and split into those always in and the optional ones. Searches know
// a term by its place among the optional ones.
struct TermGraph {
  TermGraph() = default;
  TermGraph(const Terms& terms, int data_columns);

  int all_terms = 0;
  Indices term_of_column;  // The user's numbers, as are the next two.
  Indices always;
  Indices optional;

  Indices forced_columns;  // Positions in the data, as are the next.
  std::vector<Indices> columns;
  // What each optional term needs and what needs it, directly or not.
  std::vector<Indices> ancestors;
  std::vector<Indices> descendants;
  // What no model holds beside each, be it for the sake of their ancestors. All three lists ascend.
  std::vector<Indices> rivals;
  // The rivals of a term that is always in.
  Indices barred;
  bool has_heredity = false;
  bool has_rivals = false;

  [[nodiscard]] bool has_rules() const { return has_heredity || has_rivals; }
  // Whether no other term bears on its coming and going.
  [[nodiscard]] bool is_free(int term) const {
    return ancestors[term].empty() && descendants[term].empty() && rivals[term].empty();
  }
  [[nodiscard]] bool are_rivals(int term, int other) const {
    return std::binary_search(rivals[term].begin(), rivals[term].end(), other);
  }
  // Whether any of these terms is its rival.
  [[nodiscard]] bool clashes(int term, const Indices& terms) const {
    return !rivals[term].empty() && std::any_of(terms.begin(), terms.end(),
                                                [&](int other) { return are_rivals(term, other); });
  }

  // A term left with no column stands in the way of no other.
  void release_empty_terms();

 private:
  // `place` has each of the user's terms among the optional ones, or -1.
  void add_rivals(const std::vector<Indices>& exclusive, const Indices& place);
};

}  // namespace bayesleaps
