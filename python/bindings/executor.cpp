#include "bayesleaps/executor.hpp"

#include <utility>

#include "bindings.hpp"

namespace bayesleaps::bindings {
namespace {

using namespace py::literals;

// Forwards to a Python object with the same two methods.
class Forwarder final : public Executor {
 public:
  explicit Forwarder(py::object target) : target_(std::move(target)) {}

  void submit(std::int64_t id, const std::string& job, const std::string& task) override {
    const py::gil_scoped_acquire locked;
    // Each search numbers its tasks from 0, and keeps one job.
    if (id == 0) target_.attr("begin")(py::bytes(job));
    target_.attr("submit")(id, py::bytes(task));
  }

  std::optional<Result> collect() override {
    const py::gil_scoped_acquire locked;
    auto result =
        target_.attr("collect")().cast<std::optional<std::pair<std::int64_t, std::string>>>();
    if (!result) return std::nullopt;
    return Result{result->first, std::move(result->second)};
  }

 private:
  py::object target_;
};

}  // namespace

void bind_executor(py::module_& module) {
  py::class_<Executor>(module, "Executor")
      .def(py::init([](py::object target) -> std::unique_ptr<Executor> {
             return std::make_unique<Forwarder>(std::move(target));
           }),
           "target"_a);
  py::class_<Job>(module, "Job")
      .def(py::init<const std::string&>(), "job"_a)
      .def(
          "run",
          [](const Job& job, const std::string& task) {
            return py::bytes(unlocked([&] { return job.run(task); }));
          },
          "task"_a);
}

}  // namespace bayesleaps::bindings
