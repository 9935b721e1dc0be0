#include "clusters/regression.hpp"

#include <utility>

#include "clusters/fitter.hpp"
#include "clusters/wald.hpp"
#include "glm/regression.hpp"
#include "linear/regression.hpp"
#include "search/g_prior.hpp"

namespace bayesleaps {
namespace {

class ClusteredRegression final : public Regression {
 public:
  ClusteredRegression(std::shared_ptr<const Regression> plain, WaldProblem wald, int blocks,
                      bool are_rows)
      : plain_(std::move(plain)),
        wald_(std::move(wald.reduction)),
        lone_(std::move(wald.lone)),
        blocks_(blocks),
        are_rows_(are_rows) {}

  [[nodiscard]] std::string family() const override { return wald_.family(); }
  [[nodiscard]] const Reduction& reduction() const override { return plain_->reduction(); }
  [[nodiscard]] Evidence usual_evidence() const override { return wald_.usual_evidence(); }
  [[nodiscard]] std::unique_ptr<const Engine> make_engine(
      const SearchOptions& options) const override {
    return wald_.make_engine(options);
  }
  [[nodiscard]] std::string to_message() const override { return wald_.to_message(); }

  [[nodiscard]] bool borrows_data() const override { return plain_->borrows_data(); }
  void store(StoredProblem& stored) const override {
    plain_->store(stored);
    stored.data.clusters.are_rows = are_rows_;
    stored.data.clusters.lone = lone_;
    Posterior own;
    wald_.add_data(index_range(0, reduction().regressors.terms()), own);
    stored.data.clusters.basis = std::move(own.basis);
  }
  void add_data(const Indices& terms, Posterior& posterior) const override {
    plain_->add_data(terms, posterior);
  }

  void adapt(SearchOptions& options) const override {
    require(!is_named(options.evidence, "gaussian", 2),
            "with clusters the noise cannot be known. Leave it out of the Gaussian prior");
    if (options.max_size)
      *options.max_size = std::min(*options.max_size, reduction().regressors.response()) * blocks_;
  }

  void finish(Posterior& posterior) const override {
    posterior.clusters = {are_rows_, lone_, std::move(posterior.basis)};
    const Basis& basis = posterior.clusters.basis;
    const Indices& optional = reduction().graph.optional;
    Indices terms = sorted({basis.term.begin() + basis.forced, basis.term.end()});
    for (int& term : terms)
      term = static_cast<int>(std::lower_bound(optional.begin(), optional.end(), term) -
                              optional.begin());
    plain_->add_data(terms, posterior);
    if (posterior.glm.active()) spread_moments(posterior);
  }

 private:
  std::shared_ptr<const Regression> plain_;
  LinearRegression wald_;
  Indices lone_;
  int blocks_;
  bool are_rows_;
};

int count_clusters(const Rows& rows, const int* labels) {
  if (labels == nullptr)
    return static_cast<int>(std::min<std::ptrdiff_t>(rows.kept(), std::numeric_limits<int>::max()));
  std::vector<char> is_seen(rows.count_labels(labels, "cluster"));
  for (int row = 0; row < rows.count(); ++row) {
    if (rows.weight(row) > 0) is_seen[labels[row]] = 1;
  }
  return static_cast<int>(std::count(is_seen.begin(), is_seen.end(), 1));
}

template <class Fit>
std::shared_ptr<const Regression> with_jackknife(std::shared_ptr<const Regression> plain,
                                                 const Rows& rows, const int* labels,
                                                 Monitor& monitor, const Fit& fit) {
  const Reduction& reduction = plain->reduction();
  // Before any work that grows with the square of the columns.
  require_enough_clusters(count_clusters(rows, labels), reduction.regressors.response());
  const Span span(reduction, monitor);
  Jackknife jackknife = fit(span);
  const int blocks = jackknife.blocks;
  WaldProblem wald = make_wald_problem(reduction, span, std::move(jackknife),
                                       plain->family() != kLinearFamily, monitor);
  return std::make_shared<ClusteredRegression>(std::move(plain), std::move(wald), blocks,
                                               labels == nullptr);
}

}  // namespace

std::shared_ptr<const Regression> clustered(std::shared_ptr<const Regression> linear,
                                            const Rows& rows, const int* labels,
                                            const Levels* levels, Monitor& monitor) {
  const Reduction& reduction = linear->reduction();
  return with_jackknife(std::move(linear), rows, labels, monitor, [&](const Span& span) {
    return linear_jackknife(rows, labels, levels, reduction, span, monitor);
  });
}

std::shared_ptr<const Regression> clustered(std::shared_ptr<const GlmRegression> glm,
                                            const Rows& rows, const int* labels, Monitor& monitor) {
  const GlmRegression& regression = *glm;
  return with_jackknife(std::move(glm), rows, labels, monitor, [&](const Span& span) {
    return glm_jackknife(labels, regression, span, monitor);
  });
}

std::shared_ptr<const Regression> clustered(std::shared_ptr<const Regression> plain,
                                            const Posterior& data, Monitor& monitor) {
  const Clusters& clusters = data.clusters;
  const int blocks = predictors_of(data.glm).blocks;
  WaldProblem wald{std::make_shared<Reduction>(coefficient_graph(plain->reduction().graph, blocks),
                                               clusters.basis, 1, clusters.basis.rows, monitor),
                   clusters.lone};
  return std::make_shared<ClusteredRegression>(std::move(plain), std::move(wald), blocks,
                                               clusters.are_rows);
}

}  // namespace bayesleaps
