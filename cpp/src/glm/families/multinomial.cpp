// Baseline-category logit: each class but the first has its own log odds against the first, and so
// a block of rows.

#include <cstring>
#include <utility>

#include "glm/families/parts/classes.hpp"

namespace bayesleaps {
namespace {

// The log odds of a class that a case can no longer have.
constexpr double kBarred = -1e300;

// Lines with a block of rows for each class. The first class's come before the design's.
class MultinomialLikelihood final : public Likelihood {
 public:
  explicit MultinomialLikelihood(const Response& response)
      : Likelihood(response.weight),
        response_(response),
        blocks_(response.layout.blocks),
        size_(response.rows() / blocks_),
        chances_(blocks_ + 1, size_),
        rests_(chances_),
        moves_(chances_),
        work_(2, size_),
        zeros_(zeros(size_)) {}

  // A row stands for its class's part in the total, or in a case's own class for the first's.
  void release(const Indices& rows) override {
    barred_.clear();
    Indices rivals;
    for (const int row : rows) {
      const bool is_own = response_.y[row] == 1;
      barred_.push_back(is_own ? row % size_ : row + size_);
      if (!is_own) rivals.push_back(row);
    }
    Likelihood::release(rivals);
  }

  double evaluate(const double* eta) override {
    std::fill_n(chances_[0], size_, 0.0);
    line(chances_[1]) = line(eta);
    for (const int place : barred_) chances_[0][place] = kBarred;
    families_.softmax({size_, blocks_ + 1, chances_[0], rests_[0], work_[0]});
    for (const int place : barred_) chances_[0][place] = 0;
    const auto is_own = line(response_.y.data());
    line(residual_.data()) =
        line(weights()) * (((1 - is_own) * line(chances_[1])) - (is_own * line(rests_[1])));
    line(curvature_.data()) = line(weights()) * line(chances_[1]) * line(rests_[1]);
    for (int b = 0; b < blocks_; ++b)
      block(work_[0]) -= block(response_.y.data(), b) * block(eta, b);
    return (frequencies() * block(work_[0])).sum();
  }

  void add_own_parts(const kernels::ColumnList& columns, Block& hessian,
                     const std::function<void()>& poll) override;

  void add_diagonal(const kernels::ColumnList& columns, double* out) override {
    for (int j = 0; j < columns.count; ++j) {
      int filled = 0;
      const double* own = nullptr;
      const double* curvatures = nullptr;
      for (int b = 0; b < blocks_; ++b) {
        if (is_empty(part(columns.columns[j], b))) continue;
        ++filled;
        own = part(columns.columns[j], b);
        curvatures = part(curvature(), b);
      }
      assert(filled <= 1 && "a design's own line lies in one block");
      if (filled > 0) kernels_.squares({&own, 1, size_}, curvatures, out + j);
    }
  }

  void respond(const double* change, double* out) override {
    centre(change);
    line(out) = line(weights()) * line(chances_[1]) * line(moves_[1]);
  }

  // A class's chance has second derivative chance * ((change - mean)^2 - variance).
  void add_skew(const double* change, double* out) override {
    centre(change);
    block(work_[0]).setZero();
    for (int c = 0; c <= blocks_; ++c)
      block(work_[0]) += block(chances_[c]) * block(moves_[c]).square();
    for (int b = 0; b < blocks_; ++b)
      block(out, b) += frequencies() * block(chances_[b + 1]) *
                       (block(moves_[b + 1]).square() - block(work_[0]));
  }

  std::optional<kernels::Bends> bends() override { return std::nullopt; }
  kernels::Excess excess(const double* change) override {
    return families_.class_excess(size_, blocks_ + 1, response_.weight.data(), chances_[0], change);
  }

 private:
  using Line = Eigen::Map<Eigen::ArrayXd, Eigen::Aligned64>;
  using ConstLine = Eigen::Map<const Eigen::ArrayXd, Eigen::Aligned64>;

  [[nodiscard]] const double* part(const double* values, int b) const {
    return values + (std::ptrdiff_t{b} * size_);
  }
  [[nodiscard]] ConstLine block(const double* values, int b = 0) const {
    return {part(values, b), size_};
  }
  [[nodiscard]] Line block(double* values, int b = 0) const {
    return {values + (std::ptrdiff_t{b} * size_), size_};
  }
  [[nodiscard]] ConstLine frequencies() const { return block(response_.weight.data()); }
  [[nodiscard]] bool is_empty(const double* values) const {
    return std::memcmp(static_cast<const void*>(values), zeros_.data(), size_ * sizeof(double)) ==
           0;
  }

  // Sets each class's change less the case's mean change.
  void centre(const double* change) {
    block(moves_[0]).setZero();
    for (int b = 0; b < blocks_; ++b) block(moves_[0]) -= block(chances_[b + 1]) * block(change, b);
    for (int b = 0; b < blocks_; ++b) block(moves_[b + 1]) = block(change, b) + block(moves_[0]);
  }

