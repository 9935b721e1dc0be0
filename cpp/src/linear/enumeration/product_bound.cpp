#include "linear/enumeration/product_bound.hpp"

#include "linear/enumeration/packed.hpp"

namespace bayesleaps {
namespace {

enum Line : std::uint8_t { kCross, kDiagonal, kMultipliers, kScores, kCoefficients, kLines };

// The first penalty, in RSS over the rows: that of a column with a t statistic of 2.
constexpr double kFirstPenalty = 4;
// The diagonal suits models that add about so many columns.
constexpr int kSizeForDiagonal = 12;
// The kernel's scratch: a factor, and the vectors of a node, a diagonal and a descent.
constexpr int kArenaVectors = 64;
// Lower weights are raised to this, so that no product underflows.
constexpr double kLeastLog2Weight = -900;

void unpack_square(const double* packed, int count, double* out, std::ptrdiff_t width) {
  for (int i = 0; i < count; ++i) {
    const double* row = packed + packed::at(i + 1, 1);
    std::fill(out + (i * width) + count, out + ((i + 1) * width), 0.0);
    for (int j = 0; j <= i; ++j) out[(i * width) + j] = out[(j * width) + i] = row[j];
  }
}

}  // namespace

ProductBound::ProductBound(const LinearTarget& target, EvidenceTable& table, const Indices& slots)
    : target_(target), table_(table), slots_(slots) {}

kernels::ColumnScores ProductBound::unpack(const Subtree& subtree) {
  const int width = padded(subtree.open);
  unpack_square(subtree.gram, subtree.open, matrices_[0], width);
  for (int j = 0; j < width; ++j) {
    const bool is_real = j < subtree.open;
    vectors_[kCross][j] = is_real ? subtree.gram[packed::at(j + 1)] : 0;
    vectors_[kDiagonal][j] = is_real ? diagonal_[slots_[j + 1]] : 1;
    vectors_[kMultipliers][j] = is_real ? multipliers_[slots_[j + 1]] : 0;
  }
  kernels::ColumnScores job{};
  job.count = subtree.open;
  job.gram = matrices_[0];
  job.cross = vectors_[kCross];
  job.rss_in = subtree.rss_in;
  job.diagonal = vectors_[kDiagonal];
  job.multipliers = vectors_[kMultipliers];
  job.scores = vectors_[kScores];
  job.arena = arena_.data();
  job.arena_size = arena_.size();
  return job;
}

bool ProductBound::choose_diagonal(const Subtree& subtree, const double* inverse) {
  const int width = padded(subtree.open);
  const int columns = target_.regressors.response();
  if (term_of_.empty()) term_of_ = target_.regressors.owners(index_range(0, target_.space.terms()));
  diagonal_.assign(columns, 1);
  multipliers_.assign(columns, 0);
  scores_.resize(std::max(length(scores_), subtree.in_columns + subtree.room + 1));
  for (Scores& scores : scores_) scores.penalty = 0;
  matrices_.reset(2, width * width);
  vectors_.reset(kLines, width);
  arena_.resize(std::size_t{1} * width * (width + kArenaVectors));

  kernels::ColumnScores job = unpack(subtree);
  unpack_square(inverse, subtree.open, matrices_[1], width);
  for (int j = 0; j < subtree.open; ++j) vectors_[kCoefficients][j] = inverse[packed::at(j + 1)];
  job.inverse = matrices_[1];
  job.coefficients = vectors_[kCoefficients];
  job.rss_all = subtree.rss_all;
  job.penalty = kFirstPenalty * subtree.rss_in / target_.data.sample.rows;
  job.size = std::min(subtree.room, kSizeForDiagonal);
  if (!kernels::table().score_columns(job)) return false;
  for (int j = 0; j < subtree.open; ++j) diagonal_[slots_[j + 1]] = job.diagonal[j];
  scores_[subtree.in_columns].penalty = job.penalty;
  return true;
}

void ProductBound::aim_at(const Subtree& subtree, int size) {
  Scores& own = scores_[subtree.in_columns];
  kernels::ColumnScores job = unpack(subtree);
  for (int above = subtree.in_columns; job.penalty == 0; --above)
    job.penalty = scores_[above].penalty;
  job.size = size;
  kernels::table().score_columns(job);
  own.penalty = job.penalty;
  for (int j = 0; j < subtree.open; ++j) multipliers_[slots_[j + 1]] = job.multipliers[j];
  price(subtree, size, std::clamp(job.constant, subtree.rss_all, 1.0));
}

// All sizes share the slope of the line for `size`. Each gets the height that clears both ends.
void ProductBound::price(const Subtree& subtree, int size, double constant) {
  Scores& own = scores_[subtree.in_columns];
  const ModelSpace& space = target_.space;
  const double* scores = vectors_[kScores];
  const double highest = *std::max_element(scores, scores + subtree.open);
  const auto log_at = [&](int added, double sum) {
    return table_.log2_bayes_factor(subtree.in_columns + added, constant - sum);
  };
  const auto most_sum = [&](int added) {
    return std::min(added * highest, constant - subtree.rss_all);
  };
  const double range = most_sum(size);
  const double slope =
      range > 0 ? std::max(0.0, (log_at(size, range) - log_at(size, 0)) / range) : 0;

  own.of_size.resize(subtree.room + 1);
  for (int t = 1; t <= subtree.room; ++t) {
    const double height = std::max(log_at(t, 0), log_at(t, most_sum(t)) - (slope * most_sum(t)));
    const double log = subtree.log2_base + (space.log_size(subtree.in_terms + t) / kLog2) + height;
    own.of_size[t] = log == -kInfinity ? 0 : std::exp2(std::max(log, kLeastLog2Weight));
  }
  own.factors.resize(diagonal_.size());
  own.priorities.resize(diagonal_.size());
  for (int j = 0; j < subtree.open; ++j) {
    const int column = slots_[j + 1];
    // No pivot is less than the diagonal's entry.
    const double log_odds = space.log_odds(term_of_[column]) -
                            (0.5 * target_.ridge.log_cost_of_entry(column, diagonal_[column]));
    own.factors[column] = std::exp(log_odds + (slope * kLog2 * scores[j]));
    own.priorities[column] = log_odds + (slope * kLog2 * square(vectors_[kCross][j]) /
                                         subtree.gram[packed::at(j + 1, j + 1)]);
  }
}

const Vector& ProductBound::by_size(const Subtree& subtree) {
  const Scores& own = scores_[subtree.in_columns];
  bounds_.assign(subtree.room + 1, 0);
  bounds_[0] = 1;
  for (int slot = 1; slot <= subtree.open; ++slot) {
    const double factor = own.factors[slots_[slot]];
    for (int t = std::min(slot, subtree.room); t > 0; --t) bounds_[t] += factor * bounds_[t - 1];
  }
  for (int t = 1; t <= subtree.room; ++t) bounds_[t] *= own.of_size[t];
  return bounds_;
}

int ProductBound::weightiest(const Subtree& subtree) const {
  const Vector& priorities = scores_[subtree.in_columns].priorities;
  const auto is_lighter = [&](int a, int b) { return priorities[a] < priorities[b]; };
  return static_cast<int>(
      std::max_element(slots_.begin() + 1, slots_.begin() + subtree.open + 1, is_lighter) -
      slots_.begin());
}

}  // namespace bayesleaps
