#include "glm/likelihood.hpp"

namespace bayesleaps {

void Likelihood::release(const Indices& rows) {
  weights_ = all_weights_.data();
  if (rows.empty()) return;
  fewer_weights_ = all_weights_;
  for (const int row : rows) fewer_weights_[row] = 0;
  weights_ = fewer_weights_.data();
}

void Likelihood::respond(const double* change, double* out) {
  const int rows = length(curvature_);
  Eigen::ArrayXd::Map(out, rows) =
      Eigen::ArrayXd::Map(change, rows) * Eigen::ArrayXd::Map(curvature(), rows);
}

}  // namespace bayesleaps
