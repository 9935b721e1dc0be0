#pragma once

// The C interface, for C99 and for other languages. Fields mean what those of the same name do in
// the C++ headers. No exception escapes, and no call keeps a pointer that it was given.

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {  // NOLINT(performance-enum-size): C99 cannot give the type.
  BAYESLEAPS_OK,
  BAYESLEAPS_BAD_INPUT,
  BAYESLEAPS_CANCELLED,
  BAYESLEAPS_OUT_OF_MEMORY,
  BAYESLEAPS_FAILED
} bayesleaps_status;

// Where a call that fails writes the cause. Every call also takes null for it.
typedef struct {
  char message[1024];
} bayesleaps_error;

// Strides count doubles: `columns` and 1 if row-major, 1 and `rows` if column-major.
typedef struct {
  const double* data;
  ptrdiff_t rows, columns, row_stride, column_stride;
} bayesleaps_matrix;

// Only x and y are needed. Zero is the default for all the rest.
typedef struct {
  bayesleaps_matrix x;  // No intercept column.
  const double* y;
  const double* weights;
  const int* term_of_column;
  const int* always;
  size_t always_count;
  const int* parents;  // A term and its parent, for each of `parent_count` pairs.
  size_t parent_count;
  int no_intercept;
  const char* family;  // Null for a linear regression, or a name of glm.hpp.
  const double* second;
  const double* offset;
  int breslow;
  double dispersion;  // Of counts. 0 estimates it where the data clearly show it to be above 1.
  const double* entry;
  const int* strata;
  const int* cluster;
  int unequal_variance;
  // For each term, the number of its list of exclusive terms, or -1. May be null.
  const int* exclusive;
} bayesleaps_data;

// A name and parameters as in priors.hpp, such as "hyper_g" with {3}. A null name is the default.
typedef struct {
  const char* name;
  const double* parameters;
  size_t parameter_count;
} bayesleaps_prior;

typedef struct {
  int threads;  // 0 takes as many as the process may use.
  // Null, or called on the calling thread some 50 times a second. Returning 0 cancels the work.
  int (*progress)(double share_done, void* context);
  void* context;
} bayesleaps_run;

// Start from bayesleaps_default_options().
typedef struct {
  bayesleaps_run run;
  double time_limit;  // Seconds, or INFINITY.
  bayesleaps_prior evidence, model_prior;
  int max_size;  // -1 for no limit.
  // For bayesleaps_occam_window.
  double ratio;
  int strict;
  int64_t nbest;  // -1 for no limit.
  int64_t max_models;
  // For bayesleaps_average.
  const char* method;  // "auto", "enumerate" or "sample".
  double tol;          // -1 for the method's default.
  uint64_t seed;
} bayesleaps_options;

bayesleaps_options bayesleaps_default_options(void);

// Immutable, so threads may share it.
typedef struct bayesleaps_fit bayesleaps_fit;

// Each sets *fit to a new fit, or to null if it fails. Null options are the defaults. A search that
// is cancelled or out of time once it has models succeeds, with a fit that is not exact.
bayesleaps_status bayesleaps_occam_window(const bayesleaps_data* data,
                                          const bayesleaps_options* options, bayesleaps_fit** fit,
                                          bayesleaps_error* error);
bayesleaps_status bayesleaps_average(const bayesleaps_data* data, const bayesleaps_options* options,
                                     bayesleaps_fit** fit, bayesleaps_error* error);
void bayesleaps_free(bayesleaps_fit* fit);

// The pointers last as long as the fit.
typedef struct {
  int exact;
  const char* stop_reason;
  int column_count, term_count;
  const double* inclusion;  // For each term.
  const double* inclusion_error;
  // The best first. Model i has the optional terms from terms[start[i]] up to terms[start[i + 1]].
  int64_t model_count;
  const int64_t* start;
  const int* terms;
  const double* probability;
  const double* log_evidence;
} bayesleaps_summary;

// All zero for a null fit.
bayesleaps_summary bayesleaps_summarize(const bayesleaps_fit* fit);

// What is wanted of some distributions, in the caller's memory. Null leaves a part out.
typedef struct {
  double* mean;
  double* sd;
  const double* probabilities;
  size_t probability_count;
  double* quantiles;  // Row-major: distributions by probabilities.
} bayesleaps_output;

// The averaged coefficients of these columns, where -1 is the intercept. `run` may be null.
bayesleaps_status bayesleaps_coefficients(const bayesleaps_fit* fit, const int* columns,
                                          size_t column_count, const bayesleaps_run* run,
                                          const bayesleaps_output* output, bayesleaps_error* error);

typedef struct {
  bayesleaps_matrix x;
  const double* weights;
  const double* offset;
  int mean_response;
  int bicreg;
} bayesleaps_new_data;

// Each new row's response, or for a GLM its linear predictor. `run` may be null.
bayesleaps_status bayesleaps_predict(const bayesleaps_fit* fit, const bayesleaps_new_data* data,
                                     const bayesleaps_run* run, const bayesleaps_output* output,
                                     bayesleaps_error* error);

#ifdef __cplusplus
}
#endif
