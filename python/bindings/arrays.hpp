#pragma once

#include <utility>
#include <vector>

#include "bindings.hpp"

namespace bayesleaps::bindings {

// A read-only view that keeps `owner` alive.
template <class T>
py::array_t<T> borrowed(const std::vector<T>& values, py::handle owner) {
  py::array_t<T> array(static_cast<py::ssize_t>(values.size()), values.data(), owner);
  array.attr("setflags")(false);
  return array;
}

// An array that takes over the vector's memory.
template <class T>
py::array_t<T> owned(std::vector<T> values) {
  auto* kept = new std::vector<T>(std::move(values));
  const py::capsule owner(kept, [](void* held) { delete static_cast<std::vector<T>*>(held); });
  return py::array_t<T>(static_cast<py::ssize_t>(kept->size()), kept->data(), owner);
}

}  // namespace bayesleaps::bindings
