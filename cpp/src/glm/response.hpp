#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "bayesleaps/posterior.hpp"
#include "glm/likelihood.hpp"

namespace bayesleaps {

// A row's "margin" is its eta, less that of its partner if it has one, times its side. The loss
// falls for ever as the margin of a one-sided row grows, and rises as any other margin moves far.
// So the loss has no minimum just when some change of eta raises a one-sided margin, lowers none,
// and leaves the pinned ones as they are.
struct Margins {
  enum Side : std::int8_t { kFalling = -1, kPinned = 0, kRising = 1 };
  // A margin for the rows of each side.
  struct Limits {
    [[nodiscard]] double of(Side side) const { return side == kFalling ? falling : rising; }
    [[nodiscard]] double least() const { return std::min(falling, rising); }

    double falling;
    double rising;
  };

  [[nodiscard]] double difference(const double* eta, int row) const {
    return partner.empty() ? eta[row] : eta[row] - eta[partner[row]];
  }
  [[nodiscard]] double of(const double* eta, int row) const {
    return side[row] == kFalling ? -difference(eta, row) : difference(eta, row);
  }

  std::vector<Side> side;
  Indices partner;  // Empty where rows are independent.
  // Where a row's loss is about exp(-depth).
  Limits (*at_depth)(double depth) = [](double depth) { return Limits{depth, depth}; };
  // Otherwise they ask for more than the loss does, which may then have no minimum all the same.
  bool are_complete = true;
};

// How the rows of a design come of the cases. By default each case is one.
struct RowLayout {
  // Each case has a row in each block, and each column a copy that is 0 outside one block. A block
  // ends with some rows of zeros.
  int blocks = 1;
  // Or else each row has the values of this case, or zeros for -1, and these lines stand for the
  // intercept's.
  Indices case_of_row;
  Block intercepts;

  [[nodiscard]] int rows(int cases) const {
    if (blocks > 1) return blocks * padded(cases + 1);
    return case_of_row.empty() ? cases : length(case_of_row);
  }
};

// A baseline hazard at each event time, as in GlmRows::event_times.
struct Hazard {
  Vector log_total;  // Cumulative, where eta is 0.
  // Only where columns are given: the variance of that log if the coefficients were known, and by
  // times the mean of each column under the hazard so far.
  Vector variance;
  RowMatrix means;
};

// A family's outcomes as the kernels take them. Threads share it.
class Response {
 public:
  explicit Response(GlmRows rows, RowLayout layout = {});
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;
  virtual ~Response() = default;

  [[nodiscard]] virtual std::unique_ptr<Likelihood> make_likelihood() const = 0;
  // Near the fit of the intercepts alone, for families that have any.
  [[nodiscard]] virtual Vector intercept_guess() const { return {}; }
  // For families with a baseline hazard. `columns` may be null.
  [[nodiscard]] virtual Hazard baseline(const double* eta,
                                        const kernels::ColumnList* columns) const;
  // For families with a shape, the loss where each mean is its outcome. For a Cox model, what its
  // loss lacks of minus the log partial likelihood.
  [[nodiscard]] virtual kernels::ShapeSums saturated(double /*shape*/) const { return {}; }

  // Which rows are whose. A row that several cases share is split among them.
  struct Part {
    int owner;
    int row;
    double share;
  };
  [[nodiscard]] virtual std::vector<Part> parts() const;

  [[nodiscard]] double mean_offset() const {
    return std::inner_product(source.offset.begin(), source.offset.end(), source.weight.begin(),
                              0.0) /
           sample_size;
  }
  [[nodiscard]] int cases() const { return length(source.y); }
  [[nodiscard]] int rows() const { return layout.rows(cases()); }
  [[nodiscard]] int padded_rows() const { return length(y); }

  const GlmRows source;  // Its x is empty.
  const RowLayout layout;
  // Padded with zeros. The weights are the frequencies over the dispersion. A family with a layout
  // of its own fills them.
  Buffer y, weight, offset;
  Margins margins;
  double sample_size = 0;  // BIC's n.
  // The size of the sums behind a loss, for its rounding error.
  double loss_scale = 0;
  // The weight of a typical row, or 1 if that is less.
  double unit = 1;
  // Whether a row's log curvature changes no faster than its eta, as laplace_bound.hpp needs.
  bool is_steady = true;
  // Both are 0 for a family with no shape.
  double least_shape = 0;
  double most_shape = 0;
  // Whether the deviance is proportional to the shape, so that one shape ranks the models as all
  // do.
  bool scales_with_shape = false;
};

}  // namespace bayesleaps
