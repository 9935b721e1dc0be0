#include "glm/design.hpp"

#include <utility>

#include "support/archive.hpp"

namespace bayesleaps {

template <class A>
void fields(A& archive, GlmRows& rows) {
  archive(rows.family, rows.breslow, rows.dispersion, rows.y, rows.event, rows.weight, rows.offset);
}
template <class A>
void fields(A& archive, GlmDesign& design) {
  archive(design.fixed, design.has_intercept, design.first, design.data_column, design.reach,
          design.magnitude, design.mean, design.spread);
}

GlmDesign::GlmDesign(GlmRows rows, std::unique_ptr<const Lines> lines, const Basis& basis,
                     const Indices& starts, Monitor& monitor)
    : family(&family_named(rows.family)),
      response(family->bind(std::move(rows))),
      x(std::move(lines)),
      data_column(basis.column),
      reach(columns()),
      magnitude(reach),
      mean(reach),
      spread(reach) {
  const bool has_ones = basis.forced > 0 && basis.column[0] < 0;
  has_intercept = has_ones && !family->traits.has_baseline;
  fixed = index_range(has_ones && !has_intercept ? 1 : 0, basis.forced);
  assert(columns() == length(basis.column) && this->rows() == response->rows());
  assert(length(response->margins.side) == response->rows());
  for (const int start : starts) first.push_back(basis.forced + start);
  const auto weights = Eigen::ArrayXd::Map(response->weight.data(), this->rows());
  const double total = weights.sum();
  x->for_each_run(monitor, [&](int from, const kernels::ColumnList& run) {
    for (int j = from; j < from + run.count; ++j) {
      const auto values = Eigen::ArrayXd::Map(run.columns[j - from], weights.size());
      reach[j] = values.abs().maxCoeff();
      magnitude[j] = std::hypot(values.matrix().norm(),
                                std::sqrt(weights.size()) * basis.shift[j] / basis.scale[j]);
      mean[j] = has_ones ? (weights * values).sum() / total : 0;
      spread[j] = std::sqrt((weights * (values - mean[j]).square()).sum() / total);
    }
  });
}

GlmDesign::GlmDesign(const std::string& message) {
  GlmRows rows;
  RowMatrix columns;
  from_bytes(message, *this, rows, columns);
  family = &family_named(rows.family);
  response = family->bind(std::move(rows));
  x = std::make_unique<Lines>(Block::from(columns));
}

std::string GlmDesign::to_message() const {
  RowMatrix all(columns(), rows());
  Monitor monitor({1, std::nullopt, {}});
  x->for_each_run(monitor, [&](int from, const kernels::ColumnList& run) {
    for (int j = 0; j < run.count; ++j) std::copy_n(run.columns[j], rows(), &all(from + j, 0));
  });
  return to_bytes(*this, response->source, all);
}

Indices GlmDesign::columns_of(const Indices& terms) const {
  Indices columns = fixed;
  columns.reserve(fixed.size() + terms.size());
  for (const int term : terms) {
    for (int column = first[term]; column < first[term + 1]; ++column) columns.push_back(column);
  }
  return columns;
}

Indices GlmDesign::data_columns_of(const Indices& columns) const {
  Indices positions = picked(data_column, columns);
  erase_where(positions, [](int position) { return position < 0; });
  return sorted(positions);
}

void GlmDesign::set_dispersion(double dispersion) {
  GlmRows rows = response->source;
  rows.dispersion = dispersion;
  response = family->bind(std::move(rows));
}

}  // namespace bayesleaps
