#include "posterior/combinations.hpp"

#include <map>
#include <memory>
#include <string_view>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "data/absorb/new_levels.hpp"
#include "data/storage.hpp"
#include "data/triangle.hpp"
#include "kernels/product.hpp"
#include "posterior/source.hpp"

namespace bayesleaps {
namespace {

// Products in one thread's part: enough to repay its workspace, and well under a millisecond.
constexpr std::int64_t kValuesAtOnce = 1 << 17;
// Of a tile's scaled values. It leaves room for their products with a covariance to stay finite.
constexpr double kMostSumOfSquares = 1e280;
// A transform may round equal inputs differently. As a share of a column's values and its norm, a
// difference below this is that rounding.
constexpr double kLeastDifference = 16 * kEpsilon;

using Line = Eigen::Array<double, kTileRows, 1>;

// With small pages, first touching the memory takes longer than all the arithmetic on it.
void ask_for_huge_pages([[maybe_unused]] Buffer& values) {
#ifdef __linux__
  constexpr std::size_t kPage = 1 << 21;
  void* start = values.data();
  std::size_t bytes = values.size() * sizeof(double);
  if (std::align(kPage, kPage, start, bytes) != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

// The line of the basis's column j, while a tile's forced lines are still apart from it.
double* line_of(int j, Block& forced, double* tile) {
  return j < forced.rows() ? forced[j] : tile + (std::ptrdiff_t{j - forced.rows()} * kTileRows);
}

void require_moderate(double sum_of_squares) {
  require(sum_of_squares < kMostSumOfSquares,
          "X has values that are not finite, or too large to predict at");
}

}  // namespace

Combinations::Combinations(int width, std::int64_t count) : width_(width), count_(count) {
  values_.resize(tile_count() * stride());
  ask_for_huge_pages(values_);
}

Axes::Axes(const Basis& basis, Predictors predictors, const Absorbed& absorbed)
    : basis_(basis),
      predictors_(predictors),
      absorbed_(absorbed),
      position_(basis.data_columns, -1) {
  for (int j = 0; j < length(basis.column); ++j) {
    if (basis.column[j] >= 0) position_[basis.column[j]] = j;
  }
}

int Axes::slope_of(int column) const {
  require(column >= -predictors_.count && column < basis_.data_columns, "there is no such column");
  return column < 0 ? -1 : std::max(-1, position_[column] - basis_.forced);
}

void Axes::project(const Block& forced, Block& along, double* tile) const {
  double* leverage = tile + (std::ptrdiff_t{slopes()} * kTileRows);
  double* offset = leverage + (std::ptrdiff_t{2} * kTileRows);
  std::fill_n(leverage, 3 * kTileRows, 0.0);
  if (basis_.forced == 0) return;
  along = forced;
  const std::ptrdiff_t width = length(basis_.shift);
  // By substitution: no explicit inverse is accurate for both new rows and single coefficients.
  for (int j = 0; j < basis_.forced; ++j) {
    const double* column = basis_.factor.data() + j;
    kernels::table().multiply(kernels::product_of({along[j], kTileRows},
                                                  kernels::one_row(column, width),
                                                  {along[0], kTileRows}, {1, j, kTileRows}, -1));
    along.matrix().row(j) *= 1 / column[j * width];
  }
  kernels::table().multiply(kernels::product_of(
      {tile, kTileRows}, kernels::transposed(basis_.factor.data() + basis_.forced, width),
      {along[0], kTileRows}, {slopes(), basis_.forced, kTileRows}, -1));
  for (int j = 0; j < basis_.forced; ++j) {
    const double response = basis_.factor[((j + 1) * width) - 1];
    for (int i = 0; i < kTileRows; ++i) offset[i] += response * along[j][i];
  }
  if (!basis_.forced_root.empty()) {
    const Block plain = std::exchange(along, Block(basis_.forced, kTileRows));
    kernels::table().multiply(kernels::product_of(
        {along[0], kTileRows}, kernels::upright(basis_.forced_root.data(), basis_.forced),
        {plain[0], kTileRows}, {basis_.forced, basis_.forced, kTileRows}));
  }
  for (int j = 0; j < basis_.forced; ++j) {
    for (int i = 0; i < kTileRows; ++i) leverage[i] += square(along[j][i]);
  }
}

Axes::Split Axes::split(const Indices& columns) const {
  Indices slope_positions;
  Indices found;
  Indices forced_positions;
  for (int i = 0; i < length(columns); ++i) {
    if (const int slope = slope_of(columns[i]); slope >= 0) {
      slope_positions.push_back(i);
      found.push_back(slope);
    } else if (columns[i] < 0 ? basis_.has_intercept : position_[columns[i]] >= 0) {
      forced_positions.push_back(i);
    }
  }
  const int count = length(forced_positions);
  Split out{slope_positions, found, forced_positions, Combinations(slopes(), count),
            Block(basis_.forced, count)};
  Block forced;
  Block along;
  for (int first = 0; first < count; first += kTileRows) {
    double* tile = out.forced.tile(first / kTileRows);
    std::fill_n(tile, slopes() * kTileRows, 0.0);
    forced.reset(basis_.forced, kTileRows);
    const auto line = [&](int j) { return line_of(j, forced, tile); };
    for (int i = 0; i < std::min(kTileRows, count - first); ++i) {
      const int column = columns[forced_positions[first + i]];
      if (column < 0) {
        // The mean response where every column is 0.
        for (int j = 0; j < length(basis_.column); ++j) {
          if (!predictors_.feeds(basis_.column[j], kIntercept - column)) continue;
          line(j)[i] = basis_.column[j] < 0 ? 1 : -basis_.shift[j] / basis_.scale[j];
        }
      } else {
        line(position_[column])[i] = 1;
      }
      out.forced.units.push_back(basis_.scale.back() /
                                 (column < 0 ? 1 : basis_.scale[position_[column]]));
      out.forced.shifts.push_back(column < 0 ? basis_.shift.back() : 0);
    }
    project(forced, along, tile);
    for (int j = 0; j < basis_.forced; ++j) std::copy_n(along[j], kTileRows, out.along[j] + first);
  }
  return out;
}

Block Axes::lines_of(const AnyMatrix& x, const Indices& rows) const {
  Indices columns;
  for (const int coefficient : basis_.column)
    columns.push_back(std::max(0, predictors_.column_of(coefficient)));
  Block lines(length(columns), length(rows));
  if (x.columns() > 0)
    x.storage()->read_lines(rows.data(), length(rows), columns, lines[0], lines.stride());
  return lines;
}

void Axes::require_columns(const AnyMatrix& x) const {
  require(x.columns() * predictors_.blocks == basis_.data_columns,
          "X must have the columns of the fit");
  require(x.rows() * predictors_.blocks < std::numeric_limits<int>::max() - kTileRows,
          "X has too many rows; predict them in parts");
}

std::int64_t Axes::tiles_at_once() const {
  return 1 + (kValuesAtOnce / ((length(basis_.column) + 2) * (basis_.forced + kTileRows)));
}

Combinations Axes::new_rows(const AnyMatrix& x, const PredictOptions& options,
                            Monitor& monitor) const {
  require_columns(x);
  Combinations out(slopes(), x.rows());
  out.units = {basis_.scale.back()};
  out.shifts = {basis_.shift.back()};
  if (options.offset != nullptr) out.shifts.assign(options.offset, options.offset + x.rows());
  const int width = length(basis_.column);
  const NewLevels levels(absorbed_, options.levels, x.rows());
  const bool absorbs = !options.levels.empty();
  if (absorbs) out.shifts.resize(x.rows());
  for (std::ptrdiff_t i = 0; absorbs && i < x.rows(); ++i) out.shifts[i] = levels.effect(i, width);
  for_each_part(
      monitor, 0, out.tile_count(), tiles_at_once(), [&](auto from, auto to, int /*worker*/) {
        Block forced(basis_.forced, kTileRows);
        Block along;
        // The last tile is filled up with copies of the last row.
        Indices all =
            index_range(static_cast<int>(from * kTileRows), static_cast<int>(to * kTileRows));
        for (int& row : all) row = std::min(row, static_cast<int>(x.rows() - 1));
        const Block lines = lines_of(x, all);
        for (std::int64_t index = from; index < to; ++index) {
          double* tile = out.tile(index);
          const std::ptrdiff_t place = (index - from) * kTileRows;
          const int* rows = &all[place];
          Line check = Line::Zero();
          for (int j = 0; j < width; ++j) {
            Line values = Line::Ones();
            if (basis_.column[j] >= 0) {
              values = Line::Map(lines[j] + place);
              for (int i = 0; absorbs && i < kTileRows; ++i) values[i] -= levels.effect(rows[i], j);
              values = (values - basis_.shift[j]) * (1 / basis_.scale[j]);
            }
            check += values * values;
            Line::Map(line_of(j, forced, tile)) = values;
          }
          require_moderate(check.sum());
          project(forced, along, tile);
          double* leverage = tile + (std::ptrdiff_t{slopes()} * kTileRows);
          for (int i = 0; i < kTileRows; ++i) {
            const double noise = options.weights != nullptr ? 1 / options.weights[rows[i]] : 1;
            require(noise > 0 && noise < kInfinity,
                    "weights of new rows must be positive and finite");
            // bicreg leaves out the uncertainty of every coefficient.
            if (options.bicreg) leverage[i] = 0;
            leverage[kTileRows + i] = (options.mean_response ? 0 : noise) +
                                      (options.bicreg ? 0 : levels.leverage(rows[i]));
          }
        }
      });
  return out;
}

Axes::Differences Axes::differences(const AnyMatrix& x, const AnyMatrix& reference,
                                    const double* offset, Monitor& monitor) const {
  require_columns(x);
  require_columns(reference);
  require(reference.rows() == 1 || reference.rows() == x.rows(),
          "reference must have one row, or as many as X");
  const int blocks = predictors_.blocks;
  const int count = static_cast<int>(x.rows() * blocks);
  const int width = length(basis_.column);
  Differences out{Combinations(slopes(), count), {}, {}};
  out.combinations.units = {basis_.scale.back()};
  for (int i = 0; i < count; ++i)
    out.combinations.shifts.push_back(offset == nullptr ? 0 : offset[i / blocks]);
  // For each combination, a character for each column of the basis: whether it differs.
  std::string patterns(out.combinations.tile_count() * kTileRows * width, 0);
  const auto work = [&](std::int64_t from, std::int64_t to, int /*worker*/) {
    const int first = static_cast<int>(from * kTileRows);
    Indices rows = index_range(first, static_cast<int>(to * kTileRows));
    for (int& row : rows) row = std::min(row, count - 1) / blocks;
    const Block own = lines_of(x, rows);
    const bool is_shared = reference.rows() == 1;
    const Block other = lines_of(reference, is_shared ? Indices{0} : rows);
    Block forced(basis_.forced, kTileRows);
    Block along;
    for (std::int64_t index = from; index < to; ++index) {
      double* tile = out.combinations.tile(index);
      const std::int64_t at = index * kTileRows;
      Line check = Line::Zero();
      for (int j = 0; j < width; ++j) {
        const Line base =
            is_shared ? Line::Constant(other[j][0]) : Line(Line::Map(other[j] + (at - first)));
        Line gaps = Line::Map(own[j] + (at - first)) - base;
        const Line excess = gaps.abs() - (kLeastDifference * (base.abs() + basis_.scale[j]));
        const int column = basis_.column[j];
        for (int i = 0; i < kTileRows; ++i) {
          const bool counts =
              column >= 0 &&
              (blocks == 1 || predictors_.feeds(column, static_cast<int>(at + i) % blocks));
          const bool differs = counts && !(excess[i] <= 0);
          patterns[((at + i) * width) + j] = differs ? 1 : 0;
          gaps[i] = differs ? gaps[i] : 0;
        }
        check += (Line::Map(line_of(j, forced, tile)) = gaps * (1 / basis_.scale[j])).square();
      }
      require_moderate(check.sum());
      project(forced, along, tile);
    }
  };
  for_each_part(monitor, 0, out.combinations.tile_count(), tiles_at_once(), work);

  std::map<std::string_view, int> known;
  for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
    const auto [entry, is_new] =
        known.try_emplace(std::string_view(patterns).substr(i * width, width), length(known));
    out.set_of.push_back(entry->second);
    if (!is_new) continue;
    Indices& terms = out.terms.emplace_back();
    for (int j = 0; j < width; ++j) {
      if (entry->first[j] != 0 && (terms.empty() || terms.back() != basis_.term[j]))
        terms.push_back(basis_.term[j]);
    }
  }
  return out;
}

}  // namespace bayesleaps
