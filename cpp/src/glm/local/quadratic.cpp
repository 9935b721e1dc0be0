#include "glm/local/quadratic.hpp"

#include <utility>

#include "glm/sparse_lines.hpp"

namespace bayesleaps {
namespace {

// Rows of H in one pass: whole tiles of the kernel, and little memory beside X.
constexpr int kProductRows = 12;

}  // namespace

// Risk sets tie the rows together, so the diagonal of such a Hessian is no sum over entries.
WorkingSet::WorkingSet(const GlmDesign& design)
    : design_(design), sparse_(design.family->traits.has_baseline ? nullptr : design.x->sparse()) {}

void WorkingSet::select(const Indices& chosen, Lines::Use use) {
  lines_.clear();
  columns = chosen;
  if (sparse_ == nullptr) design_.x->hold(columns, lines_, use);
}

HeldLines WorkingSet::lines(int place, int count) const {
  if (sparse_ != nullptr) return design_.x->held({&columns[place], &columns[place] + count});
  return {{&lines_.values[place], &lines_.values[place] + count}, {}};
}

void WorkingSet::cross(const std::vector<const double*>& left, Expansion& point, double* out,
                       std::ptrdiff_t stride) const {
  point.poll(1.0 * length(left) * width() * design_.padded_rows());
  if (sparse_ != nullptr) return sparse_->cross(left, columns, out, stride);
  design_.cross(left, lines_.values, out, stride);
}

void WorkingSet::add_diagonal(Likelihood& likelihood, double* out) const {
  if (sparse_ != nullptr) return sparse_->squares(columns, likelihood.curvature(), out);
  likelihood.add_diagonal(design_.list_of(lines_.values), out);
}

Expansion& RowPasses::at(const std::shared_ptr<const Fitted>& centre) {
  if (centre_ != centre) point_.move_exactly_to(centre->columns, centre->coefficients, released_);
  centre_ = centre;
  return point_;
}

Block Quadratic::products(const Indices& places, bool with_linear) {
  const GlmDesign& design = passes_.design;
  Expansion& point = passes_.at(centre_);
  Likelihood& likelihood = point.likelihood();
  const int count = length(places) + (with_linear ? 1 : 0);
  const int rows = design.padded_rows();
  Block& left = passes_.left;
  if (const int needed = std::min(count, kProductRows) + 1; left.rows() < needed)
    left.reset(needed, rows);
  Block out(count, set_.width());
  std::vector<const double*> lines;
  for (int i = 0; i < count; ++i) {
    double* line = left[length(lines)];
    lines.push_back(line);
    if (i < length(places)) {
      likelihood.respond(set_.lines(places[i], 1).values[0], line);
    } else {
      auto eta = Eigen::VectorXd::Map(left[left.rows() - 1], rows);
      eta = Eigen::VectorXd::Map(point.eta(), rows) -
            Eigen::VectorXd::Map(design.response->offset.data(), rows);
      likelihood.respond(eta.data(), line);
      auto working = Eigen::VectorXd::Map(line, rows);
      const auto residual = Eigen::VectorXd::Map(likelihood.residual(), rows);
      constant_ = point.loss() + eta.dot((working / 2) - residual);
      working -= residual;
    }
    if (length(lines) < kProductRows && i + 1 < count) continue;
    set_.cross(lines, point, out[i + 1 - length(lines)], out.stride());
    lines.clear();
  }
  return out;
}

void Quadratic::fill(const Indices& places) {
  const int width = set_.width();
  const bool is_new = rows_.empty();
  Indices missing = is_new ? index_range(0, projected_) : Indices();
  const int first = length(missing);
  for (const int place : places) {
    if (is_new || rows_[place].empty()) missing.push_back(place);
  }
  if (missing.empty() && !is_new) return;
  Block made = products(missing, is_new);
  if (is_new) {
    vectors_.reset(3, width);
    std::copy_n(made[length(missing)], width, vectors_[0]);
    set_.add_diagonal(passes_.at(centre_).likelihood(), vectors_[2]);
    projection_.reset(projected_, width);
    for (int i = 0; i < projected_; ++i) std::copy_n(made[i], width, projection_[i]);
    // Nearly dependent fixed columns leave nothing that can be trusted.
    if (!(projection_.run(index_range(0, projected_)) > kLeastTrustedPivot))
      vectors_.matrix().setConstant(kNotANumber);
    projection_.find_pivots(vectors_[2], vectors_[1]);
    rows_.resize(width);
  }
  for (int i = first; i < length(missing); ++i) {
    projection_.reduce_row(missing[i], made[i]);
    rows_[missing[i]].assign(made[i], made[i] + width);
  }
}

const Block& Quadratic::block(int place, int width) {
  if (const auto known = blocks_.find(place); known != blocks_.end()) return known->second;
  Block own;
  passes_.at(centre_).find_hessian(passes_.design.list_of(set_.lines(place, width).values), own);
  for (int a = 0; a < width && projected_ > 0; ++a) {
    for (int b = 0; b <= a; ++b) own[a][b] -= projection_.explained(place + a, place + b);
  }
  return blocks_[place] = std::move(own);
}

}  // namespace bayesleaps
