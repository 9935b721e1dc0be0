#include "search/strict.hpp"

#include <map>
#include <utility>

namespace bayesleaps {
namespace {

// Milliseconds of work, so that even a cancelled search returns this many.
constexpr std::size_t kModelsBetweenPolls = 1024;

// Sets of terms, arranged to answer "is any of them inside this one?".
class SubsetIndex {
 public:
  void add(const Indices& terms) {
    int node = 0;
    for (const int term : terms) {
      node = nodes_[node].next.try_emplace(term, length(nodes_)).first->second;
      if (node == length(nodes_)) nodes_.emplace_back();
    }
    nodes_[node].ends_set = true;
  }

  bool has_subset_of(const Indices& terms) {
    // Each is a node, and the first of `terms` that may follow it.
    waiting_.assign(1, {0, 0});
    while (!waiting_.empty()) {
      const auto [node, first] = waiting_.back();
      waiting_.pop_back();
      if (nodes_[node].ends_set) return true;
      const std::map<int, int>& next = nodes_[node].next;
      for (int i = first, left = length(next); i < length(terms) && left > 0; ++i) {
        const auto found = next.find(terms[i]);
        if (found == next.end()) continue;
        waiting_.emplace_back(found->second, i + 1);
        --left;
      }
    }
    return false;
  }

 private:
  struct Node {
    std::map<int, int> next;
    bool ends_set = false;
  };
  std::vector<Node> nodes_{1};
  std::vector<std::pair<int, int>> waiting_;
};

}  // namespace

// A submodel that was itself dropped has a better submodel still, so survivors are enough to index.
bool drop_beaten_by_submodels(std::vector<ScoredModel>& ranked, Monitor& monitor) {
  std::vector<ScoredModel> survivors;
  SubsetIndex better;
  std::size_t indexed = 0;
  std::size_t reached = 0;
  for (; reached < ranked.size(); ++reached) {
    if ((reached + 1) % kModelsBetweenPolls == 0 && monitor.cancelled()) break;
    ScoredModel& model = ranked[reached];
    for (; indexed < survivors.size() && survivors[indexed].score() > model.score(); ++indexed) {
      better.add(survivors[indexed].terms);
    }
    if (!better.has_subset_of(model.terms)) survivors.push_back(std::move(model));
  }
  return reached == std::exchange(ranked, std::move(survivors)).size();
}

}  // namespace bayesleaps
