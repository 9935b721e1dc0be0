#include "kernels/glm.hpp"

#include "kernels/elementary.hpp"
#include "kernels/entries.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

// A tile's 12 sums, 3 left columns and 1 right one fill 16 registers.
constexpr int kLeftColumns = 3;
constexpr int kTileHeight = 4;
// A tile then reads 28 KB, which the first-level cache holds,
constexpr int kCrossRows = 512;
// and so many columns 192 KB, which the second does.
constexpr int kGramColumns = 48;

template <int Vectors>
BAYESLEAPS_INLINE Vec combine_rows(const ColumnList& list, const double* factors,
                                   const double* base, double* out, int row) {
  Vec sums[Vectors] = {};
  if (base != nullptr) {
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = at(base + row + (v * kLanes));
  }
  for (int j = 0; j < list.count; ++j) {
    BAYESLEAPS_UNROLL
    for (int v = 0; v < Vectors; ++v)
      sums[v] += factors[j] * at(list.columns[j] + row + (v * kLanes));
  }
  Vec reach{};
  BAYESLEAPS_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    at(out + row + (v * kLanes)) = sums[v];
    reach = larger(reach, magnitude(sums[v]));
  }
  return reach;
}

double combine(const ColumnList& list, const double* factors, const double* base, double* out) {
  Vec reach{};
  int row = 0;
  for (; row + (8 * kLanes) <= list.rows; row += 8 * kLanes) {
    reach = larger(reach, combine_rows<8>(list, factors, base, out, row));
  }
  for (; row < list.rows; row += kLanes) {
    reach = larger(reach, combine_rows<1>(list, factors, base, out, row));
  }
  return largest(reach);
}

// Tiles past the end repeat the last column.
BAYESLEAPS_INLINE const double* column(const ColumnList& list, int j) {
  return list.columns[smaller(j, list.count - 1)];
}

void dots(const ColumnList& list, const double* vector, double* out) {
  for (int first = 0; first < list.count; first += kTileHeight) {
    Vec sums[kTileHeight] = {};
    for (int row = 0; row < list.rows; row += kLanes) {
      BAYESLEAPS_UNROLL
      for (int j = 0; j < kTileHeight; ++j)
        sums[j] += at(vector + row) * at(column(list, first + j) + row);
    }
    BAYESLEAPS_UNROLL
    for (int j = 0; j < kTileHeight; ++j) {
      if (first + j < list.count) out[first + j] = sum(sums[j]);
    }
  }
}

template <int Height>
BAYESLEAPS_INLINE void cross_tile(const double* const* left, const ColumnList& right, int first,
                                  int first_row, double* out, std::ptrdiff_t stride) {
  Vec sums[Height][kTileHeight] = {};
  const int end = smaller(right.rows, first_row + kCrossRows);
  for (int row = first_row; row < end; row += kLanes) {
    Vec lefts[Height];
    BAYESLEAPS_UNROLL
    for (int i = 0; i < Height; ++i) lefts[i] = at(left[i] + row);
    BAYESLEAPS_UNROLL
    for (int j = 0; j < kTileHeight; ++j) {
      const Vec values = at(column(right, first + j) + row);
      BAYESLEAPS_UNROLL
      for (int i = 0; i < Height; ++i) sums[i][j] += lefts[i] * values;
    }
  }
  BAYESLEAPS_UNROLL
  for (int i = 0; i < Height; ++i) {
    BAYESLEAPS_UNROLL
    for (int j = 0; j < kTileHeight; ++j) {
      if (first + j < right.count) out[(i * stride) + first + j] += sum(sums[i][j]);
    }
  }
}

void cross(const ColumnList& left, const ColumnList& right, double* out, std::ptrdiff_t stride) {
  for (int row = 0; row < right.rows; row += kCrossRows) {
    for (int first = 0; first < right.count; first += kTileHeight) {
      int top = 0;
      for (; top + kLeftColumns <= left.count; top += kLeftColumns)
        cross_tile<kLeftColumns>(left.columns + top, right, first, row, out + (top * stride),
                                 stride);
      if (left.count - top == 2)
        cross_tile<2>(left.columns + top, right, first, row, out + (top * stride), stride);
      if (left.count - top == 1)
        cross_tile<1>(left.columns + top, right, first, row, out + (top * stride), stride);
    }
  }
}

