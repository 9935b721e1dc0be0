#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <vector>

#include "bayesleaps/data.hpp"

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

void bind_results(py::module_& module);
void bind_searches(py::module_& module);

}  // namespace bayesleaps::bindings
