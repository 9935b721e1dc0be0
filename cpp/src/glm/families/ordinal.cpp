// Proportional odds: the log odds of a class above the j-th are the j-th intercept plus x'b.
//
// A class's chance is the product of three factors: that of being above the class below, that of
// not being above its own, and 1 - exp(-gap), where the gap is between those two intercepts. So
// each case is one or two logistic rows, and each class between two others has a row for its gap.

#include <utility>

#include "glm/families/parts/classes.hpp"
#include "glm/families/parts/logistic.hpp"

namespace bayesleaps {
namespace {

// The gaps' rows start at a whole vector.
int first_gap(const RowLayout& layout) {
  return length(layout.case_of_row) - (layout.intercepts.rows() - 1);
}

// A row for each case that is above the lowest class, and then for each that is below the highest.
RowLayout lay_out(const GlmRows& cases) {
  RowLayout layout;
  Indices intercept;
  for (const int below : {1, 0}) {
    for (int i = 0; i < length(cases.y); ++i) {
      const int own = static_cast<int>(cases.y[i]) - below;
      if (own < 0 || own == cases.classes - 1) continue;
      layout.case_of_row.push_back(i);
      intercept.push_back(own);
    }
  }
  const int gaps = padded(length(intercept));
  layout.case_of_row.resize(gaps + cases.classes - 2, -1);
  layout.intercepts.reset(cases.classes - 1, length(layout.case_of_row));
  for (int row = 0; row < length(intercept); ++row) layout.intercepts[intercept[row]][row] = 1;
  for (int gap = 0; gap < cases.classes - 2; ++gap) {
    layout.intercepts[gap][gaps + gap] = 1;
    layout.intercepts[gap + 1][gaps + gap] = -1;
  }
  return layout;
}

class OrdinalLikelihood final : public LogisticLikelihood {
 public:
  explicit OrdinalLikelihood(const Response& response)
      : LogisticLikelihood(response, first_gap(response.layout), 0),
        first_(first_gap(response.layout)),
        gaps_(response.rows() - first_),
        rates_(zeros(padded(gaps_))) {}

  // The penalty pays for closing a gap as if its class had one case fewer.
  void suit_firth(bool is_set) override { extra_cases_ = is_set ? 1 : 0; }

  double evaluate(const double* eta) override {
    double loss = LogisticLikelihood::evaluate(eta);
    for (int gap = 0, row = first_; gap < gaps_; ++gap, ++row) {
      const double weight = weights()[row] + extra_cases_;
      const double odds = weight > 0 && eta[row] > 0 ? 1 / std::expm1(eta[row]) : 0;
      if (weight > 0) loss += eta[row] > 0 ? weight * std::log1p(odds) : kInfinity;
      residual_[row] = -weight * odds;
      curvature_[row] = weight * odds * (1 + odds);
      rates_[gap] = 1 + (2 * odds);
    }
    return loss;
  }
  void add_skew(const double* change, double* out) override {
    LogisticLikelihood::add_skew(change, out);
    for (int gap = 0, row = first_; gap < gaps_; ++gap, ++row)
      out[row] -= curvature_[row] * rates_[gap] * square(change[row]);
  }
  // A gap's curvature is convex in its slope, so it lies above its tangent.
  kernels::Excess excess(const double* change) override {
    return LogisticLikelihood::excess(change) +
           families_.excess({length(rates_), curvature() + first_, 1, rates_.data(), 0},
                            change + first_);
  }
  // The rows between intercepts are not logistic.
  std::optional<kernels::Bends> bends() override {
    return Likelihood::bends();  // NOLINT(bugprone-parent-virtual-call)
  }
  [[nodiscard]] double rate() const override {
    return std::accumulate(rates_.begin(), rates_.end(), 1.0,
                           [](double a, double b) { return std::max(a, b); });
  }

