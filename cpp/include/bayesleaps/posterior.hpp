#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "bayesleaps/priors.hpp"

namespace bayesleaps {

// Models as lists of their optional terms. The first `listed` are the best, in order. Any
// further ones are a sample that stands for the rest of the posterior.
struct Models {
  // Model i has terms[start[i]] up to terms[start[i + 1]], ascending.
  std::vector<std::int64_t> start{0};
  std::vector<int> terms;
  // The log Bayes factor against the model with no optional term. Past the listed models it
  // is -inf where it is not known.
  std::vector<double> log_evidence;
  // The log prior probability, up to one constant.
  std::vector<double> log_prior;
  // Sums to 1 over all entries. For a listed model it is the posterior probability.
  std::vector<double> weight;
  std::int64_t listed = 0;
};

// All that the models need of the data: a factor R with R'R = Z'WZ, where W holds the weights
// at mean 1 and Z is [intercept | always columns | optional columns | y], each less its shift
// and over its scale. The intercept is a column of ones with shift 0.
struct Basis {
  std::int64_t rows = 0;  // Rows of the data with positive weight.
  double mean_weight = 1;
  int data_columns = 0;
  std::vector<int> term_of_column;  // For each column of the data.
  int optional_columns = 0;         // In the data, whether a model uses them or not.
  bool has_intercept = true;
  int forced = 0;  // The intercept and the always columns.
  // The degrees of freedom that every model spends: theirs, and those of any absorbed levels.
  int fixed = 0;
  // For each column of Z but y: its position in the data and its term, -1 for the intercept.
  // A term's columns are adjacent.
  std::vector<int> column;
  std::vector<int> term;
  // For each column of Z. The optional columns and y have norm 1 below the forced rows of R.
  std::vector<double> shift;
  std::vector<double> scale;
  // Row-major, with shift.size() columns, zero below the diagonal.
  std::vector<double> factor;
  // What makes a set of these terms a model: each optional column's uncentred norm in R's units,
  // for the test of dependence; pairs of a term and another that it needs; and pairs of rivals.
  std::vector<double> magnitude;
  std::vector<std::pair<int, int>> needs;
  std::vector<std::pair<int, int>> rivals;
  // Z is less any absorbed effects. Within each optional term, and for y, these rows have the cross
  // products of what was taken off, about its mean. Row-major, with a column for each of those.
  std::vector<double> between;
  // In Clusters::basis alone. Given the slopes, the forced rows of R times the coefficients have
  // the covariance T'T, in place of the identity. This is T, square and row-major.
  std::vector<double> forced_root;
};

// The factors whose levels are in every model. All is empty if there are none. The levels have one
// numbering, which starts with the factor that has most of them.
struct Absorbed {
  std::vector<int> levels;  // How many each factor has,
  std::vector<int> first_level;
  std::int64_t singletons = 0;  // Rows that are alone in a level, and so tell nothing.
  // For each level: its weight, and its part in each column of the basis and then in y, in the
  // data's units.
  std::vector<double> weight;
  std::vector<double> effects;
  // For each factor in that order, with each earlier one: the least level that rows link each level
  // to through those two.
  std::vector<int> component;
  // For leverages, unless the other factors have over 1,000 levels. By compressed rows, the share
  // of each of those levels in each of the first factor's. Then a row for each of them, of a root
  // of the inverse of their information.
  std::vector<int> cell_start;
  std::vector<int> cell_level;
  std::vector<double> cell_share;
  std::vector<double> root;
};

// Where rows may depend on each other, models are scored and fitted as those of a linear problem
// with a row for each cluster, which comes of the jackknife. docs/rows.md has the method.
struct Clusters {
  bool are_rows = false;
  // The always columns that some one cluster alone determines. Their errors treat its rows as
  // independent.
  std::vector<int> lone;
  Basis basis;  // Of that problem. It has a column for each coefficient.

  [[nodiscard]] bool active() const { return basis.rows > 0; }
};

// A GLM's outcomes, and the training rows that its models are fitted to when they are first needed.
// Its basis gives the columns, their shifts and scales, and a factor that serves only to tell which
// sets of them are dependent. Results::without_rows gives a posterior with neither rows nor factor.
struct GlmRows {
  std::string family = "gaussian";  // All the rest is then empty.
  bool breslow = false;
  // Log likelihoods are divided by it, and covariances multiplied.
  double dispersion = 1;
  double cases = 0;  // The sums of the weights, and of the weighted events or counts.
  double events = 0;
  bool has_offset = false;
  int classes = 0;  // Of an ordinal or multinomial response.
  // A Cox model's, distinct and ascending within each stratum. Those of stratum s are from
  // first_event_time[s] up to the next.
  std::vector<double> event_times;
  std::vector<int> first_event_time;
  // Shares of successes, counts, amounts or classes; or times, by stratum and then from the latest
  // down, with each time's events last.
  std::vector<double> y;
  std::vector<double> event;
  std::vector<double> entry;  // Empty if there is none, as are the next.
  std::vector<int> stratum;
  std::vector<double> weight;  // Frequencies, times any trials.
  std::vector<double> offset;  // Empty if there is none.
  std::vector<double> x;       // One column of the basis after another, shifted and scaled.
  // The data's columns whose coefficients have no finite maximum-likelihood value in some model.
  std::vector<int> separating;

