#include "glm/regression.hpp"

#include <map>
#include <utility>

#include "data/message.hpp"
#include "data/reduce.hpp"
#include "data/within_groups.hpp"
#include "glm/dispersion.hpp"
#include "glm/engine.hpp"
#include "glm/results/fitter.hpp"
#include "glm/survival/times.hpp"
#include "support/archive.hpp"

namespace bayesleaps {
namespace {

// A copy of this many values is 16 GB.
constexpr double kMostValues = 2e9;
// Beside a value this many times their spread, centred values keep only six digits.
constexpr double kLopsided = 1e10;

// X that is held more compactly than a copy is read in place, once that would take 256 MB.
constexpr double kMostValuesToExpand = 1 << 25;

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

// For each of the data's rows, one row of its group. Empty if there is only one group.
Indices group_references(const Cases& cases, int rows) {
  if (cases.group.empty() || all_within(cases.group, -1, 1)) return {};
  Indices reference = index_range(0, rows);
  Indices leader(cases.group.size(), -1);
  for (int i = 0; i < length(cases.group); ++i) {
    if (cases.group[i] < 0) continue;
    int& own = leader[cases.group[i]];
    if (own < 0) own = cases.row[i];
    reference[cases.row[i]] = own;
  }
  return reference;
}

// The weighted means of some columns in the cases' reference rows.
Vector reference_means(const Storage& x, const Cases& cases, const Indices& reference,
                       const Indices& columns) {
  std::map<int, double> weights;
  double total = 0;
  for (int i = 0; i < length(cases.group); ++i) {
    if (cases.group[i] < 0) continue;
    weights[reference[cases.row[i]]] += cases.values.weight[i];
    total += cases.values.weight[i];
  }
  Vector means(columns.size());
  for (const auto& [row, weight] : weights) {
    for (int j = 0; j < length(columns); ++j)
      means[j] += columns[j] < 0 ? 0 : weight / total * x.value(row, columns[j]);
  }
  return means;
}

void describe_outcomes(GlmRows& rows) {
  const Vector& events = rows.event.empty() ? rows.y : rows.event;
  rows.cases = std::accumulate(rows.weight.begin(), rows.weight.end(), 0.0);
  rows.events = std::inner_product(events.begin(), events.end(), rows.weight.begin(), 0.0);
  rows.has_offset = !rows.offset.empty();
  find_event_times(rows);
}

}  // namespace

GlmRegression::GlmRegression(const Rows& rows, const Glm& glm, const Terms& terms,
                             Monitor& monitor) {
  const double values = static_cast<double>(rows.count()) * rows.columns();
  borrows_data_ = values > kMostValuesToExpand && rows.x()->bytes() < values * sizeof(double);
  const double copied = borrows_data_ || rows.columns() > kMostFactoredColumns ? 0 : rows.columns();
  const auto require_room = [&](double copies) {
    require(static_cast<double>(rows.count()) * (copied + 1) * copies < kMostValues,
            "this family needs copies of X, which would have over 2e9 values; use fewer rows or "
            "columns");
  };
  require_room(1);
  const FamilyTraits& traits = family_named(glm.family).traits;
  Cases cases = checked_cases(rows, glm);
  require_room(std::max(1, traits.is_ordered ? 3 : cases.values.classes));
  has_counts_ = cases.are_counts;
  Vector weights(rows.count());
  for (int i = 0; i < length(cases.row); ++i) {
    if (cases.group.empty() || cases.group[i] >= 0) weights[cases.row[i]] = cases.values.weight[i];
  }
  // A baseline hazard ignores a constant just as an intercept does, and so do ordered classes' own.
  Terms coded_terms = terms;
  coded_terms.fit_intercept = terms.fit_intercept || traits.has_baseline || traits.is_ordered;
  const Indices reference = group_references(cases, static_cast<int>(rows.count()));
  reduction_ = reduce(Rows(reference.empty() ? rows.x() : within_groups(rows.x(), reference),
                           weights.data(), nullptr),
                      coded_terms, monitor);
  borrows_data_ = borrows_data_ || reduction_->borrows_data();
  lay_out_design(rows.x(), cases, reference, monitor);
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

GlmRegression::GlmRegression(std::shared_ptr<const Reduction> reduction,
                             const StoredProblem& stored, Monitor& monitor)
    : has_counts_(stored.has_counts),
      is_provisional_(!stored.data.exact),
      largest_fit_(stored.start),
      reduction_(std::move(reduction)),
      layout_(stored.data.basis),
      lopsided_(stored.lopsided) {
  layout_.factor = {};
  design_.emplace(design_of(stored.data, reduction_->regressors.first));
  require(largest_fit_.empty() || length(largest_fit_) == design_->columns(),
          "the stored problem is damaged: its parts do not fit together");
  null_.emplace(*design_, &monitor);
}

void GlmRegression::store(StoredProblem& stored) const {
  stored.has_counts = has_counts_;
  stored.lopsided = lopsided_;
  stored.start = largest_fit_;
}

std::string GlmRegression::to_message() const {
  return to_bytes(reduction_to_message(*reduction_), design_->to_message(), has_counts_,
                  largest_fit_, lopsided_);
}

std::unique_ptr<const Engine> GlmRegression::make_engine(const SearchOptions& options) const {
  return make_glm_engine(*this, options);
}

void GlmRegression::lay_out_design(const std::shared_ptr<const Storage>& x, Cases& cases,
                                   const Indices& reference, Monitor& monitor) {
  const Regressors& regressors = reduction().regressors;
  rows_of_cases_ = cases.row;
  Basis& basis = layout_;
  basis.forced = length(reduction().forced_columns());
  basis.column = joined(reduction().forced_columns(),
                        reduction().data_columns_of(index_range(0, regressors.response())));
  Vector& shift = basis.shift = reduction().means();
  if (!reference.empty()) {
    const Vector rest = reference_means(*x, cases, reference, basis.column);
    std::transform(rest.begin(), rest.end(), shift.begin(), shift.begin(), std::plus<>());
  }
  for (const int column : basis.column)
    basis.scale.push_back(column < 0 ? 1 : reduction().scaling().scale[column]);
  auto lines = std::make_shared<Lines>(
      Lines::Source{x, cases.row, basis.column, basis.shift, basis.scale}, borrows_data_, monitor);
  design_.emplace(std::move(cases.values), std::move(lines), basis, regressors.first, monitor);

  const int ones = regressors.has_intercept ? 1 : 0;
  const Indices stored(basis.column.begin() + ones, basis.column.end());
  const Vector spreads = typical_spreads(*x, cases.row, stored);
  for (int j = 0; j < design_->columns(); ++j) {
    const int place = design_->origin[j];
    if (place < ones) continue;
    if (!std::isfinite(design_->spread[j])) throw NonFiniteError("X has a NaN or an infinity");
    if (design_->reach[j] * basis.scale[place] > kLopsided * spreads[place - ones])
      lopsided_.push_back(basis.column[place]);
  }
}

void GlmRegression::add_data(const Indices& terms, Posterior& posterior) const {
  reduction().add_data(terms, posterior);
  Basis& basis = posterior.basis;
  const int rows = design().cases->rows();
  basis.rows = rows;
  basis.has_intercept = design().has_intercept;
  posterior.glm = design().response->source;
  describe_outcomes(posterior.glm);
  if (is_provisional_) {
    posterior.exact = false;
    posterior.search.stop_reason = "time_limit";
    std::fill(posterior.inclusion_error.begin(), posterior.inclusion_error.end(), kNotANumber);
  }
  Indices columns = index_range(0, basis.forced);
  for (const int term : terms) {
    const Indices& first = reduction().regressors.first;
    columns = joined(std::move(columns),
                     index_range(basis.forced + first[term], basis.forced + first[term + 1]));
  }
  posterior.glm.x.reserve(columns.size() * rows);
  const HeldLines lines = design().cases->held(columns, Lines::Use::kOnce);
  for (int j = 0; j < length(columns); ++j) {
    basis.shift[j] = layout_.shift[columns[j]];
    const double* values = lines.values[j];
    posterior.glm.x.insert(posterior.glm.x.end(), values, values + rows);
  }
}

}  // namespace bayesleaps