  const Response& response_;
  int blocks_;
  int size_;
  Block chances_;
  Block rests_;
  Block moves_;
  Block work_;
  Buffer zeros_;
  Indices barred_;  // Places in `chances_`.
  Block gram_;
};

// A column's copies share their values, so each pair of classes takes one pass over those alone.
void MultinomialLikelihood::add_own_parts(const kernels::ColumnList& columns, Block& hessian,
                                          const std::function<void()>& poll) {
  std::vector<const double*> distinct;
  // For each block, the columns with values there, and the place of those among the distinct ones.
  std::vector<std::vector<std::pair<int, int>>> filled(blocks_);
  for (int j = 0; j < columns.count; ++j) {
    for (int b = 0; b < blocks_; ++b) {
      const double* values = part(columns.columns[j], b);
      if (is_empty(values)) continue;
      if (distinct.empty() || distinct.back() != values) distinct.push_back(values);
      filled[b].emplace_back(j, length(distinct) - 1);
    }
  }
  std::vector<const double*> used;
  Indices place(distinct.size());
  for (int a = 0; a < blocks_; ++a) {
    for (int b = 0; b <= a; ++b) {
      used.clear();
      std::fill(place.begin(), place.end(), -1);
      for (const int side : {a, b}) {
        for (const auto& [column, own] : filled[side]) {
          if (place[own] >= 0) continue;
          place[own] = length(used);
          used.push_back(distinct[own]);
        }
      }
      if (a != b)
        block(work_[1]) = -frequencies() * block(chances_[a + 1]) * block(chances_[b + 1]);
      gram_.reset(padded(length(used)), length(used));
      add_gram({used.data(), length(used), size_}, a == b ? part(curvature(), a) : work_[1], gram_,
               poll);
      for (const auto& [j, left] : filled[a]) {
        for (const auto& [l, right] : filled[b]) {
          if (a == b && l > j) break;
          const auto [low, high] = std::minmax(place[left], place[right]);
          hessian[std::max(j, l)][std::min(j, l)] += (a != b && j == l ? 2 : 1) * gram_[high][low];
        }
      }
    }
  }
}

class MultinomialResponse final : public Response {
 public:
  explicit MultinomialResponse(const GlmRows& stored)
      : Response(stored, {stored.classes - 1, {}, {}}), sizes_(class_sizes(source)) {
    y = weight = zeros(padded_rows());
    margins.side.assign(rows(), Margins::kPinned);
    margins.partner = index_range(0, rows());
    const int size = rows() / layout.blocks;
    const int zero = size - 1;
    for (int i = 0; i < cases(); ++i) {
      const int own = source.y[i] == 0 ? zero : ((static_cast<int>(source.y[i]) - 1) * size) + i;
      for (int row = i; row < rows(); row += size) {
        y[row] = row == own ? 1 : 0;
        weight[row] = source.weight[i];
        margins.side[row] = row == own ? Margins::kRising : Margins::kFalling;
        margins.partner[row] = row == own ? zero : own;
      }
    }
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return std::make_unique<MultinomialLikelihood>(*this);
  }
  [[nodiscard]] Vector intercept_guess() const override {
    Vector guess;
    for (int c = 1; c < length(sizes_); ++c) guess.push_back(std::log(sizes_[c] / sizes_[0]));
    return guess;
  }

 private:
  Vector sizes_;
};

class Multinomial final : public ClassFamily {
 public:
  Multinomial() : ClassFamily(class_traits("multinomial")) {}

  void prepare(Cases& cases) const override {
    require(cases.values.offset.empty(),
            "a multinomial model takes no offset, since each class has its own linear predictor");
    ClassFamily::prepare(cases);
    const Vector& weights = cases.values.weight;
    const double total =
        std::max<double>(length(weights), std::accumulate(weights.begin(), weights.end(), 0.0));
    require(cases.values.classes == 2 || 2 * cases.values.classes <= total,
            "y has fewer than two cases for each class, so it looks like an identifier or a "
            "measurement. Merge classes, or use another family");
  }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    if (rows.classes == 2) return family_named("binomial").bind(std::move(rows));
    return std::make_unique<MultinomialResponse>(rows);
  }
  [[nodiscard]] Predictors predictors(int classes) const override {
    return {classes - 1, classes - 1};
  }

  void find_chances(const Block& etas, Block& chances) const override {
    chances.matrix().row(0).setZero();
    chances.matrix().bottomRows(etas.rows()) = etas.matrix();
    Block unused(chances.rows() + 1, chances.columns());
    kernels::table().families->softmax(
        {chances.stride(), chances.rows(), chances[0], unused[1], unused[0]});
  }
  void find_slopes(const Vector& chances, int own, Vector& slopes) const override {
    double rest = 0;
    for (int c = 0; c < length(chances); ++c) rest += c == own ? 0 : chances[c];
    for (int c = 1; c < length(chances); ++c)
      slopes[c - 1] = chances[own] * (c == own ? rest : -chances[c]);
  }
};

}  // namespace

const Family& multinomial_family() {
  static const auto* const family = new Multinomial;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
