#include "glm/evidence/slope_prior.hpp"

#include "data/triangle.hpp"

namespace bayesleaps {
namespace {

// What the Householder kernel takes in one call.
constexpr int kPriorRows = 128;
// In eta. Beyond these the prior is as good as flat or as 0, and squares near their range's ends.
constexpr double kLeastScale = 1e-50;
constexpr double kMostScale = 1e50;

// R with R'R the covariance of a term's columns over all cases.
RowMatrix root_of_covariance(const GlmDesign& design, int term) {
  Indices columns = design.term_columns(term);
  erase_where(columns, [&](int column) {
    return (column - design.first[term]) % design.predictors.blocks > 0;
  });
  const HeldLines lines = design.cases->held(picked(design.origin, columns), Lines::Use::kOnce);
  const Vector& weights = design.response->source.weight;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Triangle triangle(length(columns));
  Block block;
  for (int first = 0; first < length(weights); first += kPriorRows) {
    block.reset(std::min(kPriorRows, length(weights) - first), length(columns));
    for (int i = 0; i < block.rows(); ++i) {
      const double share = std::sqrt(weights[first + i] / total);
      for (int j = 0; j < length(columns); ++j)
        block[i][j] = share * (lines.values[j][first + i] - design.mean[columns[j]]);
    }
    triangle.absorb(block);
  }
  return triangle.matrix();
}

// The same for a column's coefficients in each block. The classes' own slopes are independent, and
// any two differ with a variance of 1, so it does not matter which is the first. Their precision is
// then 2 (I - 11' / classes).
RowMatrix root_of_classes(int blocks) {
  RowMatrix root = RowMatrix::Zero(blocks, blocks);
  for (int b = 0; b < blocks; ++b) {
    const double later = blocks - b;
    root(b, b) = std::sqrt(2 * later / (later + 1));
    root.row(b).tail(blocks - b - 1).setConstant(-root(b, b) / later);
  }
  return root;
}

}  // namespace

SlopePrior SlopePrior::of_g(const NullFit& null, double g) {
  require(g > square(kLeastScale) && g < square(kMostScale), "g must be from 1e-100 to 1e100");
  SlopePrior prior(null);
  prior.over_g_ = 1 / g;
  return prior;
}

SlopePrior SlopePrior::independent(const NullFit& null, double scale) {
  require(scale > kLeastScale && scale < kMostScale, "scale must be from 1e-50 to 1e50");
  SlopePrior prior(null);
  prior.over_scale_ = 1 / scale;
  const GlmDesign& design = null.design;
  const int blocks = design.predictors.blocks;
  const RowMatrix classes = root_of_classes(blocks);
  for (int term = 0; term + 1 < length(design.first); ++term) {
    const int width = design.width(term);
    if (width < 2) continue;
    auto& [root, precision] = prior.wide_terms_[design.first[term]];
    const RowMatrix own = root_of_covariance(design, term) / scale;
    root.resize(width, width);
    for (int a = 0; a < width; ++a) {
      for (int b = 0; b < width; ++b)
        root(a, b) = own(a / blocks, b / blocks) * classes(a % blocks, b % blocks);
    }
    const Block rows = Block::from(root);
    precision.reset(width, width);
    add_cross_product(precision, rows, rows);
  }
  return prior;
}

int SlopePrior::first_of_term(int column) const {
  const Indices& first = null_->design.first;
  return *(std::upper_bound(first.begin(), first.end(), column) - 1);
}

double SlopePrior::within_term(int column, int other) const {
  const auto wide =
      wide_terms_.empty() ? wide_terms_.end() : wide_terms_.find(first_of_term(column));
  if (wide == wide_terms_.end()) return square(null_->design.spread[column] * over_scale_);
  return wide->second.second[column - wide->first][other - wide->first];
}

double SlopePrior::log_determinant(int column, int width) const {
  if (width == 1) return std::log(within_term(column, column));
  const RowMatrix& root = wide_terms_.at(column).first;
  double total = 0;
  for (int j = 0; j < width; ++j) total += std::log(square(root(j, j)));
  return total;
}

Block SlopePrior::root(const Indices& columns, SteadyExpansion& fit) const {
  const int fixed = length(null_->design.fixed);
  const int count = length(columns) - fixed;
  Block root(count, count);
  if (over_g_ == 0) {
    for (int j = 0; j < count;) {
      const int column = columns[fixed + j];
      const auto wide = wide_terms_.find(column);
      if (wide == wide_terms_.end()) {
        root[j][j] = null_->design.spread[column] * over_scale_;
        ++j;
      } else {
        const RowMatrix& own = wide->second.first;
        root.matrix().block(j, j, own.rows(), own.rows()) = own;
        j += static_cast<int>(own.rows());
      }
    }
    return root;
  }
  fit.point.move_to(columns, null_->finite_fit());
  fit.forget_basis();
  fit.factor();
  fit.steady();
  // The inverse of the covariance's root, transposed.
  const RowMatrix lower = fit.root().bottomRightCorner(count, count) / std::sqrt(over_g_);
  for (int j = 0; j < count; ++j) {
    double* row = root[j];
    row[j] = 1 / lower(j, j);
    for (int i = j + 1; i < count; ++i) {
      double sum = 0;
      for (int l = j; l < i; ++l) sum += lower(i, l) * row[l];
      row[i] = -sum / lower(i, i);
    }
  }
  return root;
}

}  // namespace bayesleaps
