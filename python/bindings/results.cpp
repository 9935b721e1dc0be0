#include "bayesleaps/results.hpp"

#include <optional>

#include "arrays.hpp"
#include "bayesleaps/glm.hpp"
#include "bayesleaps/pool.hpp"

namespace bayesleaps::bindings {
namespace {

using Matrix = py::array_t<double>;
using ByRow = std::optional<Contiguous<double>>;

template <class... Vectors>
py::tuple owned_tuple(Vectors&... vectors) {
  return py::make_tuple(owned(std::move(vectors))...);
}

// The members that Outcomes has too.
template <class Class>
py::class_<Class> bind_rows(py::module_& module, const char* name) {
  using Self = const Class&;
  using Function = Distributions::Function;
  py::class_<Class> bound(module, name);
  for (const auto& [method, function] : {std::pair("cdf", Function::kCdf),
                                         {"sf", Function::kSurvival},
                                         {"logpdf", Function::kLogDensity},
                                         {"crps", Function::kCrps}}) {
    bound.def(method, [which = function](Self self, const Matrix& y, const py::dict& options) {
      const MatrixView view = view_of(y);
      return owned(run_with(options, [&](auto& run) { return self.evaluate(which, view, run); }));
    });
  }
  return bound.def("__len__", &Class::rows)
      .def("mean",
           [](Self self, const py::dict& options) {
             return owned(run_with(options, [&](auto& run) { return self.mean(run); }));
           })
      .def("sd",
           [](Self self, const py::dict& options) {
             return owned(run_with(options, [&](auto& run) { return self.sd(run); }));
           })
      .def("quantile",
           [](Self self, const Contiguous<double>& q, const py::dict& options) {
             const std::vector<double> values = to_vector(q);
             return owned(run_with(options, [&](auto& run) { return self.quantile(values, run); }));
           })
      .def("sample", [](Self self, std::int64_t size, std::uint64_t seed, const py::dict& options) {
        return owned(run_with(options, [&](auto& run) { return self.sample(size, seed, run); }));
      });
}

void bind_distributions(py::module_& module) {
  using Self = const Distributions&;
  bind_rows<Outcomes>(module, "Outcomes").def(py::init<Distributions, std::string>());
  bind_rows<Distributions>(module, "Distributions")
      .def(py::init([](const Contiguous<double>& weight, const Contiguous<double>& freedom,
                       const Matrix& location, const Matrix& scale) {
        return Distributions(to_vector(weight), to_vector(freedom), view_of(location),
                             view_of(scale));
      }))
      .def("response_mean",
           [](Self self, const std::string& family, const py::dict& options) {
             return owned(
                 run_with(options, [&](auto& run) { return response_mean(self, family, run); }));
           })
      .def("response_sd",
           [](Self self, const std::string& family, const py::dict& options) {
             return owned(run_with(
                 options, [&](auto& run) { return response_moments(self, family, run).sd; }));
           })
      .def("log_probability",
           [](Self self, const std::string& family, const Matrix& y, const py::dict& options) {
             const MatrixView view = view_of(y);
             return owned(run_with(
                 options, [&](auto& run) { return log_probability(self, family, view, run); }));
           })
      .def("components", [](Self self, std::int64_t row, const py::dict& options) {
        auto out = run_with(options, [&](auto& run) { return self.components(row, run); });
        return owned_tuple(out.weight, out.freedom, out.location, out.scale);
      });
}

void bind_families(py::module_& module) {
  using namespace py::literals;
  module.def("glm_families", [] {
    py::list all;
    for (const FamilyTraits& each : glm_families()) {
      all.append(
          py::dict("name"_a = each.name, "ratio"_a = each.ratio, "shape"_a = each.shape,
                   "least_columns"_a = each.least_columns, "most_columns"_a = each.most_columns,
                   "takes_levels"_a = each.takes_levels, "has_dispersion"_a = each.has_dispersion,
                   "has_baseline"_a = each.has_baseline, "sample_unit"_a = each.sample_unit,
                   "kind"_a = each.kind, "link"_a = each.link, "has_classes"_a = each.has_classes,
                   "is_ordered"_a = each.is_ordered, "outcomes"_a = each.outcomes,
                   "has_shape"_a = each.has_shape));
    }
    return all;
  });
  for (const auto& [name, function] :
       {std::pair("link", &link_of), {"mean", &mean_of}, {"slope", &slope_at}}) {
    module.def(name,
               [apply = function](const std::string& family, const Contiguous<double>& values) {
                 return owned(apply(family, to_vector(values)));
               });
  }
}

Distributions predict(const Results& self, const py::object& x, const ByRow& weights,
                      const ByRow& offset, bool mean_response, bool bicreg,
                      const py::object& levels, bool classes, const py::dict& options) {
  const AnyMatrix view = matrix_of(x);
  PredictOptions all;
  read_run(options, all);
  all.weights = weights ? weights->data() : nullptr;
  all.offset = offset ? offset->data() : nullptr;
  all.mean_response = mean_response;
  all.bicreg = bicreg;
  all.levels = pointers_to(levels);
  return unlocked(
      [&] { return classes ? self.predict_classes(view, all) : self.predict(view, all); });
}

Contrasts contrast(const Results& self, const py::object& x, const py::object& reference,
                   const ByRow& offset, bool given_inclusion, const py::dict& options) {
  const AnyMatrix rows = matrix_of(x);
  const AnyMatrix other = matrix_of(reference);
  PredictOptions all;
  read_run(options, all);
  all.offset = offset ? offset->data() : nullptr;
  return unlocked([&] { return self.contrast(rows, other, given_inclusion, all); });
}

using SurvivalRows = std::tuple<py::object, ByRow, std::optional<Contiguous<int>>>;
using Probabilities = std::optional<std::vector<double>>;

Pool::NewRows new_rows_of(const SurvivalRows& rows, const py::dict& options) {
  const auto& [x, offset, strata] = rows;
  Pool::NewRows out{matrix_of(x), {}};
  read_run(options, out.options);
  out.options.offset = offset ? offset->data() : nullptr;
  out.options.strata = strata ? strata->data() : nullptr;
  return out;
}

// The curves, or else their quantiles.
py::array_t<double> survival(const Results& self, const SurvivalRows& rows,
                             const Contiguous<double>& times, const Probabilities& q,
                             const py::dict& options) {
  const Pool::NewRows own = new_rows_of(rows, options);
  const std::vector<double> at = to_vector(times);
  return owned(unlocked([&] {
    return q ? self.survival_quantiles(own.x, at, *q, own.options)
             : self.survival(own.x, at, own.options);
  }));
}

py::array_t<double> pooled_survival(const Pool& self, const std::vector<SurvivalRows>& rows,
                                    const Contiguous<double>& times, const Probabilities& q,
                                    const py::dict& options) {
  std::vector<Pool::NewRows> all;
  all.reserve(rows.size());
  for (const SurvivalRows& own : rows) all.push_back(new_rows_of(own, options));
  const std::vector<double> at = to_vector(times);
  return owned(
      unlocked([&] { return q ? self.survival_quantiles(all, at, *q) : self.survival(all, at); }));
}

std::vector<CredibleSet> sets_of(const Results& self, double level, double least,
                                 const RunOptions& run) {
  return credible_sets(self.posterior(), level, least, run);
}
std::vector<CredibleSet> sets_of(const Pool& self, double level, double least,
                                 const RunOptions& run) {
  return self.credible_sets(level, least, run);
}

// The members that a pool has too.
template <class Class>
py::class_<Class> bind_averaged(py::module_& module, const char* name) {
  using Self = const Class&;
  using Columns = const std::vector<int>&;
  return py::class_<Class>(module, name)
      .def("effects", &Class::effects, py::call_guard<Unlocked>())
      .def("credible_sets",
           [](Self self, double level, double least, const py::dict& options) {
             py::list out;
             for (const CredibleSet& set :
                  run_with(options, [&](auto& run) { return sets_of(self, level, least, run); }))
               out.append(py::make_tuple(set.terms, set.probability));
             return out;
           })
      .def("covariance",
           [](Self self, Columns columns, const py::dict& options) {
             return owned(
                 run_with(options, [&](auto& run) { return self.covariance(columns, run); }));
           })
      .def("draw",
           [](Self self, Columns columns, std::int64_t size, std::uint64_t seed,
              const py::dict& options) {
             auto out =
                 run_with(options, [&](auto& run) { return self.draw(columns, size, seed, run); });
             return owned_tuple(out.model, out.coefficients, out.noise_sd);
           })
      .def("estimates",
           [](Self self, Columns columns, std::int64_t models, const py::dict& options) {
             auto out =
                 run_with(options, [&](auto& run) { return self.estimates(columns, models, run); });
             return owned_tuple(out.mean, out.sd);
           })
      .def("criteria", [](Self self, std::int64_t models, const py::dict& options) {
        auto out = run_with(options, [&](auto& run) { return self.criteria(models, run); });
        return owned_tuple(out.r2, out.bic, out.shape);
      });
}

void bind_pool(py::module_& module) {
  using Self = const Pool&;
  using Given = Pool::GivenModel;
  py::class_<Given>(module, "GivenModel")
      .def_readonly("parts", &Given::parts)
      .def_property_readonly("posteriors", [](const Given& self) { return self.posteriors; })
      .def_readonly("weights", &Given::weights)
      .def_readonly("left_out", &Given::left_out);
  bind_averaged<Pool>(module, "Pool")
      .def(py::init([](const std::vector<Results>& parts, const std::vector<double>& weights,
                       const py::dict& options) {
        return run_with(options, [&](auto& run) { return Pool(parts, weights, run); });
      }))
      .def("posterior", [](Self self) { return self.posterior(); })
      .def("survival", &pooled_survival)
      .def("single_model",
           [](Self self, std::int64_t model, const py::dict& options) {
             return run_with(options, [&](auto& run) { return self.single_model(model, run); });
           })
      .def("median_model", [](Self self, std::optional<int> max_size, const py::dict& options) {
        return run_with(options, [&](auto& run) { return self.median_model(max_size, run); });
      });
  using Weights = const std::vector<double>&;
  module.def("mixed", py::overload_cast<std::vector<Distributions>, Weights>(&mixed));
  module.def("mixed_contrasts",
             py::overload_cast<const std::vector<Contrasts>&, Weights, bool>(&mixed));
}

}  // namespace

void bind_results(py::module_& module) {
  bind_families(module);
  bind_distributions(module);
  py::class_<Contrasts>(module, "Contrasts")
      .def_property_readonly("effects", [](const Contrasts& self) { return self.effects; })
      .def_property_readonly(
          "inclusion", [](const Contrasts& self) { return owned(std::vector(self.inclusion)); });
  bind_pool(module);
  using Self = const Results&;
  bind_averaged<Results>(module, "Results")
      .def(py::init<std::shared_ptr<const Posterior>>())
      .def("predict", &predict)
      .def("contrast", &contrast)
      .def("survival", &survival)
      .def("without_rows", [](Self self, std::optional<int> max_size, const py::dict& options) {
        return run_with(options, [&](auto& run) { return self.without_rows(max_size, run); });
      });
  module.def(
      "single_model", [](const Posterior& posterior, std::int64_t model, const py::dict& options) {
        return run_with(options, [&](auto& run) { return single_model(posterior, model, run); });
      });
  module.def("median_model",
             [](const Posterior& posterior, std::optional<int> max_size, const py::dict& options) {
               MedianModel median = run_with(
                   options, [&](auto& run) { return median_model(posterior, max_size, run); });
               return std::pair(std::move(median.posterior), std::move(median.left_out));
             });
}

}  // namespace bayesleaps::bindings
