#include <optional>
#include <utility>

#include "bayesleaps/error.hpp"
#include "bayesleaps/executor.hpp"
#include "bayesleaps/search.hpp"
#include "bindings.hpp"

namespace bayesleaps::bindings {
namespace {

using namespace py::literals;

template <class Prior>
void read_prior(const py::dict& options, const char* name, Prior& prior) {
  std::tie(prior.name, prior.parameters) =
      options[name].cast<std::pair<std::string, std::vector<double>>>();
}

void read_search(const py::dict& options, SearchOptions& search) {
  read_run(options, search);
  read_prior(options, "evidence", search.evidence);
  read_prior(options, "model_prior", search.model_prior);
  read(options, "max_size", search.max_size);
  if (!options["executor"].is_none()) search.executor = &options["executor"].cast<Executor&>();
}

template <class Value = double>
const Value* numbers_of(const py::handle& design, const char* name) {
  const py::object array = design.attr(name);
  return array.is_none() ? nullptr : static_cast<const Value*>(array.cast<py::array>().data());
}

Data data_of(const py::handle& design) {
  return {{},
          numbers_of(design, "y"),
          numbers_of(design, "weights"),
          numbers_of<int>(design, "cluster"),
          design.attr("equal_variance").cast<bool>(),
          pointers_to(design.attr("absorbed")),
          matrix_of(design.attr("x"))};
}

Glm glm_of(const py::handle& design) {
  const py::object response = design.attr("response");
  return {response.attr("family").cast<std::string>(),
          numbers_of(design, "second"),
          numbers_of(design, "offset"),
          response.attr("ties").cast<std::string>() == "breslow",
          response.attr("dispersion").cast<std::optional<double>>(),
          numbers_of(design, "entry"),
          numbers_of<int>(design, "strata")};
}

Terms terms_of(const py::handle& structure) {
  const auto numbers = [&](const char* name) {
    return to_vector(structure.attr(name).cast<Contiguous<int>>());
  };
  Terms terms{numbers("term_of_column"),
              numbers("always"),
              {},
              structure.attr("fit_intercept").cast<bool>()};
  const std::vector<int> pairs = numbers("parents");
  for (std::size_t i = 0; i < pairs.size(); i += 2)
    terms.parents.emplace_back(pairs[i], pairs[i + 1]);
  terms.exclusive = structure.attr("exclusive").cast<std::vector<std::vector<int>>>();
  return terms;
}

void bind_errors(py::module_& module) {
  py::register_exception<Cancelled>(module, "Cancelled");
  // These carry the message's pattern and its columns, for Python to fill in with names.
  const py::exception<InputError> input_error(module, "InputError", PyExc_ValueError);
  const py::exception<NonFiniteError> non_finite_error(module, "NonFiniteError", input_error);
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const InputError& error) {
      const bool non_finite = dynamic_cast<const NonFiniteError*>(&error) != nullptr;
      py::set_error(py::module_::import("bayesleaps._core")
                        .attr(non_finite ? "NonFiniteError" : "InputError"),
                    py::make_tuple(error.pattern(), error.columns()));
    }
  });
}

