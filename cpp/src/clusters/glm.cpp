// The jackknife of a GLM. One Newton step from the fit of all the rows serves where it is short.
// Any other cluster gets a fit of its own, which also finds whether the rest of the rows separate.

#include <optional>
#include <utility>

#include "clusters/jackknife.hpp"
#include "clusters/leave_out.hpp"
#include "glm/regression.hpp"
#include "support/memory.hpp"

namespace bayesleaps {
namespace {

// A step errs by about half its largest move in eta, as a share, and by far less on average. On the
// way to a limit it moves some eta by 1.
constexpr double kMostReach = 0.25;
// In a Cox model, a cluster's rows tell its score and its information only while it has a small
// share: of its strata's events, of the information along its step, and of that in all directions.
constexpr double kMostShare = 0.02;
constexpr double kMostTrace = 0.25;
// A Hessian has lost half of its digits at worst.
constexpr double kLeastCurvatureShare = 1e-7;

[[noreturn]] void refuse_separation(const GlmDesign& design, const Indices& diverging,
                                    const std::string& fit) {
  const Indices columns = design.data_columns_of(diverging);
  const std::string need = "clusters need finite coefficients, but " + fit;
  if (columns.empty()) throw InputError(need + " has too few kinds of outcome. Merge rare classes");
  throw InputError(need +
                       " separates on the columns {}. Remove them, merge their rare levels, or "
                       "leave out the rows of levels that have one outcome",
                   columns);
}

// The fit of all the rows. Its coordinates are lines with a value for each row of the design.
class WholeFit {
 public:
  WholeFit(const GlmRegression& regression, Indices own_columns, Monitor& monitor)
      : design(regression.design()), columns(std::move(own_columns)) {
    const int size = length(columns);
    require_memory(4.0 * size * design.padded_rows(), "clusters need copies of the columns");
    Newton newton(regression.null(), &monitor);
    newton.least_loss(columns);
    newton.refine();
    if (!newton.diverging().empty())
      refuse_separation(design, newton.diverging(), "the model with all the columns");
    start = newton.start();

    SteadyExpansion fit(design, &monitor);
    Likelihood& likelihood = fit.point.likelihood();
    likelihood.hold_shape(newton.fit().point.shape());
    fit.point.move_exactly_to(columns, picked(start, columns), {});
    fit.factor();
    fit.steady();
    const RowMatrix root = fit.root();
    Triangle inverse(size);
    inverse.matrix() = root.transpose();
    factor = inverse.inverse(size).matrix().topLeftCorner(size, size).transpose();

    eta.assign(fit.point.eta(), fit.point.eta() + design.rows());
    expected.assign(likelihood.curvature(), likelihood.curvature() + design.rows());
    const HeldLines lines = design.x->held(columns);
    for (Block* each : {&coordinates, &scores, &lefts, &rights}) each->reset(size, design.rows());
    for (int j = 0; j < size; ++j) {
      monitor.throw_if_cancelled();
      kernels::table().glm->combine({lines.values.data(), j + 1, design.padded_rows()}, &root(j, 0),
                                    nullptr, coordinates[j]);
      likelihood.share_out(coordinates[j], scores[j], lefts[j], rights[j]);
    }
    longest = size == 0 ? 0 : coordinates.matrix().colwise().norm().maxCoeff();
  }

  // R times these coefficients, one for each column of the design.
  [[nodiscard]] Eigen::VectorXd position(const Vector& coefficients) const {
    return factor.lazyProduct(
        Eigen::VectorXd::Map(picked(coefficients, columns).data(), length(columns)));
  }

