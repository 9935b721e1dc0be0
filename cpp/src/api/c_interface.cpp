// Converts, calls and catches. The C++ interface checks the values.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <map>
#include <new>
#include <set>

#include "bayesleaps/bayesleaps.h"
#include "bayesleaps/bayesleaps.hpp"

struct bayesleaps_fit {
  std::shared_ptr<const bayesleaps::Posterior> posterior;
  bayesleaps::Results results;
};

namespace bayesleaps {
namespace {

constexpr int kUnset = -1;

template <class Work>
bayesleaps_status guarded(bayesleaps_error* error, const Work& work) noexcept {
  const auto report = [error](bayesleaps_status status, const char* message) {
    if (error != nullptr) std::snprintf(error->message, sizeof(error->message), "%s", message);
    return status;
  };
  try {
    work();
    return report(BAYESLEAPS_OK, "");
  } catch (const InputError& caught) {
    return report(BAYESLEAPS_BAD_INPUT, caught.what());
  } catch (const Cancelled& caught) {
    return report(BAYESLEAPS_CANCELLED, caught.what());
  } catch (const std::bad_alloc&) {
    return report(BAYESLEAPS_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception& caught) {
    return report(BAYESLEAPS_FAILED, caught.what());
  } catch (...) {
    return report(BAYESLEAPS_FAILED, "the progress callback threw an exception");
  }
}

template <class T>
T& given(T* pointer, const char* name) {
  if (pointer == nullptr) throw InputError(std::string(name) + " is a null pointer");
  return *pointer;
}

template <class T>
std::vector<T> copy_of(const T* values, std::size_t count, const char* name) {
  if (count == 0) return {};
  const T* first = &given(values, name);
  return {first, first + count};
}

MatrixView view_of(const bayesleaps_matrix& x) {
  if (x.rows < 0 || x.columns < 0) throw InputError("x has a negative number of rows or columns");
  if (x.rows > 0 && x.columns > 0) given(x.data, "x.data");
  if ((x.rows > 1 && x.row_stride == 0) || (x.columns > 1 && x.column_stride == 0)) {
    throw InputError("x has a stride of 0: set row_stride and column_stride");
  }
  return {x.data, x.rows, x.columns, x.row_stride, x.column_stride};
}

RunOptions options_of(const bayesleaps_run* run) {
  RunOptions options;
  if (run == nullptr) return options;
  options.threads = run->threads;
  if (run->progress != nullptr) {
    options.progress = [run](double share) { return run->progress(share, run->context) != 0; };
  }
  return options;
}

template <class Prior>
void read(const bayesleaps_prior& from, Prior& to) {
  if (from.name == nullptr) return;
  to = {from.name, copy_of(from.parameters, from.parameter_count, "a prior's parameters")};
}

void read(const bayesleaps_options& from, SearchOptions& to) {
  static_cast<RunOptions&>(to) = options_of(&from.run);
  to.time_limit = from.time_limit;
  if (std::isinf(from.time_limit) && from.time_limit > 0) to.time_limit.reset();
  read(from.evidence, to.evidence);
  read(from.model_prior, to.model_prior);
  if (from.max_size != kUnset) to.max_size = from.max_size;
}

Method method_named(const std::string& name) {
  if (name == "auto") return Method::kAuto;
  if (name == "enumerate") return Method::kEnumerate;
  if (name == "sample") return Method::kSample;
  throw InputError(R"(method must be "auto", "enumerate" or "sample")");
}

std::vector<std::vector<int>> lists_of(const int* list_of_term, const Terms& terms,
                                       std::ptrdiff_t columns) {
  const std::set<int> numbers(terms.term_of_column.begin(), terms.term_of_column.end());
  const auto count = numbers.empty() ? columns : static_cast<std::ptrdiff_t>(numbers.size());
  std::map<int, std::vector<int>> by_number;
  for (int term = 0; term < count; ++term) {
    if (list_of_term[term] >= 0) by_number[list_of_term[term]].push_back(term);
  }
  std::vector<std::vector<int>> lists;
  lists.reserve(by_number.size());
  for (auto& [number, list] : by_number) lists.push_back(std::move(list));
  return lists;
}

Problem problem_of(const bayesleaps_data& from, const RunOptions& options) {
  const Data data{view_of(from.x), from.y, from.weights, from.cluster, from.unequal_variance == 0};
  Terms terms;
  if (from.term_of_column != nullptr) {
    terms.term_of_column.assign(from.term_of_column, from.term_of_column + from.x.columns);
  }
  terms.always = copy_of(from.always, from.always_count, "always");
  const std::vector<int> pairs = copy_of(from.parents, 2 * from.parent_count, "parents");
  for (std::size_t i = 0; i < pairs.size(); i += 2) {
    terms.parents.emplace_back(pairs[i], pairs[i + 1]);
  }
  if (from.exclusive != nullptr) terms.exclusive = lists_of(from.exclusive, terms, from.x.columns);
  terms.fit_intercept = from.no_intercept == 0;
  if (from.family != nullptr) {
    Glm glm{from.family, from.second, from.offset, from.breslow != 0};
    if (from.dispersion != 0) glm.dispersion = from.dispersion;
    glm.entry = from.entry;
    glm.strata = from.strata;
    return {data, glm, terms, options};
  }
  if (from.second != nullptr || from.offset != nullptr || from.breslow != 0 ||
      from.dispersion != 0 || from.entry != nullptr || from.strata != nullptr) {
    throw InputError("second, offset, breslow, dispersion, entry and strata need a family");
  }
  return Problem(data, terms, options);
}

template <class Search>
bayesleaps_status fit_by(const bayesleaps_options* options, bayesleaps_fit** fit,
                         bayesleaps_error* error, const Search& search) {
  return guarded(error, [&] {
    given(fit, "fit") = nullptr;
    const auto posterior = std::make_shared<const Posterior>(
        search(options != nullptr ? *options : bayesleaps_default_options()));
    *fit = new bayesleaps_fit{posterior, Results(posterior)};
  });
}

void write(const Distributions& from, const RunOptions& options, const bayesleaps_output& to) {
  const auto put = [](const std::vector<double>& values, double* out) {
    std::copy(values.begin(), values.end(), out);
  };
  if (to.mean != nullptr) put(from.mean(options), to.mean);
  if (to.sd != nullptr) put(from.sd(options), to.sd);
  if (to.quantiles != nullptr) {
    const auto probabilities = copy_of(to.probabilities, to.probability_count, "probabilities");
    put(from.quantile(probabilities, options), to.quantiles);
  }
}

}  // namespace
}  // namespace bayesleaps

using namespace bayesleaps;

bayesleaps_options bayesleaps_default_options() {
  const WindowOptions defaults;
  bayesleaps_options options{};
  options.time_limit = defaults.time_limit.value_or(INFINITY);
  options.max_size = kUnset;
  options.ratio = defaults.ratio;
  options.nbest = kUnset;
  options.max_models = defaults.max_models;
  options.method = "auto";
  options.tol = kUnset;
  return options;
}

bayesleaps_status bayesleaps_occam_window(const bayesleaps_data* data,
                                          const bayesleaps_options* options, bayesleaps_fit** fit,
                                          bayesleaps_error* error) {
  return fit_by(options, fit, error, [data](const bayesleaps_options& from) {
    WindowOptions to;
    read(from, to);
    to.ratio = from.ratio;
    to.strict = from.strict != 0;
    if (from.nbest != kUnset) to.nbest = from.nbest;
    to.max_models = from.max_models;
    return occam_window(problem_of(given(data, "data"), to), to);
  });
}

bayesleaps_status bayesleaps_average(const bayesleaps_data* data, const bayesleaps_options* options,
                                     bayesleaps_fit** fit, bayesleaps_error* error) {
  return fit_by(options, fit, error, [data](const bayesleaps_options& from) {
    AverageOptions to;
    read(from, to);
    to.method = method_named(&given(from.method, "method"));
    if (from.tol != kUnset) to.tol = from.tol;
    to.seed = from.seed;
    return average(problem_of(given(data, "data"), to), to);
  });
}

void bayesleaps_free(bayesleaps_fit* fit) { delete fit; }

bayesleaps_summary bayesleaps_summarize(const bayesleaps_fit* fit) {
  bayesleaps_summary summary{};
  if (fit == nullptr) return summary;
  const Posterior& posterior = *fit->posterior;
  summary.exact = static_cast<int>(posterior.exact);
  summary.stop_reason = posterior.search.stop_reason.c_str();
  summary.column_count = posterior.basis.data_columns;
  summary.term_count = static_cast<int>(posterior.inclusion.size());
  summary.inclusion = posterior.inclusion.data();
  summary.inclusion_error = posterior.inclusion_error.data();
  summary.model_count = posterior.models.listed;
  summary.start = posterior.models.start.data();
  summary.terms = posterior.models.terms.data();
  summary.probability = posterior.models.weight.data();
  summary.log_evidence = posterior.models.log_evidence.data();
  return summary;
}

bayesleaps_status bayesleaps_coefficients(const bayesleaps_fit* fit, const int* columns,
                                          size_t column_count, const bayesleaps_run* run,
                                          const bayesleaps_output* output,
                                          bayesleaps_error* error) {
  return guarded(error, [&] {
    write(given(fit, "fit").results.effects(copy_of(columns, column_count, "columns")),
          options_of(run), given(output, "output"));
  });
}

bayesleaps_status bayesleaps_predict(const bayesleaps_fit* fit, const bayesleaps_new_data* data,
                                     const bayesleaps_run* run, const bayesleaps_output* output,
                                     bayesleaps_error* error) {
  return guarded(error, [&] {
    const bayesleaps_new_data& rows = given(data, "data");
    const PredictOptions options{options_of(run), rows.weights, rows.mean_response != 0,
                                 rows.bicreg != 0, rows.offset};
    write(given(fit, "fit").results.predict(view_of(rows.x), options), options,
          given(output, "output"));
  });
}
