#include "data/columns.hpp"

#include "data/triangle.hpp"

namespace bayesleaps {

Block Columns::along(const Block& vectors, const Indices& columns, Block& scratch) const {
  scratch.reset(rows(), length(columns));
  gather(columns, scratch);
  Block out(vectors.columns(), length(columns));
  add_cross_product(out, vectors, scratch);
  return out;
}

Block Columns::folded(const Indices& columns, int height, Block& scratch) const {
  scratch.reset(rows(), length(columns));
  gather(columns, scratch);
  return fold(scratch, height);
}

Block Columns::fold(const Block& values, int height) {
  Block out(height, values.columns());
  for (int i = 0; i < values.rows(); ++i)
    out.matrix().row(i % height) += sign_in_fold(i) * values.matrix().row(i);
  return out;
}

Block Columns::products(const Indices& left, const Indices& right) const {
  Block values(rows(), length(left));
  gather(left, values);
  Block scratch;
  return along(values, right, scratch);
}

}  // namespace bayesleaps
