#include "data/projection.hpp"

#include <utility>

#include "data/borrowed.hpp"
#include "data/tall_factor.hpp"
#include "support/memory.hpp"
#include "support/monitor.hpp"
#include "support/random.hpp"

namespace bayesleaps {
namespace {

// One thread's batch: wide enough for the products, and small in memory beside X.
constexpr int kColumnsAtOnce = 64;
// Copies of the forced columns that factor_forced holds at once.
constexpr double kCopiesOfForced = 4;

// `centred` is the norm about the mean, and `mean_part` the coordinate along the ones.
double uncentred_norm(const Projection& out, int column, double centred, double mean_part) {
  const double shift = out.scaling.shift[column] / out.scaling.scale[column];
  const double removed = out.removed.empty() ? 0 : out.removed[column] / out.scaling.scale[column];
  return std::hypot(std::hypot(centred, removed),
                    mean_part + (shift * std::sqrt(static_cast<double>(out.rows))));
}

// Settles the forced columns, given a factor that begins with the ones (or zeros) and them.
// Returns their uncentred norms.
std::vector<double> keep_independent(Triangle& factor, const Indices& forced_columns,
                                     Projection& out, Monitor& monitor) {
  const Indices candidates = joined({-1}, forced_columns);
  const double sign = std::copysign(1.0, factor[0][0]);
  std::vector<double> magnitudes{std::abs(factor[0][0])};
  for (int j = 1; j < length(candidates); ++j) {
    magnitudes.push_back(uncentred_norm(
        out, candidates[j], factor.matrix().col(j).segment(1, j).norm(), sign * factor[0][j]));
  }
  std::vector<bool> dependent(candidates.size());
  for (const auto& removed : factor.remove_dependent(magnitudes, length(candidates), &monitor)) {
    dependent[removed.column] = true;
    if (removed.column > 0) out.redundant.push_back(candidates[removed.column]);
  }
  std::vector<double> kept;
  for (int j = 0; j < length(candidates); ++j) {
    if (dependent[j]) continue;
    out.forced.push_back(candidates[j]);
    // The intercept's part in any column is within the other columns' uncentred norms.
    kept.push_back(j == 0 ? 0 : magnitudes[j]);
  }
  out.fixed = length(out.forced);
  return kept;
}

// Scales each of the columns to a residual of norm 1, and finds its magnitude.
void normalise(const Indices& columns, const std::vector<double>& norms,
               const std::vector<double>& forced_norms, Projection& out, Monitor& monitor) {
  const int forced = length(out.forced);
  const int first_always = forced > 0 && out.forced[0] < 0 ? 1 : 0;
  const double sign = first_always == 1 ? std::copysign(1.0, out.forced_factor(0, 0)) : 0;
  const Eigen::Map<const Eigen::VectorXd> weights(forced_norms.data(), forced);
  for (const int column : columns) {
    auto part = out.forced_part.col(column);
    const double norm = norms[column];
    double involved =
        uncentred_norm(out, column, std::hypot(norm, part.tail(forced - first_always).norm()),
                       first_always == 1 ? sign * part[0] : 0);
    if (forced > first_always) {
      monitor.throw_if_cancelled();
      const Eigen::VectorXd coefficients =
          out.forced_factor.triangularView<Eigen::Upper>().solve(part);
      involved += coefficients.cwiseAbs().dot(weights);
    }
    out.magnitudes[column] = norm > 0 ? involved / norm : kInfinity;
    if (norm == 0) continue;
    part /= norm;
    out.scaling.scale[column] *= norm;
  }
}

Indices all_but(const Indices& forced_columns, int columns) {
  assert(std::is_sorted(forced_columns.begin(), forced_columns.end()));
  const Indices all = index_range(0, columns);
  Indices rest;
  std::set_difference(all.begin(), all.end(), forced_columns.begin(), forced_columns.end(),
                      std::back_inserter(rest));
  return rest;
}

Eigen::RowVectorXd column_norms(const Block& block) {
  Eigen::RowVectorXd squares = Eigen::RowVectorXd::Zero(block.columns());
  for (int i = 0; i < block.rows(); ++i) squares += block.matrix().row(i).cwiseAbs2();
  return squares.cwiseSqrt();
}

// Returns the forced columns' uncentred norms.
std::vector<double> factor_forced(const Rows& rows, const Indices& forced_columns,
                                  bool fit_intercept, BorrowedColumns& source, Projection& out,
                                  Monitor& monitor) {
  const int height = source.rows();
  Block raw;
  gather_safely(rows, forced_columns, source.scaling(), [&] {
    raw.reset(height, length(forced_columns));
    source.gather_raw(forced_columns, raw);
    return column_norms(raw);
  });
  out.scaling = source.scaling();
  Block all(height, raw.columns() + 1);
  for (int i = 0; i < height; ++i) all[i][0] = fit_intercept ? source.roots()[i] : 0;
  all.matrix().rightCols(raw.columns()) = raw.matrix();
  raw = all;
  Triangle factor;
  factor.factor(raw, &monitor);
  std::vector<double> norms = keep_independent(factor, forced_columns, out, monitor);
  Indices kept;
  for (const int column : out.forced) {
    kept.push_back(
        static_cast<int>(std::upper_bound(forced_columns.begin(), forced_columns.end(), column) -
                         forced_columns.begin()));
  }
  raw = Block::from(all.matrix()(Eigen::all, kept));
  source.project_out(orthonormalise(raw, factor, &monitor));
  out.forced_factor = factor.matrix();
  return norms;
}

}  // namespace

Block fingerprint_probe(int rows) {
  Block probe(rows, 1);
  Random random(0, 0);
  for (int i = 0; i < rows; ++i) probe[i][0] = random.uniform() - 0.5;
  return probe;
}

Projection project_tall(const TallFactor& tall, const Indices& forced_columns, Vector removed,
                        Monitor& monitor) {
  Projection out;
  out.removed = std::move(removed);
  out.rows = tall.rows();
  out.mean_weight = tall.mean_weight();
  out.scaling = tall.scaling();
  const int columns = length(out.scaling.shift);
  const Indices rest = all_but(forced_columns, columns);
  Indices order{0};
  for (const int column : joined(forced_columns, rest)) order.push_back(column + 1);
  Triangle factor(columns + 1);
  if (std::is_sorted(order.begin(), order.end())) {
    factor.matrix() = tall.factor();
  } else {
    Block reordered = Block::from(tall.factor()(Eigen::all, order));
    factor.factor(reordered, &monitor);
  }
  const std::vector<double> forced_norms = keep_independent(factor, forced_columns, out, monitor);
  const int forced = length(out.forced);
  out.forced_factor = factor.matrix().topLeftCorner(forced, forced);
  out.forced_part.setZero(forced, columns);
  out.forced_part(Eigen::all, rest) = factor.matrix().topRightCorner(forced, length(rest));

  Block residuals(length(rest), columns);
  residuals.matrix()(Eigen::all, rest) =
      factor.matrix().bottomRightCorner(length(rest), length(rest));
  Eigen::RowVectorXd norms = column_norms(residuals);
  out.magnitudes.resize(columns);
  normalise(rest, {norms.begin(), norms.end()}, forced_norms, out, monitor);
  norms = (norms.array() > 0).select(norms.cwiseInverse(), 0);
  residuals.matrix().array().rowwise() *= norms.array();
  out.residuals = std::make_shared<StoredColumns>(std::move(residuals));
  return out;
}

Projection project_wide(const Rows& rows, const Indices& forced_columns, bool fit_intercept,
                        Vector removed, Monitor& monitor) {
  require(rows.kept() < std::numeric_limits<int>::max(), "X has too many rows for its width");
  require_memory(kCopiesOfForced * static_cast<double>(rows.kept()) * length(forced_columns),
                 "always has too many columns for these rows");
  const auto source = std::make_shared<BorrowedColumns>(rows, rows.guess_scaling(fit_intercept));
  Projection out;
  out.rows = rows.kept();
  out.mean_weight = rows.mean_weight();
  out.square = false;
  out.removed = std::move(removed);
  const std::vector<double> forced_norms =
      factor_forced(rows, forced_columns, fit_intercept, *source, out, monitor);

  const int columns = length(out.scaling.shift);
  const Indices rest = all_but(forced_columns, columns);
  out.forced_part.setZero(length(out.forced), columns);
  out.magnitudes.resize(columns);
  out.fingerprints.resize(columns);
  std::vector<double> norms(columns);
  const Block probe = source->residual_of(fingerprint_probe(source->rows()));
  std::vector<Block> blocks(monitor.threads());
  const int batches = (length(rest) + kColumnsAtOnce - 1) / kColumnsAtOnce;
  parallel_for(monitor, batches, [&](int batch, int worker) {
    const int first = batch * kColumnsAtOnce;
    Block& block = blocks[worker];
    Indices some;
    Eigen::VectorXd own;
    for (int j = first; j < std::min(length(rest), first + kColumnsAtOnce); ++j) {
      if (const std::optional<double> norm = source->measure_if_lean(rest[j], own)) {
        out.forced_part.col(rest[j]) = own;
        norms[rest[j]] = *norm;
        out.fingerprints[rest[j]] = std::abs(source->along(probe, {rest[j]}, block)[0][0]) / *norm;
      } else {
        some.push_back(rest[j]);
      }
    }
    if (some.empty()) return;
    gather_safely(rows, some, source->scaling(), [&] {
      block.reset(source->rows(), length(some));
      const Block part = source->gather_residuals(some, block);
      const Eigen::RowVectorXd residual = column_norms(block);
      Block marks(1, length(some));
      add_cross_product(marks, probe, block);
      out.forced_part(Eigen::all, some) = part.matrix();
      for (int j = 0; j < length(some); ++j) {
        norms[some[j]] = residual[j];
        out.fingerprints[some[j]] = std::abs(marks[0][j]) / residual[j];
      }
      return Eigen::RowVectorXd(residual + column_norms(part));
    });
    monitor.report(static_cast<double>(batch) / batches);
  });
  monitor.throw_if_cancelled();
  out.scaling = source->scaling();
  normalise(rest, norms, forced_norms, out, monitor);
  source->scaling() = out.scaling;
  out.residuals = source;
  return out;
}

}  // namespace bayesleaps
