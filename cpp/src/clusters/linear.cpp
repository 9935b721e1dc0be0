// The jackknife of a linear model, with no refit. Absorbed levels are estimated again too: the
// further ones as more coordinates, and the leading ones in closed form. If a cluster holds a share
// s of a leading level's weight, its rows there count once more, as their sum times
// sqrt(s / (1 - s)). A level that it holds whole leaves with it.

#include <optional>
#include <utility>

#include "clusters/jackknife.hpp"
#include "clusters/leave_out.hpp"
#include "data/absorb/levels.hpp"

namespace bayesleaps {
namespace {

constexpr int kRowsAtOnce = 64;
// Far above what rounding leaves of a leverage of 1, unless the columns are near dependence.
constexpr double kLeastResidualShare = 1e-9;
// Products that the further coordinates may cost: some tenths of a second. A row takes as many for
// each of them as there are of them or of its cluster's rows, and about so many more.
constexpr double kMostFurtherWork = 5e8;
constexpr double kWorkOfCoordinate = 20;

// What all threads share.
struct Plan {
  Plan(const Rows& rows, const int* labels, const Levels* levels);

  [[nodiscard]] int cluster_of(int row) const { return labels != nullptr ? labels[row] : row; }
  [[nodiscard]] Indices rows_by_level() const;

  const Rows& rows;
  const int* labels;
  const Levels* levels;
  std::vector<char> is_nested;  // For each level, whether it lies within one cluster.
  bool has_further = false;     // Whether the further levels are coordinates.
  Indices columns;              // The forced, the independent and y.
  Block transform;              // From those to the coordinates and the residual.
  double least_share = kLeastResidualShare;
};

Plan::Plan(const Rows& rows, const int* labels, const Levels* levels)
    : rows(rows), labels(labels), levels(levels) {
  if (levels == nullptr) return;
  is_nested.assign(levels->count(), 1);
  Indices owner(levels->count(), -1);
  for (const Indices& own : levels->of_row) {
    for (int row = 0; row < rows.count(); ++row) {
      if (rows.weight(row) == 0) continue;
      if (owner[own[row]] < 0) owner[own[row]] = cluster_of(row);
      if (owner[own[row]] != cluster_of(row)) is_nested[own[row]] = 0;
    }
  }
  const double further = FurtherCoordinates(levels->stored).size();
  has_further = further > 0 && std::find(is_nested.begin(), is_nested.end(), 0) != is_nested.end();
  const auto count = static_cast<double>(rows.kept());
  const double in_cluster = labels != nullptr ? count / rows.count_labels(labels, "cluster") : 1;
  if (count * further * (std::min(further, in_cluster) + kWorkOfCoordinate) > kMostFurtherWork)
    has_further = false;
}

Indices Plan::rows_by_level() const {
  Indices all = index_range(0, static_cast<int>(rows.count()));
  if (rows.has_weights()) erase_where(all, [&](int row) { return rows.weight(row) == 0; });
  if (levels == nullptr) return all;
  return Membership(std::move(all), levels->of_row[0].data()).order;
}

class Pass {
 public:
  Pass(const Plan& plan, Moves& moves)
      : plan_(plan),
        moves_(moves),
        fitted_(length(plan.columns) - 1),
        further_(plan.has_further ? std::make_optional<FurtherCoordinates>(plan.levels->stored)
                                  : std::nullopt),
        size_(fitted_ + (further_ ? further_->size() : 0)),
        leave_out_(size_, plan.least_share),
        row_(size_ + 1),
        piece_(Eigen::RowVectorXd::Zero(size_ + 1)) {}

  // `values` are its coordinates and its residual, times the root of its weight.
  void add(int row, double root, const double* values) {
    ++spare_rows_;
    if (plan_.levels == nullptr) return count_row(values, values[fitted_]);
    const Levels& levels = *plan_.levels;
    if (levels.of_row[0][row] != level_) end_piece();
    level_ = levels.of_row[0][row];
    std::copy_n(values, fitted_, row_.data());
    row_[size_] = values[fitted_];
    own_levels_.clear();
    for (const Indices& own : levels.of_row) own_levels_.push_back(own[row]);
    if (further_) {
      row_.segment(fitted_, further_->size()) = root * further_->of(own_levels_);
    } else {
      inflate(square(root));
    }
    count_row(row_.data(), row_[size_]);
    if (plan_.is_nested[level_] != 0) return;
    piece_ += root * row_;
    piece_weight_ += square(root);
  }

  // A cluster whose rows are all fitted exactly by its own levels tells nothing, and does not
  // count.
  void end_cluster() {
    end_piece();
    const auto move = leave_out_.finish();
    moves_.add_lost(leave_out_.lost());
    if (std::exchange(spare_rows_, 0) > leave_out_.lost().rows()) moves_.add(move.data());
  }

 private:
  void count_row(const double* values, double residual) { leave_out_.add(values, residual); }

  void end_piece() {
    const int level = std::exchange(level_, -1);
    if (level < 0) return;
    if (plan_.is_nested[level] != 0) {
      --spare_rows_;
      return;
    }
    piece_ /= std::sqrt(rest_of(level, std::exchange(piece_weight_, 0)));
    count_row(piece_.data(), piece_[size_]);
    piece_.setZero();
  }

