// The coefficients' moments: the scales that the leaves need, and what their sums mean for a
// branch.

#include "linear/enumeration/packed.hpp"
#include "linear/enumeration/subtree_sums.hpp"

namespace bayesleaps {

// A model's coefficient scale is linear in its RSS. A shrinkage that all models share is taken out
// here, and put back by add_moments.
void SubtreeSums::tabulate_scales() {
  const EvidenceFormula& evidence = *target_.evidence;
  const bool mixture = kind_ == kernels::LeafKind::kMixture;
  if (!mixture) shrinkage_ = 1 - evidence.within_model(0, 1).discount;
  const double unit =
      (evidence.inflation() < kInfinity ? evidence.inflation() : 1) / square(shrinkage_);
  for (int k = 0; k <= space_.most_columns(); ++k) {
    scale_at_0_.push_back(mixture ? 0 : unit * evidence.within_model(k, 0).coef_scale);
    scale_slope_.push_back(mixture ? unit / evidence.sample().freedom()
                                   : (unit * evidence.within_model(k, 1).coef_scale) -
                                         scale_at_0_.back());
  }
}

// The coefficients of the columns that are in are linear in the open ones. Moments are taken about
// their values with no open column, so that nothing cancels in a near-perfect fit.
void SubtreeSums::add_moments(const Node& root, const Totals& totals, BranchFactor& factor) {
  const int in = root.in_columns;
  const int open = root.open;
  const bool mixture = kind_ == kernels::LeafKind::kMixture;
  Triangle& r = factor.factor().triangle();
  const Block inverse = Block::from(r.inverse(in).matrix().topLeftCorner(in, in));
  // The coefficients, on the columns that are in, of each open column and then of y.
  Block map(open + 1, in);
  add_cross_product(map, Block::from(r.matrix().block(0, in, in, open + 1)), inverse, 1, &monitor_);
  // Its last column stays zero, to meet y's row of the map.
  Block second(open, open + 1);
  Eigen::VectorXd first(open);
  Eigen::VectorXd discounted(open);
  for (int i = 0; i < open; ++i) {
    const double* row = root.second_moments + packed::at(i + 1);
    for (int j = 0; j <= i; ++j) second[i][j] = second[j][i] = row[j + 1];
    first[i] = mixture ? root.first_moments[i + 1] : row[0];
    discounted[i] = first[i] - row[0];
  }
  const auto mapped = [&](const Eigen::VectorXd& of_open) {
    Eigen::VectorXd all(in + open);
    all << map.matrix().topRows(open).transpose() * of_open, -of_open;
    return all;
  };
  Eigen::VectorXd centre = Eigen::VectorXd::Zero(in + open);
  centre.head(in) = map.matrix().row(open);
  const Eigen::VectorXd offset = (mapped(first) - (totals.discount * centre)) / totals.weight;
  const Eigen::VectorXd shortfall = mapped(discounted);

  Block across(open, in);
  add_product(across, second, map, 1, &monitor_);
  Block within;
  fill_gram(inverse, within, monitor_, true);
  within.matrix() *= totals.coef_scale;
  if (open > 0) {
    add_cross_product(within, Block::from(map.matrix().topRows(open)), across, 1, &monitor_);
  }
  Eigen::MatrixXd scatter(in + open, in + open);
  scatter.topLeftCorner(in, in) = within.matrix().transpose();
  scatter.topRightCorner(in, open) = -across.matrix().transpose();
  scatter.bottomLeftCorner(open, in) = -across.matrix();
  scatter.bottomRightCorner(open, open) = second.matrix().leftCols(open).transpose();
  for (int j = 0; j < in + open; ++j) {
    scatter.col(j) =
        square(shrinkage_) *
        (scatter.col(j) + (((totals.discount_squared * centre[j]) - shortfall[j]) * centre) -
         (centre[j] * shortfall) - (totals.weight * offset[j] * offset));
  }
  monitor_.throw_if_cancelled();
  const Indices& columns = factor.factor().columns();
  tally_->add_moments(totals.weight, {columns.begin(), columns.end() - 1},
                      shrinkage_ * (centre + offset), scatter, pass_->centre);
  tally_->noise += mixture ? scale_slope_[0] * totals.noise_scale : shrinkage_ * totals.coef_scale;
}

}  // namespace bayesleaps
