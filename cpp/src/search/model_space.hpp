#pragma once

#include <optional>
#include <vector>

#include "bayesleaps/options.hpp"
#include "data/term_graph.hpp"

namespace bayesleaps {

// The models that hold all of `in`, any of `open`, and at most `most_columns` columns. It is the
// unit of work of every exact search. Both lists hold optional terms, ascending in `open`.
struct Branch {
  Indices in;
  Indices open;
  int most_columns = 0;
  // Whatever else the engine's worker has settled of these models.
  std::vector<double> setting{};
};

// A term with more columns is "wide": pivoting it a column at a time no longer works in the cache.
inline constexpr int kMostNarrowColumns = 64;

// Which models exist, and their prior. It knows nothing of the likelihood.
class ModelSpace {
 public:
  // `room` is the most columns that the data can fit in one model.
  ModelSpace(const TermGraph& graph, const SearchOptions& options, double rows, int room);

  [[nodiscard]] const TermGraph& graph() const { return graph_; }
  [[nodiscard]] int terms() const { return length(graph_.columns); }
  // Those with a column. The others can be in no model, and have no part in the prior.
  [[nodiscard]] int usable_terms() const { return usable_terms_; }
  [[nodiscard]] int width(int term) const { return length(graph_.columns[term]); }
  [[nodiscard]] int count_columns(const Indices& terms) const;
  [[nodiscard]] int count_wide_columns(const Indices& terms) const;
  [[nodiscard]] int most_columns() const { return root_.most_columns; }
  // The cap that max_size and the rows set, whether or not there are so many columns.
  [[nodiscard]] int size_cap() const { return size_cap_; }
  [[nodiscard]] bool has_groups() const { return has_groups_; }
  [[nodiscard]] bool has_structure() const { return has_groups_ || graph_.has_rules(); }

  // The log prior of a model is log_size(its number of terms) plus each term's log_odds. Terms
  // that the prior makes certain or impossible have log odds 0: root() settles them.
  [[nodiscard]] double log_size(int terms) const { return log_size_[terms]; }
  [[nodiscard]] double log_odds(int term) const { return log_odds_[term]; }
  [[nodiscard]] double log_odds(const Indices& terms) const;
  [[nodiscard]] double log_prior(const Indices& terms) const {
    return log_size(length(terms)) + log_odds(terms);
  }
  // Of a beta-binomial prior, or else 0.
  [[nodiscard]] double b() const { return b_; }
  [[nodiscard]] bool has_odds() const { return has_odds_; }
  [[nodiscard]] bool has_size_prior() const { return has_size_prior_; }
  [[nodiscard]] bool is_impossible(int term) const { return impossible_[term]; }

  [[nodiscard]] const Branch& root() const { return root_; }
  // How many models the root holds, rules aside. An upper bound where there are groups.
  [[nodiscard]] double count_models() const;
  // An open term so wide that fresh factors of the two halves cost less than pivoting it.
  [[nodiscard]] std::optional<int> dominant_term(const Branch& branch) const;
  // The two halves of a branch. The first is absent if it has too many columns, or a rival is in.
  [[nodiscard]] std::optional<Branch> with(const Branch& branch, int term) const;
  [[nodiscard]] Branch without(Branch branch, int term) const;
  // Ascending.
  [[nodiscard]] Indices with_ancestors(const Indices& terms) const;
  // The space in which the first of each set of open terms has the odds of them all, and the others
  // are in no model. It is the same posterior if no model can tell them apart or hold two of them.
  [[nodiscard]] ModelSpace merged(const std::vector<Indices>& sets) const;
  // Whether ascending terms from the root's lists respect the rules and the size cap.
  [[nodiscard]] bool allows(const Indices& terms) const;

 private:
  void set_prior(const ModelPrior& prior, double rows);
  void set_bernoulli(const std::vector<double>& probabilities);
  void set_beta_binomial(double a, double b);
  void set_size_masses(const std::vector<double>& masses);

  const TermGraph& graph_;
  std::vector<double> log_size_;
  std::vector<double> log_odds_;
  std::vector<bool> impossible_;
  int usable_terms_ = 0;
  double b_ = 0;
  int size_cap_;
  Branch root_;
  bool has_groups_ = false;
  bool has_odds_ = false;
  bool has_size_prior_ = false;
};

}  // namespace bayesleaps
