#pragma once

// The fit of all the columns, and how it moves as each cluster is left out.

#include <functional>

#include "data/reduction.hpp"

namespace bayesleaps {

class GlmRegression;

// Some items, such as rows, by their clusters. Each cluster keeps them in the order given.
struct Membership {
  // An item has the cluster `labels[item]`, or else is its own.
  Membership(Indices items, const int* labels);
  explicit Membership(Indices items);

  [[nodiscard]] int clusters() const { return length(start) - 1; }

  Indices order;
  Indices start{0};  // Cluster g has those from start[g] up to start[g + 1].
};

// Throws unless there are clearly more clusters than optional coefficients.
void require_enough_clusters(int clusters, int coefficients);

// The regressors that are fitted, and how the others are made of them.
struct Span {
  Span(const Reduction& reduction, Monitor& monitor);

  struct Dependent {
    int column;
    Indices involved;  // Places among the independent ones.
    Eigen::VectorXd factors;
  };
  Indices independent;
  std::vector<Dependent> dependent;
  Triangle triangle;  // Of the independent ones and the response.
};

// The moves of some clusters. Each has the forced coordinates first, and may have spare ones last.
class Moves {
 public:
  Moves(int forced, int optional);

  void add(const double* move);
  void add_lost(const RowMatrix& directions);
  void merge(Moves& other);
  // The factor of all the moves, with the optional coordinates first.
  Triangle& spread();

  int clusters = 0;
  std::vector<Eigen::RowVectorXd> lost;

 private:
  int forced_;
  Triangle spread_;
  Block waiting_;
  int count_ = 0;
};

// Calls work(first, end, moves) for runs of clusters, on any thread. The sum is the same on any
// number of them.
Moves sum_moves(const Membership& members, int forced, int optional, Monitor& monitor,
                const std::function<void(int, int, Moves&)>& work);

// Coefficients are the intercepts, and then `blocks` for each always column and each independent
// one, in the reduction's scaled units.
struct Jackknife {
  // An upper triangle R. Moves are of R times the coefficients.
  RowMatrix factor;
  Eigen::VectorXd estimates;  // R times the coefficients.
  // The SD of each of those, if the rows were independent.
  double noise = 1;
  int intercepts = 0;
  int blocks = 1;
  Moves moves;
};

// `labels` has each row's cluster, or is null if each is its own. `levels` may be null too.
Jackknife linear_jackknife(const Rows& rows, const int* labels, const Levels* levels,
                           const Reduction& reduction, const Span& span, Monitor& monitor);
Jackknife glm_jackknife(const int* labels, const GlmRegression& regression, const Span& span,
                        Monitor& monitor);

}  // namespace bayesleaps
