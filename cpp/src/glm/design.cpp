#include "glm/design.hpp"

#include <utility>

#include "glm/sparse_lines.hpp"
#include "support/archive.hpp"

namespace bayesleaps {

template <class A>
void fields(A& archive, GlmRows& rows) {
  archive(rows.family, rows.breslow, rows.dispersion, rows.y, rows.event, rows.weight, rows.offset,
          rows.classes, rows.entry, rows.stratum);
}
template <class A>
void fields(A& archive, GlmDesign& design) {
  archive(design.fixed, design.has_intercept, design.first, design.origin, design.data_column,
          design.reach, design.magnitude, design.mean, design.spread);
}

GlmDesign::GlmDesign(GlmRows rows, std::shared_ptr<const Lines> lines, const Basis& basis,
                     const Indices& starts, Monitor& monitor)
    : cases(std::move(lines)), reach(cases->count()), magnitude(reach), mean(reach), spread(reach) {
  bind(std::move(rows), monitor);
  origin = predictors.origins(basis);
  data_column = picked(basis.column, origin);
  const bool has_ones = basis.forced > 0 && basis.column[0] < 0;
  has_intercept = has_ones && !family->traits.has_baseline;
  const int forced = static_cast<int>(std::lower_bound(origin.begin(), origin.end(), basis.forced) -
                                      origin.begin());
  fixed = index_range(has_ones && !has_intercept ? 1 : 0, forced);
  assert(columns() == length(origin) && this->rows() == response->rows());
  assert(length(response->margins.side) == response->rows());
  for (const int start : starts) first.push_back(forced + (start * predictors.blocks));
  const auto weights = Eigen::ArrayXd::Map(response->source.weight.data(), cases->rows());
  const double total = weights.sum();
  const auto describe = [&](int j, const auto& values, const auto& own, double norm) {
    reach[j] = values.abs().maxCoeff();
    magnitude[j] = std::hypot(norm, std::sqrt(weights.size()) * basis.shift[j] / basis.scale[j]);
    mean[j] = has_ones ? (own * values).sum() / total : 0;
    spread[j] = std::sqrt((own * (values - mean[j]).square()).sum() / total);
  };
  if (const SparseLines* sparse = cases->sparse()) {
    Vector values;
    Vector own;
    const auto array = [](const Vector& of) { return Eigen::ArrayXd::Map(of.data(), length(of)); };
    for (int j = 0; j < cases->count(); ++j) {
      const double norm = sparse->condense(j, response->source.weight, total, values, own);
      describe(j, array(values), array(own), norm);
    }
  } else {
    cases->for_each_run(monitor, [&](int from, const kernels::ColumnList& run) {
      for (int j = 0; j < run.count; ++j) {
        const auto values = Eigen::ArrayXd::Map(run.columns[j], weights.size());
        describe(from + j, values, weights, values.matrix().norm());
      }
    });
  }
  for (Vector* each : {&reach, &magnitude, &mean, &spread}) *each = picked(*each, origin);
}

GlmDesign::GlmDesign(const std::string& message) {
  GlmRows rows;
  RowMatrix columns;
  from_bytes(message, *this, rows, columns);
  cases = std::make_shared<Lines>(Block::from(columns));
  Monitor monitor({1, std::nullopt, {}});
  bind(std::move(rows), monitor);
}

void GlmDesign::bind(GlmRows rows, Monitor& monitor) {
  family = &family_named(rows.family);
  predictors = family->predictors(rows.classes);
  response = family->bind(std::move(rows));
  const RowLayout& layout = response->layout;
  x = layout.blocks == 1 && layout.case_of_row.empty()
          ? cases
          : std::make_shared<Lines>(cases, layout, monitor);
}

std::string GlmDesign::to_message() const {
  RowMatrix all(cases->count(), cases->rows());
  Monitor monitor({1, std::nullopt, {}});
  cases->for_each_run(monitor, [&](int from, const kernels::ColumnList& run) {
    for (int j = 0; j < run.count; ++j) std::copy_n(run.columns[j], all.cols(), &all(from + j, 0));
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

void GlmDesign::cross(const std::vector<const double*>& left,
                      const std::vector<const double*>& right, double* out,
                      std::ptrdiff_t stride) const {
  const kernels::GlmKernels& kernels = *kernels::table().glm;
  const int blocks = predictors.blocks;
  if (blocks == 1) {
    kernels.cross(list_of(left), list_of(right), out, stride);
    return;
  }
  const int size = rows() / blocks;
  std::vector<const double*> lefts = left;
  // A column's copies have the same values.
  std::vector<const double*> rights;
  for (int j = 0; j < length(right); j += blocks) rights.push_back(right[j]);
  Block own;
  for (int block = 0; block < blocks; ++block) {
    own.reset(length(lefts), length(rights));
    kernels.cross({lefts.data(), length(lefts), size}, {rights.data(), length(rights), size},
                  own[0], own.stride());
    for (int i = 0; i < own.rows(); ++i) {
      for (int j = 0; j < own.columns(); ++j)
        out[(i * stride) + (std::ptrdiff_t{j} * blocks) + block] += own[i][j];
      lefts[i] += size;
    }
  }
}

void GlmDesign::set_dispersion(double dispersion) {
  GlmRows rows = response->source;
  rows.dispersion = dispersion;
  response = family->bind(std::move(rows));
}

}  // namespace bayesleaps
