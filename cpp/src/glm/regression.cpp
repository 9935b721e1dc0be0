#include "glm/regression.hpp"

#include <utility>

#include "glm/dispersion.hpp"

namespace bayesleaps {
namespace {

// Rows are counted in an int, and a copy of this many values is 16 GB.
constexpr double kMostValues = 2e9;
// Beside a value this many times their spread, centred values keep only six digits.
constexpr double kLopsided = 1e10;
// No data has more, and the weights over it stay far from underflow.
constexpr double kMostDispersion = 1e12;
constexpr int kSpreadRows = 64;
// A tile of the copy that stays in the cache in either memory order.
constexpr int kRowsAtOnce = 256;

double median(Vector& values) {
  const auto middle = values.begin() + (length(values) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The median distance from the median among some of the rows, ties with it aside. Infinite if all
// tie.
double typical_spread(const MatrixView& x, const Indices& rows, int column) {
  Vector sample;
  for (int i = 0; i < length(rows); i += 1 + (length(rows) / kSpreadRows))
    sample.push_back(x(rows[i], column));
  const double centre = median(sample);
  for (double& entry : sample) entry = std::abs(entry - centre);
  erase_where(sample, [](double distance) { return distance == 0; });
  return sample.empty() ? kInfinity : median(sample);
}

Cases checked_cases(const Data& data, const Glm& glm, const Family& family) {
  const FamilyTraits& traits = family.traits;
  const int columns = glm.second != nullptr ? 2 : 1;
  if (columns < traits.least_columns || columns > traits.most_columns)
    throw InputError("y must have " + traits.shape);
  require(!glm.dispersion || traits.has_dispersion,
          "dispersion applies only to counts. Leave it out");
  require(glm.dispersion.value_or(1) >= 1 / kMostDispersion &&
              glm.dispersion.value_or(1) <= kMostDispersion,
          "dispersion must be a number from 1e-12 to 1e12");
  Cases cases(data, glm);
  family.prepare(cases);
  return cases;
}

// The weighted means, found as corrections to the frame's rough ones.
Vector column_means(const MatrixView& x, const Indices& names, const Rows::Frame& frame,
                    const Vector& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Vector means(names.size());
  for (int i = 0; i < length(weights); ++i) {
    const double share = weights[i] / total;
    for (int j = 1; j < length(names) && share > 0; ++j)
      means[j] += share * (x(i, names[j]) - frame.shift[names[j]]);
  }
  for (int j = 1; j < length(names); ++j) means[j] += frame.shift[names[j]];
  return means;
}

}  // namespace

GlmRegression::GlmRegression(const Data& data, const Glm& glm, const Terms& terms,
                             const RunOptions& options) {
  require(static_cast<double>(data.x.rows) * static_cast<double>(data.x.columns + 1) < kMostValues,
          "X has over 2e9 values, and this family needs a copy of them; use fewer rows or columns");
  Monitor monitor(options);
  const Family& family = family_named(glm.family);
  Cases cases = checked_cases(data, glm, family);
  cases.values.dispersion = glm.dispersion.value_or(1);
  counted_rows_ = cases.counted;
  has_counts_ = cases.are_counts;
  weights_.resize(data.x.rows);
  for (int i = 0; i < length(cases.row); ++i) weights_[cases.row[i]] = cases.values.weight[i];
  // A baseline hazard ignores a constant just as an intercept does.
  Terms linear_terms = terms;
  linear_terms.fit_intercept = terms.fit_intercept || family.traits.has_baseline;
  reduction_ = reduce_columns(data.x, weights_.data(), linear_terms, monitor);
  lay_out_design(data.x, cases, monitor);
  null_.emplace(*design_, &monitor);
  if (!has_counts_ || glm.dispersion) return;
  Dispersion found = estimate_dispersion(*null_, reduction_->graph, cases.trials,
                                         reduction_->independent, monitor);
  largest_fit_ = std::move(found.largest_fit);
  if (found.value == 1) return;
  design_->set_dispersion(found.value);
  null_.emplace(*design_, &monitor);
}

void GlmRegression::lay_out_design(const MatrixView& x, Cases& cases, Monitor& monitor) {
  const Regressors& regressors = reduction().regressors;
  const Rows::Frame& frame = reduction().frame();
  Basis basis;
  basis.forced = length(reduction().forced_columns());
  const Indices& names = basis.column =
      joined(reduction().forced_columns(),
             reduction().data_columns_of(index_range(0, regressors.response())));
  basis.shift = shift_ =
      regressors.has_intercept ? column_means(x, names, frame, weights_) : Vector(names.size());
  for (const int name : names) basis.scale.push_back(name < 0 ? 1 : frame.scale[name]);
  const Indices& rows = cases.row;
  Block columns(length(names), length(rows));
  for (int first = 0; first < length(rows); first += kRowsAtOnce) {
    monitor.throw_if_cancelled();
    for (int j = 0; j < length(names); ++j) {
      for (int i = first; i < std::min(length(rows), first + kRowsAtOnce); ++i)
        columns[j][i] = names[j] < 0 ? 1 : (x(rows[i], names[j]) - shift_[j]) / basis.scale[j];
    }
  }
  design_.emplace(std::move(cases.values), std::move(columns), basis, regressors.first);
  for (int j = regressors.has_intercept ? 1 : 0; j < length(names); ++j) {
    if (design_->reach[j] * basis.scale[j] > kLopsided * typical_spread(x, rows, names[j]))
      lopsided_.push_back(names[j]);
  }
}

void GlmRegression::add_data(const Indices& terms, Posterior& posterior) const {
  Basis& basis = posterior.basis = reduction().basis(terms);
  basis.rows = counted_rows_;
  basis.has_intercept = design().has_intercept;
  posterior.dependencies = reduction().dependencies;
  posterior.glm = design().response->source;
  Indices columns = index_range(0, basis.forced);
  for (const int term : terms) columns = joined(std::move(columns), design().term_columns(term));
  posterior.glm.x.reserve(columns.size() * design().rows());
  for (int j = 0; j < length(columns); ++j) {
    basis.shift[j] = shift_[columns[j]];
    const double* values = design().x[columns[j]];
    posterior.glm.x.insert(posterior.glm.x.end(), values, values + design().rows());
  }
}

Problem::Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options)
    : glm_(std::make_shared<GlmRegression>(data, glm, terms, options)) {
  reduction_ = {glm_, &glm_->reduction()};
}

}  // namespace bayesleaps
