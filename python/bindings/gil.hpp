#pragma once

// Releasing the GIL, and calling back, in a way that lets the interpreter exit meanwhile. Python
// ends a daemon thread that asks for the GIL by unwinding its stack, which aborts the process at
// the first destructor that asks again. So such a thread sleeps until the process ends instead.

#include <pybind11/pybind11.h>

#include <chrono>
#include <thread>
#include <utility>

namespace bayesleaps::bindings {

// `call` is to the C API, which throws nothing but that unwinding.
template <class Call>
auto unless_exiting(const Call& call) {
  try {
    return call();
  } catch (...) {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

// Releases the GIL while it lives.
class Unlocked {
 public:
  Unlocked() { state() = PyEval_SaveThread(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { lock(); }

 private:
  friend class Locked;
  static PyThreadState*& state() {
    thread_local PyThreadState* saved = nullptr;
    return saved;
  }
  static void lock() {
    unless_exiting([] { PyEval_RestoreThread(state()); });
  }
};

// Holds the GIL again, within an Unlocked of the same thread.
class Locked {
 public:
  Locked() { Unlocked::lock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { Unlocked::state() = PyEval_SaveThread(); }
};

template <class Work>
auto unlocked(const Work& work) {
  const Unlocked released;
  return work();
}

// Python code gives the GIL up and asks for it again, so a call to it needs the same care.
template <class... Arguments>
pybind11::object call_back(pybind11::handle function, Arguments&&... arguments) {
  const pybind11::tuple packed = pybind11::make_tuple(std::forward<Arguments>(arguments)...);
  PyObject* result =
      unless_exiting([&] { return PyObject_CallObject(function.ptr(), packed.ptr()); });
  if (result == nullptr) throw pybind11::error_already_set();
  return pybind11::reinterpret_steal<pybind11::object>(result);
}

}  // namespace bayesleaps::bindings
