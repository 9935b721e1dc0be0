#include "glm/engine.hpp"

#include <utility>

#include "glm/local/leads.hpp"
#include "glm/local/walker.hpp"
#include "glm/results/moments.hpp"
#include "glm/worker.hpp"
#include "search/listing.hpp"
#include "search/runner.hpp"

namespace bayesleaps {
namespace {

// With no bound from above, the tree visits every model, at about a microsecond each.
constexpr double kMostUnboundedModels = 1e9;
// Under a prior on the slopes, or with a shape, it then fits every one.
constexpr double kMostFittedModels = 2e7;
// Its Hessian in all the open columns is then 32 MB.
constexpr int kMostForwardColumns = 2000;
// Local search costs a fit for each model that it finds, which the tree finds again.
constexpr int kQuietNodesForEachTerm = 1000;
// Past so many terms a tree seldom ends soon, so its head start stops growing.
constexpr int kMostQuietTerms = 50;
// An enumeration is a window: it can skip all but a millionth of the models at best, and holds the
// rest in some 200 MB.
constexpr double kMostEnumerableModels = 0x1p40;
constexpr double kMostHeldModels = 0x1p21;
// An exact answer is worth about a fifth of a second, as in the linear engine: so many rows in all
// fits together, within these numbers of fits. Skipping saves three terms more, but for the looser
// ceiling of a prior.
constexpr double kRowsWorthFitting = 4e6;
constexpr double kLeastFitsWorthMaking = 1024;
constexpr double kMostFitsWorthMaking = 4e4;
constexpr double kMostSaving = 8;
// Each step of a chain costs a fit, so its least run is half of the linear one's.
constexpr Engine::Effort kSamplingEffort{/*random_starts=*/8, /*warm_up_ticks=*/8,
                                         /*paired_terms=*/40, /*tree_work=*/1e3,
                                         /*overfits=*/false};
// With more cases for each column, no large mode hides where only the tree would find it.
constexpr double kCasesToTrustClimbs = 10;
// The rest of the time is left for the coefficients, or for sampling.
constexpr double kEnumerationShareOfTime = 0.4;

class GlmEngine final : public Engine {
 public:
  GlmEngine(const GlmRegression& regression, const SearchOptions& options)
      : target_(regression, options),
        evidence_(options.evidence),
        scores_elsewhere_(options.executor != nullptr) {}

  [[nodiscard]] const ModelSpace& space() const override { return target_.space; }
  [[nodiscard]] const Reduction& reduction() const override { return target_.data.reduction(); }
  [[nodiscard]] std::unique_ptr<Walker> make_walker(const ModelSpace& space,
                                                    Monitor& monitor) const override {
    return std::make_unique<GlmWalker>(target_, space, monitor);
  }
  [[nodiscard]] double prior_precision(int term) const override {
    const SlopePrior* prior = target_.evidence->prior();
    const int column = target_.design.first[term];
    return prior == nullptr ? 0 : prior->within_term(column, column);
  }
  [[nodiscard]] std::vector<Indices> leads(const Indices& open, const Indices& best,
                                           Monitor& monitor) const override {
    return find_leads(target_, open, best, monitor);
  }
  [[nodiscard]] std::unique_ptr<TreeWorker> make_worker(
      KeptModels& kept, BranchQueue& queue, Monitor& monitor,
      std::function<bool()> keep_going) const override {
    return std::make_unique<GlmWorker>(target_, kept, queue, monitor, std::move(keep_going));
  }

