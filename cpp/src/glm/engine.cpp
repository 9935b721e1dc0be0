#include "glm/engine.hpp"

#include <utility>

#include "glm/walker.hpp"
#include "glm/worker.hpp"
#include "posterior/average.hpp"
#include "search/window/window.hpp"

namespace bayesleaps {
namespace {

// With no bound from above, the tree visits every model, at about a microsecond each.
constexpr double kMostUnboundedModels = 1e9;
constexpr int kMostForwardColumns = 2000;
// One step of local search fits hundreds of models for each term.
constexpr int kQuietNodesForEachTerm = 1000;
constexpr double kMostEnumerableModels = 0x1p40;
constexpr double kMostHeldModels = 0x1p21;
// The rest of the time is left for the coefficients, or for sampling.
constexpr double kEnumerationShareOfTime = 0.4;
constexpr int kListedModels = 2048;
constexpr int kDrawsOfTheRest = 2048;

// Keeps the best models, and a systematic sample of the others.
void thin(Findings& findings, std::uint64_t seed) {
  std::vector<ScoredModel> models = std::exchange(findings.models, {});
  const Vector weights = std::exchange(findings.weights, {});
  const double gap =
      std::accumulate(weights.begin() + kListedModels, weights.end(), 0.0) / kDrawsOfTheRest;
  std::vector<std::pair<ScoredModel, double>> others;
  double position = Random(seed, 0).uniform();
  for (int i = kListedModels; i < length(models) && gap > 0; ++i) {
    position += weights[i] / gap;
    const double draws = std::floor(position);
    position -= draws;
    if (draws > 0) others.emplace_back(std::move(models[i]), draws);
  }
  models.resize(kListedModels);
  findings.set_models(std::move(models), std::move(others));
}

class GlmEngine final : public Engine {
 public:
  GlmEngine(const GlmRegression& regression, const SearchOptions& options)
      : target_(regression, options), evidence_(options.evidence) {
    require(
        options.executor == nullptr,
        "executor serves linear regressions only. Leave it out, and this family runs on threads");
  }

  [[nodiscard]] const ModelSpace& space() const override { return target_.space; }
  [[nodiscard]] std::unique_ptr<Walker> make_walker(Monitor& monitor) const override {
    return std::make_unique<GlmWalker>(target_, monitor);
  }
  [[nodiscard]] std::unique_ptr<TreeWorker> make_worker(
      KeptModels& kept, BranchQueue& queue, Monitor& monitor,
      std::function<bool()> keep_going) const override {
    return std::make_unique<GlmWorker>(target_, kept, queue, monitor, std::move(keep_going));
  }

  [[nodiscard]] bool is_within_reach() const override {
    return is_bounded() || (target_.design.x.rows() <= kMostForwardColumns &&
                            space().count_models() < kMostUnboundedModels);
  }
  [[nodiscard]] std::int64_t head_start() const override {
    return is_bounded() ? std::int64_t{kQuietNodesForEachTerm} * std::min(space().terms(), 50) : -1;
  }
  [[nodiscard]] bool is_enumerable() const override {
    return is_within_reach() && space().count_models() <= kMostEnumerableModels;
  }
  [[nodiscard]] Costs costs() const override { return {4e4, kMostHeldModels, 8}; }
  // Each new neighbour of a model costs a fit.
  [[nodiscard]] Effort sampling_effort() const override { return {8, 32}; }

  // A window so wide that all the models outside it hold less than `tol` together.
  std::optional<Enumerated> enumerate(double tol, double budget, std::uint64_t seed,
                                      Monitor& monitor) const override {
    const double count = space().count_models();
    WindowOptions wide;
    wide.ratio = tol > 0 ? count / tol : kInfinity;
    wide.max_models = static_cast<std::int64_t>(std::min(budget, kMostHeldModels));
    KeptModels kept(wide, space().terms());
    Monitor shorter(monitor.until_share(kEnumerationShareOfTime));
    const auto make = [&](BranchQueue& queue, std::function<bool()> keep_going) {
      return make_worker(kept, queue, shorter, std::move(keep_going));
    };
    SearchReport report{"enumerate", "complete"};
    do {
      if (!search_tree(make, space().root(), shorter, report, [](int, std::int64_t) {}))
        return std::nullopt;
    } while (kept.recover_from_overflow());
    std::vector<ScoredModel> models;
    try {
      models = kept.window();
    } catch (const InputError&) {
      require(budget < kInfinity,
              "over two million models matter, too many to enumerate; lower max_size, or use "
              "method=\"sample\" with a positive tol");
      return std::nullopt;
    }
    Enumerated out{findings_of_window(std::move(models), space(), true), {}};
    Findings& findings = out.findings;
    report.log_total = findings.search.log_total;
    findings.search = report;
    if (findings.models.empty()) return out;
    out.error = std::min(tol, (count - findings.listed) * findings.weights[0] / wide.ratio);
    for (const int term : space().root().open) findings.inclusion_error[term] = out.error;
    if (findings.listed > kListedModels + kDrawsOfTheRest) {
      out.moments = moments_of(findings, monitor);
      thin(findings, seed);
    }
    return out;
  }

  void check_best(const Indices& terms) const override {
    target_.overfit.check_best(space().count_columns(terms));
  }
  void add_data(const Indices& terms, Posterior& posterior) const override {
    target_.data.add_data(terms, posterior);
    posterior.evidence = evidence_;
    posterior.glm.separating = target_.separating_columns(posterior.models);
  }

 private:
  [[nodiscard]] bool is_bounded() const {
    return can_be_bounded(target_.design, target_.design.x.rows());
  }

  Moments moments_of(const Findings& findings, Monitor& monitor) const {
    const Average all(
        std::make_shared<Posterior>(assemble(findings, *this, index_range(0, space().terms()))));
    const Block covariance =
        all.covariance(index_range(0, all.frame().slopes()), Spread::kCoefficient, monitor).slopes;
    const RowMatrix dense = covariance.matrix();
    return {all.mean(monitor), {dense.data(), dense.data() + dense.size()}, 0};
  }

  GlmTarget target_;
  Evidence evidence_;
};

}  // namespace

std::unique_ptr<const Engine> make_glm_engine(const GlmRegression& regression,
                                              const SearchOptions& options) {
  return std::make_unique<GlmEngine>(regression, options);
}

}  // namespace bayesleaps
