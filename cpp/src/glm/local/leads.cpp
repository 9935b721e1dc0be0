#include "glm/local/leads.hpp"

#include "glm/sparse_lines.hpp"
#include "search/local/hidden_sets.hpp"

namespace bayesleaps {
namespace {

// About a second. Past that, one Hessian in all the columns would cost more than the sampling.
constexpr double kMostProducts = 2e10;
// Leads only start climbs, so a false one costs time and no accuracy. The strictest finds a strong
// set, and the loosest a weak one among some noise.
constexpr double kLeastSquaredT[] = {9, 4};

// With so many rows for each column, the model of all columns hides nothing.
constexpr int kAmpleRows = 4;
// Among so few, the sampler tries every pair and the window's tree.
constexpr int kFewColumns = 40;

// The terms that the model with every column cannot do without. One Newton step from the null fit
// stands for its fit, which may not exist.
std::vector<Indices> significant_terms(const GlmTarget& target, const Indices& open,
                                       Monitor& monitor) {
  const GlmDesign& design = target.design;
  const Indices terms = sorted(joined(target.space.root().in, open));
  const Indices columns = design.columns_of(terms);
  const int count = length(columns);
  if (target.space.count_columns(terms) >= target.data.reduction().sample.freedom() ||
      square(count) * design.rows() > kMostProducts)
    return {};
  Expansion point(design, &monitor);
  point.move_to(columns, target.data.null().start);
  point.differentiate();
  NewtonStep newton;
  newton.factor_all(point);
  Block inverse;
  newton.invert(inverse);
  const Vector& step = newton.step();

  std::vector<std::pair<double, int>> ranked;
  int place = length(design.fixed);
  for (const int term : terms) {
    for (int end = place + design.width(term); place < end; ++place) {
      const double squared_t = square(step[place]) / inverse.matrix().col(place).squaredNorm();
      if (squared_t > 0) ranked.emplace_back(squared_t, term);
    }
  }
  std::sort(ranked.rbegin(), ranked.rend());
  std::vector<Indices> leads;
  for (const double least : kLeastSquaredT) {
    Indices& lead = leads.emplace_back();
    for (const auto& [squared_t, term] : ranked) {
      if (squared_t > least) lead.push_back(term);
    }
  }
  return leads;
}

// As hidden_sets takes them. Every row counts as having the mean curvature.
Block scaled_products(const GlmTarget& target, const Indices& open, const Indices& best,
                      Monitor& monitor) {
  const GlmDesign& design = target.design;
  GlmScorer scorer(target, monitor);
  Expansion point(design, &monitor);
  Block residuals(2, design.rows());
  for (const int which : {0, 1}) {
    const auto fit = scorer.remember(which == 0 ? best : Indices());
    point.move_exactly_to(fit->columns, fit->coefficients, {});
    const Likelihood& likelihood = point.likelihood();
    // What a poor model leaves varies more than the likelihood says.
    double expected = 0;
    double seen = 0;
    for (int i = 0; i < design.rows(); ++i) {
      expected += likelihood.curvature()[i];
      const double weight = design.response->weight[i];
      if (weight > 0) seen += square(likelihood.residual()[i]) / weight;
    }
    const double noise = std::sqrt(std::max(expected, seen) / target.data.reduction().sample.rows /
                                   design.predictors.blocks);
    residuals.matrix().row(which) =
        Eigen::RowVectorXd::Map(likelihood.residual(), design.rows()) / noise;
  }
  Block all(2, design.columns());
  const std::vector<const double*> both{residuals[0], residuals[1]};
  if (const SparseLines* sparse = design.x->sparse()) {
    sparse->cross(both, index_range(0, design.columns()), all[0], all.stride());
  } else {
    design.x->for_each_run(monitor, [&](int first, const kernels::ColumnList& run) {
      kernels::table().glm->cross(design.list_of(both), run, all[0] + first, all.stride());
    });
  }
  return Block::from(all.matrix()(Eigen::all, without(design.columns_of(open), design.fixed)));
}

}  // namespace

std::vector<Indices> find_leads(const GlmTarget& target, const Indices& open, const Indices& best,
                                Monitor& monitor) {
  std::vector<Indices> leads = significant_terms(target, open, monitor);
  const int columns = target.design.cases->count();
  if (columns <= kFewColumns ||
      (!leads.empty() && kAmpleRows * columns < target.design.cases->rows()))
    return leads;
  const Block products = scaled_products(target, open, best, monitor);
  for (int blocks = target.design.predictors.blocks, b = 0; b < blocks; ++b) {
    const Block own = Block::from(
        products.matrix()(Eigen::all, Eigen::seqN(b, products.columns() / blocks, blocks)));
    for (Indices& set : hidden_sets(target.data.reduction(), nullptr, open, own, monitor))
      leads.push_back(std::move(set));
  }
  return leads;
}

}  // namespace bayesleaps