 private:
  int first_;
  int gaps_;
  Buffer rates_;
  double extra_cases_ = 0;
};

class OrdinalResponse final : public Response {
 public:
  explicit OrdinalResponse(const GlmRows& stored)
      : Response(stored, lay_out(stored)), sizes_(class_sizes(source)) {
    y = weight = offset = zeros(padded_rows());
    margins.side.assign(rows(), Margins::kPinned);
    const auto above =
        std::count_if(source.y.begin(), source.y.end(), [](double own) { return own > 0; });
    for (int row = 0; row < rows(); ++row) {
      const int own = layout.case_of_row[row];
      if (own < 0) continue;
      y[row] = row < above ? 1 : 0;
      margins.side[row] = row < above ? Margins::kRising : Margins::kFalling;
      weight[row] = source.weight[own];
      if (!source.offset.empty()) offset[row] = source.offset[own];
    }
    for (int row = first_gap(layout), own = 1; row < rows(); ++row, ++own) {
      weight[row] = sizes_[own];
      margins.side[row] = Margins::kRising;
    }
    is_steady = source.classes == 2;
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return std::make_unique<OrdinalLikelihood>(*this);
  }
  [[nodiscard]] std::vector<Part> parts() const override {
    std::vector<Part> all = Response::parts();
    for (int i = 0; i < cases(); ++i) {
      const int own = static_cast<int>(source.y[i]);
      if (own > 0 && own < source.classes - 1)
        all.push_back({i, first_gap(layout) + own - 1, source.weight[i] / sizes_[own]});
    }
    return all;
  }
  [[nodiscard]] Vector intercept_guess() const override {
    Vector guess;
    for (auto above = sizes_.begin() + 1; above != sizes_.end(); ++above) {
      guess.push_back(std::log(std::accumulate(above, sizes_.end(), 0.0) /
                               std::accumulate(sizes_.begin(), above, 0.0)) -
                      mean_offset());
    }
    return guess;
  }

 private:
  Vector sizes_;
};

FamilyTraits ordinal_traits() {
  FamilyTraits traits = class_traits("ordinal");
  traits.is_ordered = true;
  return traits;
}

class Ordinal final : public ClassFamily {
 public:
  Ordinal() : ClassFamily(ordinal_traits()) {}

  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    return std::make_unique<OrdinalResponse>(rows);
  }
  [[nodiscard]] Predictors predictors(int classes) const override { return {classes - 1, 1}; }

  // As the product of its factors, a chance keeps its digits in either tail.
  void find_chances(const Block& etas, Block& chances) const override {
    const int count = etas.rows();
    Block factors(3 * count, etas.columns());
    auto all = factors.matrix();
    all.topRows(count) = etas.matrix();
    all.middleRows(count, count) = -etas.matrix();
    all.middleRows(2 * count, count - 1) =
        etas.matrix().bottomRows(count - 1) - etas.matrix().topRows(count - 1);
    const kernels::FamilyKernels& kernels = *kernels::table().families;
    kernels.logistics(factors[0], 2 * count * factors.stride());
    kernels.exponentials(factors[std::ptrdiff_t{2} * count], (count - 1) * factors.stride());
    auto out = chances.matrix().array();
    out.row(0).setOnes();
    out.bottomRows(count) = all.topRows(count).array();
    out.topRows(count) *= all.middleRows(count, count).array();
    out.middleRows(1, count - 1) *= (1 - all.middleRows(2 * count, count - 1).array()).max(0.0);
  }
  void find_slopes(const Vector& chances, int own, Vector& slopes) const override {
    std::fill(slopes.begin(), slopes.end(), 0.0);
    for (const int j : {own - 1, own}) {
      if (j < 0 || j == length(slopes)) continue;
      const auto above = chances.begin() + j + 1;
      slopes[j] = (j < own ? 1 : -1) * std::accumulate(chances.begin(), above, 0.0) *
                  std::accumulate(above, chances.end(), 0.0);
    }
  }
};

}  // namespace

const Family& ordinal_family() {
  static const auto* const family = new Ordinal;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