void squares(const ColumnList& list, const double* weight, double* out) {
  for (int first = 0; first < list.count; first += kTileHeight) {
    Vec sums[kTileHeight] = {};
    for (int row = 0; row < list.rows; row += kLanes) {
      BAYESLEAPS_UNROLL
      for (int j = 0; j < kTileHeight; ++j) {
        const Vec values = at(column(list, first + j) + row);
        sums[j] += at(weight + row) * values * values;
      }
    }
    BAYESLEAPS_UNROLL
    for (int j = 0; j < kTileHeight; ++j) {
      if (first + j < list.count) out[first + j] += sum(sums[j]);
    }
  }
}

void gram(const ColumnList& list, const double* weight, double* out, std::ptrdiff_t stride) {
  alignas(64) double weighted[kLeftColumns][kCrossRows];
  const double* lefts[kLeftColumns] = {weighted[0], weighted[1], weighted[2]};
  const double* rights[kGramColumns];
  for (int row = 0; row < list.rows; row += kCrossRows) {
    const int rows = smaller(kCrossRows, list.rows - row);
    for (int panel = 0; panel < list.count; panel += kGramColumns) {
      const int width = smaller(kGramColumns, list.count - panel);
      for (int j = 0; j < width; ++j) rights[j] = list.columns[panel + j] + row;
      for (int top = panel; top < list.count; top += kLeftColumns) {
        const int height = smaller(kLeftColumns, list.count - top);
        for (int j = 0; j < height; ++j) {
          const double* values = list.columns[top + j] + row;
          for (int i = 0; i < rows; i += kLanes)
            at(weighted[j] + i) = at(weight + row + i) * at(values + i);
        }
        cross({lefts, height, rows}, {rights, smaller(width, top + height - panel), rows},
              out + (top * stride) + panel, stride);
      }
    }
  }
}

template <int Vectors>
BAYESLEAPS_INLINE void norms_of_rows(const ColumnList& list, const double* factors,
                                     std::ptrdiff_t stride, int first, int row, double* out) {
  Vec squares[Vectors] = {};
  for (int top = first; top < list.count; top += kTileHeight) {
    const int end = smaller(top + kTileHeight, list.count);
    Vec sums[kTileHeight][Vectors] = {};
    for (int j = 0; j < end; ++j) {
      const double* values = list.columns[j] + row;
      BAYESLEAPS_UNROLL
      for (int i = 0; i < kTileHeight; ++i) {
        const double factor = factors[(smaller(top + i, end - 1) * stride) + j];
        BAYESLEAPS_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[i][v] += factor * at(values + (v * kLanes));
      }
    }
    BAYESLEAPS_UNROLL
    for (int i = 0; i < kTileHeight; ++i) {
      BAYESLEAPS_UNROLL
      for (int v = 0; v < Vectors; ++v)
        squares[v] += top + i < end ? sums[i][v] * sums[i][v] : Vec{};
    }
  }
  BAYESLEAPS_UNROLL
  for (int v = 0; v < Vectors; ++v) at(out + row + (v * kLanes)) = square_root(squares[v]);
}

void row_norms(const ColumnList& list, const double* factors, std::ptrdiff_t stride, int first,
               double* out) {
  int row = 0;
  for (; row + (kLeftColumns * kLanes) <= list.rows; row += kLeftColumns * kLanes)
    norms_of_rows<kLeftColumns>(list, factors, stride, first, row, out);
  for (; row < list.rows; row += kLanes) norms_of_rows<1>(list, factors, stride, first, row, out);
}

// Moving a row's slope by x times its curvature over its rate costs at most `inflation` times the
// quadratic term, in the worse direction. It is the series of ExcessSums in families.cpp, for each
// outcome. Under any other link than the logit, there is one outcome that can run out.
struct Bend {
  BAYESLEAPS_INLINE Bend(const Bends& bends, int row)
      : major(bends.mean == nullptr ? splat(1)
                                    : larger(at(bends.mean + row), at(bends.rest + row))),
        first((major - (1 - major)) * (1.0 / 3)),
        second((1 - (3 * major * (1 - major))) * (1.0 / 6)),
        third(0.5 * (major * major) * (major * major)) {}

