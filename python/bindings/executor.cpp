#include "bayesleaps/executor.hpp"

#include <utility>

#include "bindings.hpp"

namespace bayesleaps::bindings {
namespace {

using namespace py::literals;

// Forwards to a Python object with the same methods. It serves one search.
class Forwarder final : public Executor {
 public:
  explicit Forwarder(py::object target) : target_(std::move(target)) {}

  void submit(std::int64_t id, const std::string& job, const std::string& task) override {
    const Locked locked;
    if (!std::exchange(has_begun_, true)) call_back(target_.attr("begin"), py::bytes(job));
    call_back(target_.attr("submit"), id, py::bytes(task));
  }

  std::optional<Result> collect() override {
    const Locked locked;
    auto result = call_back(target_.attr("collect"))
                      .cast<std::optional<std::pair<std::int64_t, std::string>>>();
    if (!result) return std::nullopt;
    return Result{result->first, std::move(result->second)};
  }

  void cancel(std::int64_t id) override {
    const Locked locked;
    call_back(target_.attr("cancel"), id);
  }

 private:
  py::object target_;
  bool has_begun_ = false;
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