  [[nodiscard]] bool is_within_reach() const override {
    return is_bounded() ||
           (target_.design.columns() <= kMostForwardColumns &&
            space().count_models() <
                (target_.evidence->prior() == nullptr && !target_.design.family->traits.has_shape
                     ? kMostUnboundedModels
                     : kMostFittedModels));
  }
  [[nodiscard]] std::int64_t head_start() const override {
    // Under a prior the ceiling is looser, so the tree needs a good model to beat.
    return is_bounded() && target_.evidence->prior() == nullptr
               ? std::int64_t{kQuietNodesForEachTerm} * std::min(space().terms(), kMostQuietTerms)
               : -1;
  }
  [[nodiscard]] bool is_enumerable() const override {
    return is_within_reach() && space().count_models() <= kMostEnumerableModels;
  }
  [[nodiscard]] Costs costs() const override {
    return {std::clamp(kRowsWorthFitting / target_.design.rows() / target_.design.predictors.blocks,
                       kLeastFitsWorthMaking, kMostFitsWorthMaking),
            kMostHeldModels, target_.evidence->prior() == nullptr ? kMostSaving : 1};
  }
  [[nodiscard]] Effort sampling_effort() const override {
    const GlmDesign& design = target_.design;
    Effort effort = kSamplingEffort;
    if (design.response->sample_size > kCasesToTrustClimbs * design.cases->count())
      effort.tree_work = 0;
    effort.tree_work /= square(design.predictors.blocks);
    return effort;
  }

  // A window so wide that all the models outside it hold less than `tol` together.
  std::optional<Enumerated> enumerate(double tol, double budget, std::uint64_t seed,
                                      const Runner& runner, Monitor& monitor) const override {
    const double count = space().count_models();
    WindowOptions wide;
    wide.ratio = tol > 0 ? count / tol : kInfinity;
    wide.max_models = static_cast<std::int64_t>(std::min(budget, kMostHeldModels));
    KeptModels kept(wide, space().terms());
    Monitor shorter(monitor.until_share(kEnumerationShareOfTime));
    SearchReport report{"enumerate", "complete"};
    do {
      if (!runner.search_tree(*this, kept, shorter, report, [](int, std::int64_t) {}))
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
    try {
      if (is_worth_thinning(findings))
        out.moments = moments_of(findings, target_.data.null(), *target_.evidence, monitor);
      thin_models(findings, seed);
    } catch (const Cancelled&) {
      // Every model is kept instead, and results fit them when they are asked for.
      if (monitor.interrupted()) throw;
    }
    return out;
  }

  void check_best(const Indices& terms) const override {
    target_.overfit.check_best(space().count_columns(terms));
  }

 private:
  void add_data(const Indices& terms, Posterior& posterior, Monitor& monitor) const override {
    target_.data.add_data(terms, posterior);
    posterior.evidence = evidence_;
    if (scores_elsewhere_) score_again(posterior.models, monitor);
    posterior.glm.separating = target_.separating_columns(posterior.models);
  }

  // Which models separate is known only where they were scored. A stopped search looks at its best.
  void score_again(const Models& models, Monitor& monitor) const {
    const Indices& optional = space().graph().optional;
    PerWorker<GlmScorer> scorers(monitor,
                                 [&] { return std::make_unique<GlmScorer>(target_, monitor); });
    try {
      parallel_for(monitor, length(models.weight), [&](int model, int worker) {
        Indices terms(models.terms.begin() + models.start[model],
                      models.terms.begin() + models.start[model + 1]);
        for (int& term : terms)
          term = static_cast<int>(std::lower_bound(optional.begin(), optional.end(), term) -
                                  optional.begin());
        scorers[worker].score(std::move(terms));
      });
    } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the models stand all the same.
    }
  }

  [[nodiscard]] bool is_bounded() const {
    return can_be_bounded(target_.design, target_.design.columns()) &&
           (target_.evidence->prior() == nullptr || target_.design.response->is_steady);
  }

  GlmTarget target_;
  Evidence evidence_;
  bool scores_elsewhere_;
};

}  // namespace

std::unique_ptr<const Engine> make_glm_engine(const GlmRegression& regression,
                                              const SearchOptions& options) {
  return std::make_unique<GlmEngine>(regression, options);
}

}  // namespace bayesleaps