  const GlmDesign& design;
  Indices columns;
  Vector start;
  RowMatrix factor;
  Vector eta;
  Vector expected;  // Each row's curvature, which in a Cox model is its expected events.
  Block coordinates, scores, lefts, rights;
  double longest = 0;  // Of the rows' coordinates.
};

// The largest move in eta, outside these rows.
double reach_of(const WholeFit& whole, const Eigen::RowVectorXd& move, const Indices& rows) {
  if (move.norm() * whole.longest <= kMostReach) return move.norm() * whole.longest;
  Block change(1, whole.coordinates.columns());
  add_product(change, Block::from(move), whole.coordinates);
  for (const int row : rows) change[0][row] = 0;
  return change.matrix().cwiseAbs().maxCoeff();
}

bool has_events(const GlmRows& rows) {
  return std::count(rows.event.begin(), rows.event.end(), 1) > 0;
}

// What a Cox model's clusters do to the strata that they have rows in.
class Strata {
 public:
  explicit Strata(const WholeFit& whole) : whole_(whole), source_(whole.design.response->source) {
    for (int row = 0; row < length(source_.y); ++row) {
      if (row == 0 || stratum_of(row) != stratum_of(row - 1)) {
        start_.push_back(row);
        events_.push_back(0);
      }
      place_.push_back(length(start_) - 1);
      events_.back() += whole.expected[row];
    }
    start_.push_back(length(source_.y));
  }

  // The largest share of a stratum's expected events that these ascending rows have.
  [[nodiscard]] double largest_share(const Indices& rows) const {
    double largest = 0;
    double own = 0;
    for (int i = 0; i < length(rows); ++i) {
      own += whole_.expected[rows[i]];
      if (i + 1 == length(rows) || place_[rows[i + 1]] != place_[rows[i]]) {
        if (own > 0) largest = std::max(largest, std::exchange(own, 0) / events_[place_[rows[i]]]);
      }
    }
    return largest;
  }

  // Gives `out` the exact change in the gradient and the Hessian when these rows leave.
  void leave(const Indices& rows, LeaveOut& out, Monitor& monitor) const {
    Indices all;
    for (const int stratum : sorted(picked(place_, rows)))
      all = joined(std::move(all), index_range(start_[stratum], start_[stratum + 1]));
    const RowMatrix change = derivatives(all, monitor) - derivatives(without(all, rows), monitor);
    out.set_information(change.topRows(change.cols()));
    out.score() = change.bottomRows(1);
  }

 private:
  [[nodiscard]] int stratum_of(int row) const {
    return source_.stratum.empty() ? 0 : source_.stratum[row];
  }

  // The Hessian of these cases alone, and below it their gradient.
  [[nodiscard]] RowMatrix derivatives(const Indices& cases, Monitor& monitor) const {
    const int size = whole_.coordinates.rows();
    RowMatrix out = RowMatrix::Zero(size + 1, size);
    GlmRows rows = cases_of(source_, cases);
    if (!has_events(rows)) return out;
    rows.offset = picked(whole_.eta, cases);
    Basis layout;
    layout.column = index_range(0, size);
    layout.shift.resize(size);
    layout.scale.assign(size, 1);
    const GlmDesign design(
        std::move(rows),
        std::make_shared<Lines>(Block::from(whole_.coordinates.matrix()(Eigen::all, cases))),
        layout, {0}, monitor);
    Expansion point(design, &monitor);
    point.move_exactly_to(layout.column, Vector(size), {});
    point.differentiate();
    out.topRows(size) =
        point.hessian().matrix().topLeftCorner(size, size).selfadjointView<Eigen::Lower>();
    out.row(size) = Eigen::RowVectorXd::Map(point.gradient().data(), size);
    return out;
  }

