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
          design.magnitude);
}

GlmDesign::GlmDesign(GlmRows rows, Block columns, const Basis& basis, const Indices& starts)
    : family(&family_named(rows.family)),
      response(family->bind(std::move(rows))),
      x(std::move(columns)),
      data_column(basis.column) {
  const bool has_ones = basis.forced > 0 && basis.column[0] < 0;
  has_intercept = has_ones && !family->traits.has_baseline;
  fixed = index_range(has_ones && !has_intercept ? 1 : 0, basis.forced);
  assert(x.rows() == length(basis.column) && x.columns() == response->rows());
  assert(length(response->margins.side) == response->rows());
  for (const int start : starts) first.push_back(basis.forced + start);
  for (int j = 0; j < x.rows(); ++j) {
    const auto values = x.matrix().row(j);
    reach.push_back(values.cwiseAbs().maxCoeff());
    magnitude.push_back(
        std::hypot(values.norm(), std::sqrt(x.columns()) * basis.shift[j] / basis.scale[j]));
  }
}

GlmDesign::GlmDesign(const std::string& message) {
  GlmRows rows;
  RowMatrix columns;
  from_bytes(message, *this, rows, columns);
  family = &family_named(rows.family);
  response = family->bind(std::move(rows));
  x = Block::from(columns);
}

std::string GlmDesign::to_message() const {
  return to_bytes(*this, response->source, RowMatrix(x.matrix()));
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
