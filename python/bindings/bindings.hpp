#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <vector>

#include "bayesleaps/data.hpp"
#include "bayesleaps/options.hpp"
#include "gil.hpp"

namespace bayesleaps::bindings {

namespace py = pybind11;

template <class T>
using Contiguous = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::vector<T> to_vector(const Contiguous<T>& array) {
  return {array.data(), array.data() + array.size()};
}

inline MatrixView view_of(const py::array_t<double>& array) {
  constexpr py::ssize_t kBytes = sizeof(double);
  if (array.ndim() != 2) throw py::value_error("expected a matrix");
  return {array.data(), array.shape(0), array.shape(1), array.strides(0) / kBytes,
          array.strides(1) / kBytes};
}

template <class Number, class... Others>
AnyMatrix dense_matrix_of(const py::array& array) {
  if (py::array_t<Number>::check_(array)) {
    constexpr py::ssize_t kBytes = sizeof(Number);
    return AnyMatrix::dense(static_cast<const Number*>(array.data()), array.shape(0),
                            array.shape(1), array.strides(0) / kBytes, array.strides(1) / kBytes);
  }
  if constexpr (sizeof...(Others) > 0) return dense_matrix_of<Others...>(array);
  throw py::type_error("the matrix has a type that is not read in place");
}

// What _design/matrices.py gives. The caller keeps it alive.
inline AnyMatrix matrix_of(const py::handle& x) {
  if (py::isinstance<py::array>(x))
    return dense_matrix_of<double, float, std::int8_t, std::uint8_t, std::int16_t>(
        py::reinterpret_borrow<py::array>(x));
  const auto [rows, columns] = x.attr("shape").cast<std::pair<py::ssize_t, py::ssize_t>>();
  const auto data = [&](const char* name) { return x.attr(name).cast<py::array>().data(); };
  return AnyMatrix::sparse(rows, columns, static_cast<const int*>(data("indptr")),
                           static_cast<const int*>(data("indices")),
                           static_cast<const double*>(data("data")));
}

// The caller keeps the list of int32 arrays alive.
inline std::vector<const int*> pointers_to(const py::handle& arrays) {
  std::vector<const int*> pointers;
  for (const py::handle array : arrays)
    pointers.push_back(static_cast<const int*>(array.cast<py::array>().data()));
  return pointers;
}

template <class T>
void read(const py::dict& options, const char* name, T& field) {
  if (options.contains(name)) field = options[name].cast<T>();
}

// The watch is called with the share done. Whatever it raises, Ctrl-C included, is left in its
// `error` and cancels the work.
inline void read_run(const py::dict& options, RunOptions& run) {
  read(options, "threads", run.threads);
  read(options, "time_limit", run.time_limit);
  run.progress = [watch = py::handle(options["watch"])](double share) {
    const Locked locked;
    try {
      call_back(watch, share);
      return true;
    } catch (const py::error_already_set& error) {
      watch.attr("error") = error.value();
      return false;
    }
  };
}

// Calls work(run) without the GIL.
template <class Work>
auto run_with(const py::dict& options, const Work& work) {
  RunOptions run;
  read_run(options, run);
  return unlocked([&] { return work(run); });
}

void bind_executor(py::module_& module);
void bind_posterior(py::module_& module);
void bind_results(py::module_& module);
void bind_searches(py::module_& module);

}  // namespace bayesleaps::bindings
