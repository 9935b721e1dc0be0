// Each bound against brute force, where it is tight. Any of them fails if it is made a little
// stronger.

#include <set>

#include "check.hpp"
#include "glm/quadratic_floor.hpp"
#include "glm/regression.hpp"
#include "glm_example.hpp"
#include "kernels/table.hpp"

namespace bayesleaps::testing {
namespace {

constexpr int kColumns = 14;
using Matrix = std::vector<std::vector<long double>>;

// The sweep operator, which leaves the residual Gram matrix, or in the end minus the inverse.
void sweep(Matrix& matrix, int j) {
  const std::vector<long double> row = matrix[j];
  for (int i = 0; i < length(row); ++i) {
    for (int l = 0; l < length(row); ++l) matrix[i][l] -= row[i] * row[l] / row[j];
  }
  for (int i = 0; i < length(row); ++i) matrix[i][j] = matrix[j][i] = row[i] / row[j];
  matrix[j][j] = -1 / row[j];
}

// Least squares with y last, and the RSS of every subset by its bits.
struct Squares {
  Squares(unsigned seed, double correlation) : rss(1U << kColumns) {
    std::mt19937 engine(seed);
    std::normal_distribution<double> normal;
    Matrix whole(kColumns + 1, std::vector<long double>(kColumns + 1));
    constexpr int kRows = 300;
    for (int row = 0; row < kRows; ++row) {
      Vector values;
      double y = normal(engine);
      for (int j = 0; j < kColumns; ++j) {
        values.push_back(normal(engine) + (j > 0 ? correlation * values.back() : 0));
        y += values.back() * (j % 2 == 0 ? 0.3 : 0.01);
      }
      values.push_back(y);
      for (int i = 0; i <= kColumns; ++i) {
        for (int l = 0; l <= kColumns; ++l) whole[i][l] += values[i] * values[l] / kRows;
      }
    }
    Matrix swept = whole;
    for (int j = 0; j < kColumns; ++j) sweep(swept, j);
    for (int i = 0; i < kColumns; ++i) {
      for (int l = 0; l < kColumns; ++l) {
        gram[i][l] = static_cast<double>(whole[i][l]);
        inverse[i][l] = static_cast<double>(-swept[i][l]);
      }
      vectors[0][i] = static_cast<double>(whole[i][kColumns]);
      vectors[1][i] = static_cast<double>(swept[i][kColumns]);
      vectors[2][i] = gram[i][i];
    }
    visit(whole, 0);
  }

  // The matrix holds the last of the columns.
  void visit(const Matrix& matrix, unsigned bits) {
    const int size = length(matrix);
    rss[bits] = static_cast<double>(matrix.back().back());
    for (int j = 0; j + 1 < size; ++j) {
      Matrix rest(size - j - 1);
      for (int i = j + 1; i < size; ++i) {
        const long double factor = matrix[i][j] / matrix[j][j];
        for (int l = j + 1; l < size; ++l)
          rest[i - j - 1].push_back(matrix[i][l] - (factor * matrix[j][l]));
      }
      visit(rest, bits | (1U << (kColumns + 1 - size + j)));
    }
  }

  Block gram{kColumns, kColumns};
  Block inverse{kColumns, kColumns};
  Block vectors{3, kColumns};
  Vector rss;
};

struct Recorder final : kernels::TreeHost {
  void record(const int* path, const double* /*pivots*/, int depth, double /*rss*/) override {
    unsigned bits = 0;
    for (int i = 0; i < depth; ++i) bits |= 1U << path[i];
    found.insert(bits);
  }
  const double* limits(const kernels::Position& /*position*/) override { return nullptr; }
  void hand_off(const kernels::Position& /*position*/, int /*column*/, bool /*in*/) override {
    CHECK(false);
  }
  kernels::Signal poll() override { return kernels::Signal::kGo; }
  void throw_if_cancelled() override {}

