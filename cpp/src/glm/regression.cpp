#include "glm/regression.hpp"

#include <utility>

#include "data/message.hpp"
#include "data/reduce.hpp"
#include "glm/dispersion.hpp"
#include "glm/engine.hpp"
#include "glm/times.hpp"
#include "support/archive.hpp"

namespace bayesleaps {
namespace {

// A copy of this many values is 16 GB.
constexpr double kMostValues = 2e9;
// Beside a value this many times their spread, centred values keep only six digits.
constexpr double kLopsided = 1e10;
// No data has more, and the weights over it stay far from underflow.
constexpr double kMostDispersion = 1e12;
constexpr int kSpreadRows = 64;
constexpr int kColumnsAtOnce = 64;

double median(Vector& values) {
  const auto middle = values.begin() + (length(values) / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

// The median distance from the median, ties with it aside. Infinite if all tie.
double typical_spread(Vector sample) {
  const double centre = median(sample);
  for (double& entry : sample) entry = std::abs(entry - centre);
  erase_where(sample, [](double distance) { return distance == 0; });
  return sample.empty() ? kInfinity : median(sample);
}

// Of a few of the rows.
Vector typical_spreads(const Storage& x, const Indices& rows, const Indices& columns) {
  Indices few;
  for (int i = 0; i < length(rows); i += 1 + (length(rows) / kSpreadRows)) few.push_back(rows[i]);
  Vector spreads;
  Block values(kColumnsAtOnce, length(few));
  for (int first = 0; first < length(columns); first += kColumnsAtOnce) {
    const int count = std::min(kColumnsAtOnce, length(columns) - first);
    x.read_lines(few.data(), length(few), {&columns[first], &columns[first] + count}, values[0],
                 values.stride());
    for (int j = 0; j < count; ++j)
      spreads.push_back(typical_spread({values[j], values[j] + length(few)}));
  }
  return spreads;
}

Cases checked_cases(const Rows& rows, const Glm& glm, const Family& family) {
  const FamilyTraits& traits = family.traits;
  const int columns = glm.second != nullptr ? 2 : 1;
  if (columns < traits.least_columns || columns > traits.most_columns)
    throw InputError("y must have " + traits.shape);
  require(!glm.dispersion || traits.has_dispersion,
          "dispersion applies only to counts. Leave it out");
  require(glm.dispersion.value_or(1) >= 1 / kMostDispersion &&
              glm.dispersion.value_or(1) <= kMostDispersion,
          "dispersion must be a number from 1e-12 to 1e12");
  Cases cases(rows, glm);
  family.prepare(cases);
  return cases;
}

void describe_outcomes(GlmRows& rows) {
  const Vector& events = rows.event.empty() ? rows.y : rows.event;
  rows.cases = std::accumulate(rows.weight.begin(), rows.weight.end(), 0.0);
  rows.events = std::inner_product(events.begin(), events.end(), rows.weight.begin(), 0.0);
  rows.has_offset = !rows.offset.empty();
  rows.event_times = event_times_of(rows);
}

}  // namespace

GlmRegression::GlmRegression(const Rows& rows, const Glm& glm, const Terms& terms,
                             Monitor& monitor) {
  const double copied = rows.columns() > kMostFactoredColumns ? 0 : rows.columns();
  require(static_cast<double>(rows.count()) * (copied + 1) < kMostValues,
          "X has over 2e9 values, and this family needs a copy of them; use fewer rows or columns");
  const Family& family = family_named(glm.family);
  Cases cases = checked_cases(rows, glm, family);
  cases.values.dispersion = glm.dispersion.value_or(1);
  has_counts_ = cases.are_counts;
  Vector weights(rows.count());
  for (int i = 0; i < length(cases.row) - cases.idle; ++i)
    weights[cases.row[i]] = cases.values.weight[i];
  // A baseline hazard ignores a constant just as an intercept does.
  Terms coded_terms = terms;
  coded_terms.fit_intercept = terms.fit_intercept || family.traits.has_baseline;
  reduction_ = reduce(Rows(rows.x(), weights.data(), nullptr), coded_terms, monitor);
  lay_out_design(rows.x(), cases, monitor);
  null_.emplace(*design_, &monitor);
  if (!has_counts_ || glm.dispersion) return;
  Dispersion found = estimate_dispersion(*null_, reduction_->graph, cases.trials,
                                         reduction_->independent, monitor);
  largest_fit_ = std::move(found.largest_fit);
  is_provisional_ = found.is_provisional;
  if (found.value == 1) return;
  design_->set_dispersion(found.value);
  null_.emplace(*design_, &monitor);
}

GlmRegression::GlmRegression(const std::string& message) {
  std::string reduction;
  std::string design;
  from_bytes(message, reduction, design, has_counts_, largest_fit_, lopsided_);
  reduction_ = reduction_from_message(reduction);
  null_.emplace(design_.emplace(design), nullptr);
}

std::string GlmRegression::to_message() const {
  return to_bytes(reduction_to_message(*reduction_), design_->to_message(), has_counts_,
                  largest_fit_, lopsided_);
}

std::unique_ptr<const Engine> GlmRegression::make_engine(const SearchOptions& options) const {
  return make_glm_engine(*this, options);
}

void GlmRegression::lay_out_design(const std::shared_ptr<const Storage>& x, Cases& cases,
                                   Monitor& monitor) {
  const Regressors& regressors = reduction().regressors;
  Basis basis;
  basis.forced = length(reduction().forced_columns());
  basis.column = joined(reduction().forced_columns(),
                        reduction().data_columns_of(index_range(0, regressors.response())));
  basis.shift = shift_ = reduction().means();
  for (const int column : basis.column)
    basis.scale.push_back(column < 0 ? 1 : reduction().scaling().scale[column]);
  auto lines =
      std::make_unique<Lines>(Lines::Source{x, cases.row, basis.column, basis.shift, basis.scale},
                              reduction().borrows_data(), monitor);
  design_.emplace(std::move(cases.values), std::move(lines), basis, regressors.first, monitor);

  const int ones = regressors.has_intercept ? 1 : 0;
  const Indices stored(basis.column.begin() + ones, basis.column.end());
  const Vector spreads = typical_spreads(*x, cases.row, stored);
  for (int j = 0; j < length(stored); ++j) {
    if (!std::isfinite(design_->spread[ones + j]))
      throw NonFiniteError("X has a NaN or an infinity");
    if (design_->reach[ones + j] * basis.scale[ones + j] > kLopsided * spreads[j])
      lopsided_.push_back(stored[j]);
  }
}

void GlmRegression::add_data(const Indices& terms, Posterior& posterior) const {
  Basis& basis = posterior.basis = reduction().basis(terms);
  basis.rows = design().rows();
  basis.has_intercept = design().has_intercept;
  posterior.dependencies = reduction().dependencies;
  posterior.glm = design().response->source;
  describe_outcomes(posterior.glm);
  if (is_provisional_) {
    posterior.exact = false;
    posterior.search.stop_reason = "time_limit";
    std::fill(posterior.inclusion_error.begin(), posterior.inclusion_error.end(), kNotANumber);
  }
  Indices columns = index_range(0, basis.forced);
  for (const int term : terms) columns = joined(std::move(columns), design().term_columns(term));
  posterior.glm.x.reserve(columns.size() * design().rows());
  const HeldLines lines = design().x->held(columns, Lines::Use::kOnce);
  for (int j = 0; j < length(columns); ++j) {
    basis.shift[j] = shift_[columns[j]];
    const double* values = lines.values[j];
    posterior.glm.x.insert(posterior.glm.x.end(), values, values + design().rows());
  }
}

}  // namespace bayesleaps
