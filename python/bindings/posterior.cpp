#include <memory>
#include <type_traits>

#include "arrays.hpp"
#include "bayesleaps/results.hpp"

namespace bayesleaps::bindings {
namespace {

// These names are the stored format.
template <class AnyBasis, class Visit>
void for_each_field_of_basis(const std::string& name, AnyBasis& basis, Visit visit) {
#define BAYESLEAPS_FIELD(member) visit((name + "." #member).c_str(), basis.member)
  BAYESLEAPS_FIELD(rows);
  BAYESLEAPS_FIELD(mean_weight);
  BAYESLEAPS_FIELD(data_columns);
  BAYESLEAPS_FIELD(term_of_column);
  BAYESLEAPS_FIELD(optional_columns);
  BAYESLEAPS_FIELD(has_intercept);
  BAYESLEAPS_FIELD(forced);
  BAYESLEAPS_FIELD(fixed);
  BAYESLEAPS_FIELD(column);
  BAYESLEAPS_FIELD(term);
  BAYESLEAPS_FIELD(shift);
  BAYESLEAPS_FIELD(scale);
  BAYESLEAPS_FIELD(factor);
  BAYESLEAPS_FIELD(magnitude);
  BAYESLEAPS_FIELD(needs);
  BAYESLEAPS_FIELD(rivals);
  BAYESLEAPS_FIELD(between);
  BAYESLEAPS_FIELD(forced_root);
#undef BAYESLEAPS_FIELD
}

template <class AnyPosterior, class Visit>
void for_each_field(AnyPosterior& posterior, Visit visit) {
#define BAYESLEAPS_FIELD(member) visit(#member, posterior.member)
  BAYESLEAPS_FIELD(exact);
  BAYESLEAPS_FIELD(inclusion);
  BAYESLEAPS_FIELD(inclusion_error);
  BAYESLEAPS_FIELD(prior_inclusion);
  BAYESLEAPS_FIELD(always);
  BAYESLEAPS_FIELD(size_probability);
  BAYESLEAPS_FIELD(prior_size_probability);
  BAYESLEAPS_FIELD(chain_inclusion);
  BAYESLEAPS_FIELD(models.start);
  BAYESLEAPS_FIELD(models.terms);
  BAYESLEAPS_FIELD(models.log_evidence);
  BAYESLEAPS_FIELD(models.log_prior);
  BAYESLEAPS_FIELD(models.weight);
  BAYESLEAPS_FIELD(models.listed);
  for_each_field_of_basis("basis", posterior.basis, visit);
  BAYESLEAPS_FIELD(evidence.name);
  BAYESLEAPS_FIELD(evidence.parameters);
  BAYESLEAPS_FIELD(moments.mean);
  BAYESLEAPS_FIELD(moments.covariance);
  BAYESLEAPS_FIELD(moments.noise);
  BAYESLEAPS_FIELD(dependencies.constant);
  BAYESLEAPS_FIELD(dependencies.redundant);
  BAYESLEAPS_FIELD(dependencies.sets);
  BAYESLEAPS_FIELD(search.method);
  BAYESLEAPS_FIELD(search.stop_reason);
  BAYESLEAPS_FIELD(search.nodes);
  BAYESLEAPS_FIELD(search.models_scored);
  BAYESLEAPS_FIELD(search.seconds);
  BAYESLEAPS_FIELD(search.log_total);
  if (!posterior.absorbed.levels.empty()) {
    BAYESLEAPS_FIELD(absorbed.levels);
    BAYESLEAPS_FIELD(absorbed.first_level);
    BAYESLEAPS_FIELD(absorbed.singletons);
    BAYESLEAPS_FIELD(absorbed.weight);
    BAYESLEAPS_FIELD(absorbed.component);
    BAYESLEAPS_FIELD(absorbed.effects);
    BAYESLEAPS_FIELD(absorbed.cell_start);
    BAYESLEAPS_FIELD(absorbed.cell_level);
    BAYESLEAPS_FIELD(absorbed.cell_share);
    BAYESLEAPS_FIELD(absorbed.root);
  }
  if (posterior.clusters.active()) {
    BAYESLEAPS_FIELD(clusters.are_rows);
    BAYESLEAPS_FIELD(clusters.lone);
    for_each_field_of_basis("clusters.basis", posterior.clusters.basis, visit);
  }
  if (posterior.glm.active()) {
    BAYESLEAPS_FIELD(glm.family);
    BAYESLEAPS_FIELD(glm.breslow);
    BAYESLEAPS_FIELD(glm.dispersion);
    BAYESLEAPS_FIELD(glm.y);
    BAYESLEAPS_FIELD(glm.event);
    BAYESLEAPS_FIELD(glm.weight);
    BAYESLEAPS_FIELD(glm.offset);
    BAYESLEAPS_FIELD(glm.x);
    BAYESLEAPS_FIELD(glm.separating);
    BAYESLEAPS_FIELD(glm.cases);
    BAYESLEAPS_FIELD(glm.events);
    BAYESLEAPS_FIELD(glm.has_offset);
    BAYESLEAPS_FIELD(glm.event_times);
    BAYESLEAPS_FIELD(glm.first_event_time);
    BAYESLEAPS_FIELD(glm.classes);
    BAYESLEAPS_FIELD(glm.entry);
    BAYESLEAPS_FIELD(glm.stratum);
  }
  if (posterior.glm.active() && !posterior.glm.has_rows()) {
    BAYESLEAPS_FIELD(fits.mean);
    BAYESLEAPS_FIELD(fits.root);
    BAYESLEAPS_FIELD(fits.shape);
    BAYESLEAPS_FIELD(fits.r2);
    BAYESLEAPS_FIELD(fits.bic);
    BAYESLEAPS_FIELD(fits.separating_model);
    BAYESLEAPS_FIELD(fits.separating_column);
    BAYESLEAPS_FIELD(fits.median_terms);
    BAYESLEAPS_FIELD(fits.median_left_out);
    BAYESLEAPS_FIELD(fits.median_log_evidence);
    BAYESLEAPS_FIELD(fits.correlated);
    BAYESLEAPS_FIELD(fits.correlation);
    BAYESLEAPS_FIELD(fits.hazards.best);
    BAYESLEAPS_FIELD(fits.hazards.start);
    BAYESLEAPS_FIELD(fits.hazards.knot);
    BAYESLEAPS_FIELD(fits.hazards.gap);
    BAYESLEAPS_FIELD(fits.hazards.variance);
    BAYESLEAPS_FIELD(fits.hazards.run_end);
    BAYESLEAPS_FIELD(fits.hazards.runs);
  }
#undef BAYESLEAPS_FIELD
}

template <class T>
constexpr bool kIsArray = false;
template <class T>
constexpr bool kIsArray<std::vector<T>> = std::is_arithmetic_v<T>;

py::dict fields_of(const py::object& self) {
  py::dict fields;
  for_each_field(self.cast<const Posterior&>(), [&](const char* name, const auto& value) {
    if constexpr (kIsArray<std::decay_t<decltype(value)>>) {
      fields[name] = borrowed(value, self);
    } else {
      fields[name] = value;
    }
  });
  return fields;
}

Posterior from_fields(const py::dict& fields) {
  Posterior posterior;
  read(fields, "glm.family", posterior.glm.family);
  read(fields, "absorbed.levels", posterior.absorbed.levels);
  read(fields, "clusters.basis.rows", posterior.clusters.basis.rows);
  for_each_field(posterior, [&](const char* name, auto& value) {
    using Value = std::decay_t<decltype(value)>;
    if constexpr (kIsArray<Value>) {
      value = to_vector(py::cast<Contiguous<typename Value::value_type>>(fields[name]));
    } else {
      value = py::cast<Value>(fields[name]);
    }
  });
  validate(posterior);
  return posterior;
}

}  // namespace

void bind_posterior(py::module_& module) {
  py::classh<Posterior>(module, "Posterior")
      .def_property_readonly("stop_reason",
                             [](const Posterior& self) { return self.search.stop_reason; })
      .def_property_readonly("prior_b", [](const Posterior& self) { return self.search.prior_b; })
      .def_property_readonly("separating",
                             [](const Posterior& self) { return self.glm.separating; })
      .def(py::init(&from_fields))
      .def("fields", &fields_of)
      .def("any_inclusion", &any_inclusion)
      .def("column_sds", [](const Posterior& self) { return owned(column_sds(self)); });
}

}  // namespace bayesleaps::bindings