  std::set<unsigned> found;
};

// Each size's limit is a hair above the RSS of one of its best models.
void check_tree(const Squares& squares, int rank, bool has_tried_bound) {
  std::vector<Vector> by_size(kColumns + 1);
  for (unsigned bits = 0; bits < squares.rss.size(); ++bits)
    by_size[__builtin_popcount(bits)].push_back(squares.rss[bits]);
  Vector limits;
  for (Vector& values : by_size) {
    const auto edge = values.begin() + std::min(rank, length(values) - 1);
    std::nth_element(values.begin(), edge, values.end());
    limits.push_back(*edge * (1 + 1e-11));
  }
  limits.resize(kColumns + 3, -1);

  Recorder recorder;
  kernels::BoundRecord record{};
  // A record of tries in vain sends the whole tree to the tips.
  for (unsigned& tries : record.tries) tries = has_tried_bound ? 65 : 0;
  Buffer arena(1U << 17U);
  std::int64_t nodes = 0;
  kernels::Tree tree{};
  tree.host = &recorder;
  tree.count = kColumns;
  tree.most = kColumns - 3;
  tree.gram = squares.gram[0];
  tree.inverse = squares.inverse[0];
  tree.cross = squares.vectors[0];
  tree.coefficients = squares.vectors[1];
  tree.gram_diagonal = squares.vectors[2];
  tree.rss_in = squares.rss.front();
  tree.rss_all = squares.rss.back();
  tree.limits = limits.data();
  tree.arena = arena.data();
  tree.arena_size = arena.size();
  tree.bound_record = &record;
  tree.nodes = &nodes;
  kernels::table().search_tree(tree);

  CHECK_LESS(recorder.found.size(), 2.0 * tree.most * (rank + 1));
  for (unsigned bits = 1; bits < squares.rss.size(); ++bits) {
    const int size = __builtin_popcount(bits);
    if (size <= tree.most && squares.rss[bits] <= limits[size])
      CHECK(recorder.found.count(bits) == 1);
  }
}

TEST(the_tree_keeps_models_at_their_very_limits) {
  for (unsigned seed = 0; seed < 4; ++seed) {
    const Squares squares(seed, seed < 2 ? 0 : 0.45 * (seed - 1));
    for (const int rank : {0, 2, 30}) {
      for (const bool has_tried_bound : {false, true}) check_tree(squares, rank, has_tried_bound);
    }
  }
}

TEST(scores_bound_every_model_and_meet_one) {
  Squares squares(0, 0);
  Block outputs(3, kColumns);
  Buffer arena(1U << 12U);
  kernels::ColumnScores job{};
  job.count = kColumns;
  job.gram = squares.gram[0];
  job.inverse = squares.inverse[0];
  job.cross = squares.vectors[0];
  job.coefficients = squares.vectors[1];
  job.rss_in = squares.rss.front();
  job.rss_all = squares.rss.back();
  job.diagonal = outputs[0];
  job.multipliers = outputs[1];
  job.scores = outputs[2];
  job.size = 11;
  job.penalty = 0.02;
  job.arena = arena.data();
  job.arena_size = arena.size();
  CHECK(kernels::table().score_columns(job));
  double least_gap = kInfinity;
  for (unsigned bits = 0; bits < squares.rss.size(); ++bits) {
    double bound = job.constant;
    for (int j = 0; j < kColumns; ++j) bound -= ((bits >> j) & 1U) * job.scores[j];
    least_gap = std::min(least_gap, squares.rss[bits] - bound);
  }
  CHECK_LESS(-1e-12, least_gap);
  CHECK_LESS(least_gap, 0.002 * (job.rss_in - job.rss_all));
}

// The Kullback-Leibler cost of moving a mean.
double cost_of_move(double mean, double move) {
  return mean + move < 0 ? kInfinity : ((mean + move) * std::log1p(move / mean)) - move;
}

TEST(flattened_weights_cover_the_worst_move_and_little_more) {
  for (const double mean : {0.0, 0.01, 0.2, 0.5, 0.9}) {
    for (const double reach : {0.01, 0.1, 0.5, 1.0, 3.0, 20.0}) {
      // A mean of 0 stands for a count, whose mean is 1.
      const bool is_count = mean == 0;
      const auto row = [](double value) { return Buffer(kernels::kPadding, value); };
      const Buffer curvature = row(is_count ? 1 : mean * (1 - mean));
      const Buffer means = row(mean);
      const Buffer rests = row(1 - mean);
      const Buffer reaches = row(reach);
      Buffer weight = row(0);
      const kernels::Bends bends{
          kernels::kPadding, curvature.data(), 1, is_count ? nullptr : means.data(), rests.data(),
          reaches.data(),    weight.data()};
      const auto excess = [&](double of) {
        const auto cost = [&](double move) {
          return is_count ? cost_of_move(1, move)
                          : cost_of_move(mean, move) + cost_of_move(1 - mean, -move);
        };
        return std::max(cost(of * reach), cost(-of * reach)) - (of * square(reach) / 2);
      };
      kernels::table().glm->flatten(bends);
      CHECK_LESS(excess(weight[0]), 0);
      if (reach <= 0.5) CHECK_LESS(0, excess(1.03 * weight[0]));

      for (double& value : weight) value *= 1.1;
      const kernels::Excess found = kernels::table().glm->excess_over_flat(bends);
      CHECK(found.worst <= 1);
      CHECK_LESS(excess(weight[0]), (found.higher_orders / kernels::kPadding) + 1e-15);
    }
  }
}

TEST(a_quadratic_floor_lies_just_under_every_model) {
  for (const char* family : {"binomial", "poisson"}) {
    const Problem problem = GlmExample(family, 3000, 6, 1).problem();
    const auto& regression = dynamic_cast<const GlmRegression&>(problem.regression());
    const GlmDesign& design = regression.design();
    Monitor monitor({});
    Newton newton(regression.null(), nullptr);
    const Indices all = design.columns_of(index_range(0, 6));
    newton.least_loss(all);
    QuadraticFloor floor(design, monitor);
    CHECK(floor.build(all, 3, newton.start(), 0));
    const kernels::Tree tree = floor.tree();
    for (unsigned bits = 0; bits < 16; ++bits) {
      Indices terms{0, 1};
      Matrix matrix(5, std::vector<long double>(5, tree.rss_in));
      for (int i = 0; i < 4; ++i) {
        std::copy_n(tree.gram + (i * padded(4)), 4, matrix[i].begin());
        matrix[i][4] = matrix[4][i] = tree.cross[i];
      }
      for (int j = 0; j < 4; ++j) {
        if (((bits >> j) & 1U) == 0) continue;
        terms.push_back(2 + j);
        sweep(matrix, j);
      }
      const double loss = newton.least_loss(design.columns_of(terms));
      const auto rss = static_cast<double>(matrix[4][4]);
      CHECK_LESS(rss, floor.rss_of(loss));
      CHECK_LESS(floor.rss_of(loss - 0.05), rss);
      const double raised = floor.raise_for(design.columns_of(terms)).floor;
      CHECK_LESS(raised, loss);
      CHECK_LESS(loss - 0.002, raised);
    }
  }
}

}  // namespace
}  // namespace bayesleaps::testing