void bind_problems(py::module_& module) {
  py::class_<Problem>(module, "Problem")
      .def(py::init([](const py::object& design, const py::dict& options) {
             const Data data = data_of(design);
             const Terms terms = terms_of(design.attr("structure"));
             RunOptions run;
             read_run(options, run);
             const Glm glm = glm_of(design);
             return unlocked([&] {
               return glm.family == "gaussian" ? Problem(data, terms, run)
                                               : Problem(data, glm, terms, run);
             });
           }),
           "design"_a, "options"_a)
      .def_property_readonly("adjustment", &Problem::adjustment)
      .def_property_readonly("borrows_data", &Problem::borrows_data)
      .def_static("of_products",
                  [](const py::array_t<double>& matrix, const Contiguous<double>& vector,
                     std::optional<double> yty, std::int64_t rows, const py::object& terms,
                     const py::dict& options) {
                    const MatrixView view = view_of(matrix);
                    const Terms own = terms_of(terms);
                    return run_with(options, [&](auto& run) {
                      return yty ? Problem::of_products({view, vector.data(), *yty, rows}, own, run)
                                 : Problem::of_statistics(view, vector.data(), rows, own, run);
                    });
                  })
      .def("stored",
           [](const Problem& self) {
             StoredProblem out = unlocked([&] { return self.stored(); });
             return std::pair(
                 std::move(out.data),
                 py::dict("rows"_a = out.rows, "response_magnitude"_a = out.response_magnitude,
                          "has_counts"_a = out.has_counts, "lopsided"_a = out.lopsided,
                          "start"_a = out.start));
           })
      .def_static("restored", [](const Posterior& data, const py::dict& rest,
                                 const py::object& terms, const py::dict& options) {
        StoredProblem stored;
        stored.data = data;
        read(rest, "rows", stored.rows);
        read(rest, "response_magnitude", stored.response_magnitude);
        read(rest, "has_counts", stored.has_counts);
        read(rest, "lopsided", stored.lopsided);
        read(rest, "start", stored.start);
        const Terms own = terms_of(terms);
        return run_with(options, [&](auto& run) { return Problem::restored(stored, own, run); });
      });
  module.def("doubtful_statistics",
             [](const py::array_t<double>& correlation, const Contiguous<double>& t) {
               return doubtful_statistics(view_of(correlation), t.data());
             });

  py::class_<ProblemBuilder>(module, "ProblemBuilder")
      .def(py::init([](const py::object& design) {
             return ProblemBuilder(matrix_of(design.attr("x")).columns(),
                                   terms_of(design.attr("structure")));
           }),
           "design"_a)
      .def(
          "add",
          [](ProblemBuilder& builder, const py::object& design, const py::dict& options) {
            const Data data = data_of(design);
            RunOptions run;
            read_run(options, run);
            unlocked([&] { builder.add(data, run); });
          },
          "design"_a, "options"_a)
      .def(
          "build",
          [](const ProblemBuilder& builder, const py::dict& options) {
            RunOptions run;
            read_run(options, run);
            return unlocked([&] { return builder.build(run); });
          },
          "options"_a);
}

}  // namespace

void bind_searches(py::module_& module) {
  bind_errors(module);
  bind_problems(module);
  module.def("log_partial_likelihood", [](const py::object& outcomes) {
    return log_partial_likelihood(static_cast<std::int64_t>(py::len(outcomes.attr("y"))),
                                  numbers_of(outcomes, "y"), numbers_of(outcomes, "weights"),
                                  glm_of(outcomes));
  });
  module.def("instruction_sets", &instruction_sets);
  module.def(
      "occam_window",
      [](const Problem& problem, const py::dict& options) {
        WindowOptions window;
        read_search(options, window);
        read(options, "ratio", window.ratio);
        read(options, "strict", window.strict);
        read(options, "nbest", window.nbest);
        read(options, "max_models", window.max_models);
        return unlocked([&] { return occam_window(problem, window); });
      },
      "problem"_a, "options"_a);
  module.def(
      "average",
      [](const Problem& problem, const py::dict& options) {
        AverageOptions whole;
        read_search(options, whole);
        const auto method = options["method"].cast<std::string>();
        if (method != "auto")
          whole.method = method == "sample" ? Method::kSample : Method::kEnumerate;
        read(options, "tol", whole.tol);
        read(options, "seed", whole.seed);
        return unlocked([&] { return average(problem, whole); });
      },
      "problem"_a, "options"_a);
  module.def("window_share", [](const Posterior& window, const Posterior& whole) {
    const WindowShare result = window_share(window, whole);
    return std::pair(result.share, result.is_upper_bound);
  });
}

}  // namespace bayesleaps::bindings