  [[nodiscard]] BAYESLEAPS_INLINE Vec inflation(Vec x) const {
    return 1 + (x * (first + (x * (second + (x * third)))));
  }
  // The derivative of x times that.
  [[nodiscard]] BAYESLEAPS_INLINE Vec growth(Vec x) const {
    return 1 + (x * ((2 * first) + (x * ((3 * second) + (4 * x * third)))));
  }

  Vec major;  // The move is valid while this times x is at most 1.
  Vec first, second, third;
};

// A share s of the curvature moves by x = s reach, and needs s inflation(x) <= 1. Newton's steps
// find the x where both are equalities, but any x gives a valid share.
void flatten(const Bends& bends) {
  // Short of 1, so that a reach a little beyond the forecast is still valid.
  constexpr double kMostLost = 0.85;
  const Bends job = bends;
  for (int row = 0; row < job.rows; row += kLanes) {
    const Bend bend(job, row);
    const Vec reach = (job.rate * at(job.reach + row)) + kAboveSubnormals;
    const Vec most = kMostLost / bend.major;
    Vec x = smaller(reach, most);
    for (int step = 0; step < 2; ++step)
      x = smaller(most, x - (((x * bend.inflation(x)) - reach) / bend.growth(x)));
    at(job.weight + row) = at(job.curvature + row) * x / larger(reach, x * bend.inflation(x));
  }
}

Excess excess_over_flat(const Bends& bends) {
  const Bends job = bends;
  Vec total{};
  Vec worst{};
  for (int row = 0; row < job.rows; row += kLanes) {
    const Bend bend(job, row);
    const Vec weight = at(job.weight + row);
    const Vec reach = at(job.reach + row);
    const Vec share = weight > 0 ? weight / at(job.curvature + row) : Vec{};
    const Vec x = job.rate * share * reach;
    total += weight * reach * reach * larger(Vec{}, (share * bend.inflation(x)) - 1);
    worst = larger(worst, bend.major * x);
  }
  return {sum(total) / 2, largest(worst)};
}

double take_shares(int rows, const double* weight, const double* share, double* moves) {
  Vec total{};
  for (int row = 0; row < rows; row += kLanes) {
    const Vec whole = at(moves + row);
    const Vec part = at(moves + row) = whole * at(share + row);
    total += at(weight + row) * whole * (whole - part);
  }
  return sum(total) / 2;
}

void weighted_exp(double* x, const double* weight, int rows) {
  for (int row = 0; row < rows; row += kLanes)
    at(x + row) = at(weight + row) * exponential(at(x + row));
}

void score_entries(const Entries& entries) {
  const Entries job = entries;
  for (int i = 0; i < job.width; i += kLanes) {
    const Ints sound = (at(job.pivots + i) > job.least_pivot * at(job.diagonal + i)) &
                       (at(job.plain_pivots + i) > job.least_pivot * at(job.plain_diagonal + i));
    const Vec pivot = sound ? at(job.pivots + i) : splat(1);
    const Vec cross = at(job.crosses + i);
    at(job.gains + i) = smaller(job.gain + (0.5 * cross * cross / pivot), splat(job.most_gain));
    Vec cost{};
    if (job.precisions != nullptr)
      cost = 0.5 * (job.log_spread + logarithm(pivot / at(job.precisions + i)));
    at(job.costs + i) = sound ? cost : splat(__builtin_nan(""));
  }
}

double weighted_log_sum(const double* x, const double* weight, int rows) {
  Vec total{};
  for (int row = 0; row < rows; row += kLanes) total += at(weight + row) * logarithm(at(x + row));
  return sum(total);
}

}  // namespace

const GlmKernels kGlmKernels = {combine,     dots,         cross,         squares,
                                gram,        row_norms,    flatten,       excess_over_flat,
                                take_shares, weighted_exp, score_entries, weighted_log_sum};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
