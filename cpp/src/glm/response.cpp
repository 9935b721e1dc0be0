#include "glm/response.hpp"

#include <utility>

namespace bayesleaps {
namespace {

Buffer padded_copy(const Vector& values, int rows) {
  Buffer out = zeros(padded(rows));
  std::copy(values.begin(), values.end(), out.begin());
  return out;
}

}  // namespace

Response::Response(GlmRows rows, RowLayout layout)
    : source(std::move(rows)),
      layout(std::move(layout)),
      y(padded_copy(source.y, this->rows())),
      weight(padded_copy(source.weight, this->rows())),
      offset(padded_copy(source.offset, this->rows())),
      sample_size(std::accumulate(weight.begin(), weight.end(), 0.0)),
      loss_scale(sample_size / source.dispersion),
      unit(std::min(1.0, loss_scale / cases())) {
  for (double& each : weight) each /= source.dispersion;
}

std::vector<Response::Part> Response::parts() const {
  std::vector<Part> all;
  for (int row = 0, block = rows() / layout.blocks; row < rows(); ++row) {
    const int owner = layout.case_of_row.empty() ? row % block : layout.case_of_row[row];
    if (owner >= 0 && owner < cases()) all.push_back({owner, row, 1});
  }
  return all;
}

Hazard Response::baseline(const double* /*eta*/, const kernels::ColumnList* /*columns*/) const {
  throw InputError("only a Cox model has survival curves");
}

}  // namespace bayesleaps