  const WholeFit& whole_;
  const GlmRows& source_;
  Indices start_;
  Indices place_;  // Of each row's stratum.
  Vector events_;
};

Vector fit_cases(const GlmRegression& regression, const WholeFit& whole, const Indices& cases,
                 Monitor& monitor) {
  const GlmDesign& all = whole.design;
  GlmRows rows = cases_of(all.response->source, cases);
  Block values(all.cases->count(), length(cases));
  const HeldLines lines = all.cases->held(index_range(0, values.rows()), Lines::Use::kOnce);
  for (int j = 0; j < values.rows(); ++j) {
    for (int i = 0; i < values.columns(); ++i) values[j][i] = lines.values[j][cases[i]];
  }
  // The always columns may be dependent in these rows, so they are fitted as optional ones.
  Basis layout = regression.layout();
  layout.forced = layout.forced > 0 && layout.column[0] == kIntercept ? 1 : 0;
  const char* const name = "the model without one of them";
  if (!rows.event.empty() && !has_events(rows))
    throw InputError("all the events are in one cluster. Use smaller clusters");
  const GlmDesign design(std::move(rows), std::make_shared<Lines>(std::move(values)), layout, {0},
                         monitor);
  for (const double guess : design.response->intercept_guess()) {
    if (design.has_intercept && !std::isfinite(guess)) refuse_separation(design, {}, name);
  }
  NullFit null(design, &monitor);
  null.start = whole.start;
  Newton newton(null, &monitor);
  newton.least_loss_of_any(whole.columns);
  newton.refine();
  if (!newton.separation().released().empty() || !newton.diverging().empty())
    refuse_separation(design, newton.diverging(), name);
  return newton.start();
}

}  // namespace

Jackknife glm_jackknife(const int* labels, const GlmRegression& regression, const Span& span,
                        Monitor& monitor) {
  const GlmDesign& design = regression.design();
  const int blocks = design.predictors.blocks;
  const std::vector<Response::Part> parts = design.response->parts();
  const auto cluster_of = [&](int own) {
    return labels != nullptr ? labels[regression.rows_of_cases()[own]] : own;
  };
  Indices part_labels;
  part_labels.reserve(parts.size());
  for (const Response::Part& part : parts) part_labels.push_back(cluster_of(part.owner));
  const Membership members(index_range(0, length(parts)), part_labels.data());
  require_enough_clusters(members.clusters(),
                          regression.reduction().regressors.response() * blocks);
  Indices columns = design.fixed;
  for (const int own : span.independent) {
    const int first = design.first[0] + (own * blocks);
    columns = joined(std::move(columns), index_range(first, first + blocks));
  }
  const WholeFit whole(regression, columns, monitor);
  const Eigen::VectorXd estimates = whole.position(whole.start);

  const auto strata =
      design.family->traits.has_baseline ? std::make_optional<Strata>(whole) : std::nullopt;

  const auto leave_each_out = [&](int cluster, int end, Moves& moves) {
    LeaveOut leave_out(length(columns), kLeastCurvatureShare);
    Eigen::VectorXd left;
    Eigen::VectorXd right;
    for (Indices own_rows; cluster < end; ++cluster, own_rows.clear()) {
      monitor.throw_if_cancelled();
      double trace = 0;
      for (int i = members.start[cluster]; i < members.start[cluster + 1]; ++i) {
        const Response::Part& part = parts[members.order[i]];
        left = whole.lefts.matrix().col(part.row);
        right = part.share * whole.rights.matrix().col(part.row);
        leave_out.add(left.data(), right.data());
        trace += left.dot(right);
        leave_out.score() += part.share * whole.scores.matrix().col(part.row).transpose();
        own_rows.push_back(part.row);
      }
      const Eigen::RowVectorXd score = leave_out.score();
      Eigen::RowVectorXd move = leave_out.finish();
      if (strata && (trace > kMostTrace || (move - score).norm() > kMostShare * move.norm() ||
                     strata->largest_share(own_rows) > kMostShare)) {
        strata->leave(own_rows, leave_out, monitor);
        move = leave_out.finish();
      }
      const RowMatrix& lost = leave_out.lost();
      if (reach_of(whole, move, own_rows) > kMostReach) {
        const int label = part_labels[members.order[members.start[cluster]]];
        Indices cases = index_range(0, design.response->cases());
        erase_where(cases, [&](int own) { return cluster_of(own) == label; });
        move = whole.position(fit_cases(regression, whole, cases, monitor)) - estimates;
        move -= Eigen::RowVectorXd(move.lazyProduct(lost.transpose())).lazyProduct(lost);
      }
      moves.add(move.data());
      moves.add_lost(lost);
    }
  };
  const int forced = length(design.fixed);
  return {whole.factor,
          estimates,
          1,
          design.has_intercept ? design.predictors.count : 0,
          blocks,
          sum_moves(members, forced, length(columns) - forced, monitor, leave_each_out)};
}

}  // namespace bayesleaps