  [[nodiscard]] bool active() const { return family != "gaussian"; }
  [[nodiscard]] bool has_rows() const { return !y.empty(); }
};

// What stands in for a GLM's rows: the fit of each of its models, and then of the median model.
struct GlmFits {
  // In the basis's scaled units, for the model's columns: the mean, and by rows a lower triangle R
  // whose R'R is the covariance.
  std::vector<double> mean;
  std::vector<double> root;
  std::vector<double> shape;  // Empty if the family has none.
  // These are of the listed models, and then of the median one.
  std::vector<double> r2;
  std::vector<double> bic;
  std::vector<int> separating_model;  // Pairs, as in GlmRows::separating.
  std::vector<int> separating_column;

  std::vector<int> median_terms;
  std::vector<int> median_left_out;
  double median_log_evidence = 0;

  // The terms that credible sets may hold, and the matrix of their correlations in size.
  std::vector<int> correlated;
  std::vector<float> correlation;

  // A Cox model's log cumulative baseline hazards, at the event times. Fit i differs from the best
  // model's by gap[j] at the time knot[j], for j from start[i] up to start[i + 1], and along
  // straight lines between those.
  struct Hazards {
    std::vector<double> best;
    std::vector<std::int64_t> start;
    std::vector<int> knot;
    std::vector<double> gap;
    // For intervals. The variance of the best model's log, if its coefficients were known. Then for
    // each fit, and for each run of event times that ends before run_end[r]: its mean ratio to that
    // variance, and then R times the mean of its columns in the run's risk sets.
    std::vector<double> variance;
    std::vector<int> run_end;
    std::vector<double> runs;
  };
  Hazards hazards;
};

// Posterior moments of the coefficients of the basis's optional columns (for a GLM, of all its
// columns), in its scaled units.
struct Moments {
  std::vector<double> mean;
  std::vector<double> covariance;  // Square.
  // The mean variance of the coefficient of a unit forced column: the noise variance.
  double noise = 0;
};

struct SearchReport {
  std::string method;  // "window", "enumerate" or "sample"
  // "complete", "converged", "time_limit", "cancelled" or "out_of_reach" (no proof can finish).
  std::string stop_reason;
  std::int64_t nodes = 0;  // Tree nodes, or sampler steps.
  std::int64_t models_scored = 0;
  double seconds = 0;
  // The log sum of exp(log_prior + log_evidence) over all that is averaged.
  double log_total = 0;
  // The b of a beta-binomial model prior, which may have come of the data. Otherwise 0.
  double prior_b = 0;
};

// Columns that the data cannot tell apart, by their positions in the data.
struct Dependencies {
  // Constant, or explained by the always columns and the absorbed levels: they are in no model.
  std::vector<int> constant;
  // Explained by the rest of their term and its parents, or always columns explained by the
  // others: the term works without them, and their coefficient is 0.
  std::vector<int> redundant;
  // Sets that no model holds whole. Past n columns, only duplicates are listed.
  std::vector<std::vector<int>> sets;
};

// A self-contained result, made of plain values.
struct Posterior {
  // Whether the window is proven complete, or the error at most `tol`.
  bool exact = false;
  // For each term, those that are always in among them.
  std::vector<double> inclusion;
  std::vector<double> inclusion_error;
  std::vector<double> prior_inclusion;
  std::vector<int> always;
  // For each number of optional terms from 0, cut where the rest is zero.
  std::vector<double> size_probability;
  std::vector<double> prior_size_probability;
  // After sampling, each chain's inclusion probabilities: chains by terms, row-major.
  std::vector<double> chain_inclusion;

  Models models;
  Basis basis;
  Absorbed absorbed;
  Clusters clusters;
  GlmRows glm;
  GlmFits fits;
  Evidence evidence;
  // Over all models, where an enumeration gave them. If empty, they follow from `models`.
  Moments moments;
  Dependencies dependencies;
  SearchReport search;
};

}  // namespace bayesleaps
