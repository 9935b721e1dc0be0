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

  [[nodiscard]] double difference(const double* eta, int row) const {
    return partner.empty() ? eta[row] : eta[row] - eta[partner[row]];
  }
  [[nodiscard]] double of(const double* eta, int row) const {
    return side[row] == kFalling ? -difference(eta, row) : difference(eta, row);
  }

  std::vector<Side> side;
  Indices partner;  // Empty where rows are independent.
};

// A family's outcomes as the kernels take them. Threads share it.
class Response {
 public:
  explicit Response(GlmRows rows);
  Response(const Response&) = delete;
  Response& operator=(const Response&) = delete;
  virtual ~Response() = default;

  [[nodiscard]] virtual std::unique_ptr<Likelihood> make_likelihood() const = 0;
  // Near the fit of an intercept alone, for families that have one.
  [[nodiscard]] virtual double intercept_guess() const { return 0; }
  // For families with a baseline hazard: its cumulative log at each event time, given eta.
  [[nodiscard]] virtual Vector log_baseline(const double* eta) const;

  [[nodiscard]] int rows() const { return length(source.y); }
  [[nodiscard]] int padded_rows() const { return length(y); }

  const GlmRows source;  // Its x is empty.
  // Padded with zeros. The weights are the frequencies over the dispersion.
  Buffer y, weight, offset;
  Margins margins;
  double sample_size = 0;  // BIC's n.
  // The size of the sums behind a loss, for its rounding error.
  double loss_scale = 0;
  // The weight of a typical row, or 1 if that is less.
  double unit = 1;
};

}  // namespace bayesleaps