  // Where the further levels are too many to be coordinates, each row makes up for its own leverage
  // in them.
  void inflate(double weight) {
    for (int f = 1; f < length(own_levels_); ++f) {
      const int level = own_levels_[f];
      if (plan_.is_nested[level] == 0)
        row_ *= std::sqrt(plan_.levels->stored.weight[level] / rest_of(level, weight));
    }
  }

  [[nodiscard]] double rest_of(int level, double weight) const {
    return std::max(plan_.levels->stored.weight[level] - weight, kEpsilon * weight);
  }

  const Plan& plan_;
  Moves& moves_;
  int fitted_;
  std::optional<FurtherCoordinates> further_;
  int size_;
  LeaveOut leave_out_;
  Eigen::RowVectorXd row_;
  Indices own_levels_;
  // The sum of this cluster's rows in the present leading level.
  int level_ = -1;
  Eigen::RowVectorXd piece_;
  double piece_weight_ = 0;
  int spare_rows_ = 0;
};

void run_pass(const Plan& plan, const Scaling& scaling, const Membership& members, int cluster,
              int end, Moves& moves, Monitor& monitor) {
  Pass pass(plan, moves);
  Block raw(kRowsAtOnce, length(plan.columns));
  Block values;
  std::vector<std::ptrdiff_t> some;
  Vector roots;
  for (int first = members.start[cluster]; first < members.start[end]; first += kRowsAtOnce) {
    monitor.throw_if_cancelled();
    const auto from = members.order.begin() + first;
    some.assign(from, from + std::min(kRowsAtOnce, members.start[end] - first));
    roots.assign(some.size(), 1);
    for (int i = 0; i < length(some) && plan.rows.has_weights(); ++i)
      roots[i] = std::sqrt(plan.rows.weight(some[i]) / plan.rows.mean_weight());
    plan.rows.gather(some, plan.columns, scaling, roots, raw);
    values.reset(kRowsAtOnce, raw.columns());
    add_product(values, raw, plan.transform);
    for (int i = 0; i < length(some); ++i) {
      pass.add(from[i], roots[i], values[i]);
      if (first + i + 1 < members.start[cluster + 1]) continue;
      pass.end_cluster();
      ++cluster;
    }
  }
}

void refuse_exact_fit(const Reduction& reduction, const Span& span, Monitor& monitor) {
  const int count = length(span.independent);
  const Vector magnitudes =
      reduction.magnitudes_of(joined(span.independent, {reduction.regressors.response()}));
  Triangle triangle = span.triangle;
  if (triangle.first_dependent(magnitudes, count + 1, &monitor) > count) return;
  throw InputError(
      "y is an exact combination of the columns {}, so there are no residuals to judge clusters by",
      sorted(reduction.data_columns_of(
          picked(span.independent, triangle.involved(magnitudes, count)))));
}

}  // namespace

Jackknife linear_jackknife(const Rows& rows, const int* labels, const Levels* levels,
                           const Reduction& reduction, const Span& span, Monitor& monitor) {
  Plan plan(rows, labels, levels);
  // Rows that are clusters of their own stay in the order of their levels.
  const Membership members = labels != nullptr ? Membership(plan.rows_by_level(), labels)
                                               : Membership(plan.rows_by_level());
  refuse_exact_fit(reduction, span, monitor);

  const int forced = length(reduction.forced_columns());
  const int optional = length(span.independent);
  const int size = forced + optional;
  const Indices own = joined(span.independent, {reduction.regressors.response()});
  Triangle whole(size + 1);
  whole.matrix().topLeftCorner(forced, forced) = reduction.forced_factor();
  whole.matrix().topRightCorner(forced, optional + 1) =
      reduction.regressors.forced_part(Eigen::all, own);
  whole.matrix().bottomRightCorner(optional + 1, optional + 1) = span.triangle.matrix();
  Triangle scratch;
  Block inverse;
  whole.inverse_for_rows(size + 1, scratch, inverse);
  RowMatrix transform = inverse.matrix().topLeftCorner(size + 1, size + 1).transpose();
  transform.col(size) *= whole[size][size];
  for (int j = 0; j < size; ++j) {
    const double growth = whole.matrix().col(j).norm() * transform.row(j).head(size).norm();
    plan.least_share = std::max(plan.least_share, kDependenceTolerance * growth);
  }
  // X is read quickest in its own order, with the ones after it.
  const Indices columns = joined(reduction.forced_columns(), reduction.data_columns_of(own));
  Indices order = index_range(0, size + 1);
  std::sort(order.begin(), order.end(), [&](int a, int b) {
    return std::pair(columns[a] < 0, columns[a]) < std::pair(columns[b] < 0, columns[b]);
  });
  plan.columns = picked(columns, order);
  plan.transform = Block::from(transform(order, Eigen::all));

  return {whole.matrix().topLeftCorner(size, size),
          whole.matrix().col(size).head(size),
          std::abs(whole[size][size]) / std::sqrt(reduction.sample.freedom() - optional),
          reduction.regressors.has_intercept ? 1 : 0,
          1,
          sum_moves(members, forced, optional, monitor, [&](int first, int end, Moves& moves) {
            run_pass(plan, reduction.scaling(), members, first, end, moves, monitor);
          })};
}

}  // namespace bayesleaps
