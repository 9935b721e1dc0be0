#include "glm/quadratic_floor.hpp"

#include "search/kernel_worker.hpp"

namespace bayesleaps {
namespace {

// Below this pivot, rounding would loosen the floor.
constexpr double kLeastFloorPivot = 1e-7;
// The sphere depends on the weights, so they are set for this multiple of the last one's reach, and
// checked against the new one. A few rows may exceed theirs, at so much loss in all.
constexpr double kMargin = 1.1;
constexpr double kMostExcess = 0.25;
constexpr int kMostRounds = 3;
// As a share of the diameter: half, and more for the margin and the lower curvature.
constexpr double kTypicalReach = 0.68;
// The RSS has this multiple of the columns' gain added. The tree's bound expects limits that fall
// by a fixed share, and on that scale a fixed amount is the same.
constexpr double kRssOverGain = 1e3;

auto line(Buffer& values) { return Eigen::Map<Eigen::ArrayXd>(values.data(), length(values)); }

// About the share of the curvature that the weights keep, if all rows had the mean leverage.
double typical_share(kernels::Bends bends, int open, double gain) {
  const double total = Eigen::ArrayXd::Map(bends.curvature, bends.rows).sum();
  Buffer values(bends.rows, kTypicalReach * std::sqrt(2 * gain * open / total));
  bends.reach = bends.weight = values.data();
  kernels::table().glm->flatten(bends);
  return line(values).sum() / total;
}

}  // namespace

QuadraticFloor::QuadraticFloor(const GlmDesign& design, Monitor& monitor)
    : design_(design), monitor_(monitor), point_(design, &monitor) {
  point_.likelihood().soften();
}

double QuadraticFloor::looseness(Expansion& point, int open, double gain) {
  const auto bends = point.likelihood().bends();
  if (!bends) return kInfinity;
  const double share = typical_share(*bends, open, gain);
  return gain * (1 - share) / square(1 + share);
}

double QuadraticFloor::rss_of(double loss) const {
  return std::clamp(rss_at_zero_ + (2 * loss), -1.0, 2 * tree_.rss_in);
}

bool QuadraticFloor::find_sphere(int in) {
  point_.differentiate();
  step_.factor_all(point_);
  if (!(step_.least_pivot() > kLeastFloorPivot)) return false;
  const int size = point_.size();
  step_.invert(inverse_);
  largest_ = step_.step();
  for (int j = 0; j < size; ++j) largest_[j] += point_.coefficients()[j];
  const Vector along = step_.transposed_times(largest_);
  diameter_.assign(size, 0);
  gain_ = 0;
  for (int j = in; j < size; ++j) {
    gain_ += square(along[j]);
    for (int l = 0; l <= j; ++l) diameter_[l] += along[j] * inverse_[j][l];
  }
  radius_.resize(design_.padded_rows());
  point_.poll(square(size) * design_.rows());
  kernels_.row_norms(point_.columns(), inverse_[0], inverse_.stride(), in, radius_.data());
  line(radius_) *= std::sqrt(gain_) / 2;
  return true;
}

bool QuadraticFloor::build(const Indices& columns, int in, const Vector& start, double shape) {
  Likelihood& likelihood = point_.likelihood();
  likelihood.hold_shape(shape);
  point_.move_to(columns, start);
  if (!find_sphere(in)) return false;
  const int size = point_.size();
  // Lower curvature carries the largest model further out, and the middle with it.
  const double way = 1 / (1 + typical_share(likelihood.bends().value(), size - in, gain_ / 2));
  Vector centre = largest_;
  for (int j = 0; j < size; ++j) centre[j] -= (1 - way) * diameter_[j];
  point_.move_exactly_to(columns, centre, {});

  kernels::Bends bends = likelihood.bends().value();
  curvature_.assign(bends.curvature, bends.curvature + bends.rows);
  weight_.resize(bends.rows);
  reach_ = radius_;
  line(reach_) *= 2 * way;
  bends.curvature = curvature_.data();
  bends.reach = reach_.data();
  bends.weight = weight_.data();
  for (int round = 0; round < kMostRounds; ++round) {
    line(reach_) *= kMargin;
    kernels_.flatten(bends);
    likelihood.replace_curvature(weight_.data());
    if (!find_sphere(in)) return false;
    Vector to_middle(size);
    for (int j = 0; j < size; ++j) to_middle[j] = largest_[j] - (diameter_[j] / 2) - centre[j];
    kernels_.combine(point_.columns(), to_middle.data(), nullptr, reach_.data());
    line(reach_) = line(reach_).abs() + line(radius_);
    const kernels::Excess excess = kernels_.excess_over_flat(bends);
    if (excess.worst <= 1 && excess.higher_orders <= kMostExcess) {
      least_loss_ = step_.least_loss(point_, gain_);
      pose_problem(in);
      rss_at_zero_ += 2 * excess.higher_orders;
      prepare_to_raise(columns);
      return std::isfinite(rss_at_zero_);
    }
  }
  return false;
}

void QuadraticFloor::prepare_to_raise(const Indices& columns) {
  const int size = point_.size();
  for (int j = 0; j < size; ++j) place_[columns[j]] = j;
  pull_ = point_.hessian_times(largest_);
  point_.likelihood().replace_curvature(curvature_.data());
  share_.resize(weight_.size());
  line(share_) = (line(weight_) > 0).select(line(weight_) / line(curvature_), 0);
  from_centre_ = design_.response->offset;
  line(from_centre_) -= Eigen::ArrayXd::Map(point_.eta(), length(from_centre_));
}

QuadraticFloor::OfModel QuadraticFloor::raise_for(const Indices& columns) {
  const Indices places = picked(place_, columns);
  step_of_model_.reset(length(places));
  for (const int place : places) step_of_model_.append(point_, place, -pull_[place]);
  const Vector& fit = step_of_model_.step();
  OfModel out{least_loss_, Vector(design_.columns())};
  Vector way = largest_;
  lines_.clear();
  for (int j = 0; j < length(columns); ++j) {
    way[places[j]] -= out.start[columns[j]] = fit[j];
    lines_.push_back(point_.columns().columns[places[j]]);
  }
  for (const double along : step_.transposed_times(way)) out.floor += square(along) / 2;

  // The quadratic allowed w d^2 / 2 for each move, whose own quadratic term is the share of that.
  kernels_.combine(design_.list_of(lines_), fit.data(), from_centre_.data(), reach_.data());
  const double spared =
      kernels_.take_shares(design_.padded_rows(), weight_.data(), share_.data(), reach_.data());
  const kernels::Excess excess = point_.likelihood().excess(reach_.data());
  out.floor = excess.worst <= 1 ? out.floor + spared - excess.higher_orders : 0;
  return out;
}

// The columns are scaled to a norm of 1.
void QuadraticFloor::pose_problem(int in) {
  const int open = point_.size() - in;
  step_.trailing_factor(in, factor_);
  const Eigen::RowVectorXd norms = factor_.matrix().colwise().norm();
  factor_.matrix().array().rowwise() /= norms.array();
  const Block inverse =
      Block::from(inverse_.matrix().block(in, in, open, open) * norms.asDiagonal());
  gram_.reset(open, open);
  inverse_gram_.reset(open, open);
  add_cross_product(gram_, factor_, factor_, 1, &monitor_);
  add_cross_product(inverse_gram_, inverse, inverse, 1, &monitor_);
  vectors_.reset(3, open);
  auto vectors = vectors_.matrix();
  vectors.row(0) = Eigen::RowVectorXd::Map(&largest_[in], open).cwiseProduct(norms);
  vectors.row(1) = vectors.row(0).lazyProduct(gram_.matrix());
  vectors.row(2) = gram_.matrix().diagonal();

  const double root_inflations = inverse_gram_.matrix().diagonal().cwiseSqrt().sum();
  const double rounding = gram_rounding(open) * square(1 + root_inflations) * gain_;
  tree_.gram = gram_[0];
  tree_.inverse = inverse_gram_[0];
  tree_.coefficients = vectors_[0];
  tree_.cross = vectors_[1];
  tree_.gram_diagonal = vectors_[2];
  tree_.rss_all = kRssOverGain * (1 + gain_);
  tree_.rss_in = tree_.rss_all + gain_;
  rss_at_zero_ =
      tree_.rss_all + rounding + (gram_rounding(open) * tree_.rss_in) - (2 * least_loss_);
}

}  // namespace bayesleaps
