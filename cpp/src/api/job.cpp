// A worker's side of a search through an executor. Each task runs on the calling thread alone.

#include "api/job.hpp"

#include <utility>

#include "glm/regression.hpp"
#include "linear/regression.hpp"
#include "search/local/sampler.hpp"

namespace bayesleaps {

template <class A>
void fields(A& archive, SearchOptions& options) {
  archive(options.evidence.name, options.evidence.parameters, options.model_prior.name,
          options.model_prior.parameters, options.max_size);
}

Runner make_runner(const Regression& regression, const SearchOptions& options) {
  if (options.executor == nullptr) return {};
  return {*options.executor,
          to_bytes(kProtocol, options, regression.family(), regression.to_message())};
}

class JobState {
 public:
  explicit JobState(const std::string& job) {
    int protocol = 0;
    from_bytes(job, protocol);
    require(protocol == kProtocol, "the executor's workers run another version of bayesleaps");
    std::string family;
    std::string message;
    from_bytes(job, protocol, options_, family, message);
    if (family == kLinearFamily) {
      regression_ = std::make_unique<LinearRegression>(message);
    } else {
      regression_ = std::make_unique<GlmRegression>(message);
    }
    engine_ = regression_->make_engine(options_);
  }
  [[nodiscard]] const Engine& engine() const { return *engine_; }

 private:
  SearchOptions options_;
  std::unique_ptr<const Regression> regression_;
  std::unique_ptr<const Engine> engine_;
};

Job::Job(const std::string& job) : state_(std::make_shared<JobState>(job)) {}

std::string Job::run(const std::string& task) const {
  TaskKind kind{};
  from_bytes(task, kind);
  const Engine& engine = state_->engine();
  if (kind == TaskKind::kTree) return serve_tree(engine, task);
  if (kind == TaskKind::kChains) return serve_chains(engine, task);
  return engine.serve(task);
}

}  // namespace bayesleaps
