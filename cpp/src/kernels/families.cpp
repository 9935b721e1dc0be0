#include "kernels/families.hpp"

#include "kernels/elementary.hpp"
#include "kernels/entries.hpp"

namespace bayesleaps::kernels::BAYESLEAPS_ISA {
namespace {

constexpr double kNormalPeak = 0.3989422804014327;
// Beyond this the curvature of a row that a probit misfits would cancel, and follows its series.
constexpr double kFarDeviate = 1e3;
// Below this size, exp(x) - 1 - x follows its series.
constexpr double kSmallExponent = 0.125;

// Phi(-x) exp(x^2 / 2), for x from 0 on, to a relative 1e-15.
BAYESLEAPS_INLINE Vec scaled_normal_tail(Vec x) {
  // A Chebyshev fit of x + 5 times it, in (x - 5) / (x + 5), highest power first.
  constexpr double kFit[] = {
      5.392100173719371e-10,   4.947336669721597e-09,  -5.2025032250268085e-09,
      -5.711796434984854e-08,  3.6240290289174393e-08, 4.196236622315215e-07,
      -3.3160315902947177e-07, -2.757305876450245e-06, 3.978326243548211e-06,
      1.6674640405053948e-05,  -4.976197383820404e-05, -5.9373446030001774e-05,
      0.0005448988931801902,   -0.0007978698884942293, -0.0029933767497392827,
      0.02079506686107183,     -0.06911863870764244,   0.16502036616646917,
      -0.3135331566712685,     0.4953056159700742,     -0.665382502890057,
      0.7691930497500625};
  const Vec inverse = 1 / (x + 5);
  const Vec place = (x - 5) * inverse;
  const Vec squared = place * place;
  Vec odd{};
  Vec even{};
  BAYESLEAPS_UNROLL
  for (int i = 0; i < 22; i += 2) {
    odd = (odd * squared) + kFit[i];
    even = (even * squared) + kFit[i + 1];
  }
  return ((odd * place) + even) * inverse;
}

// exp(x) - 1 - x to full precision, given exp(x).
BAYESLEAPS_INLINE Vec beyond_tangent(Vec x, Vec power) {
  double coefficient = 1 / 39916800.0;
  Vec series = splat(coefficient);
  BAYESLEAPS_UNROLL
  for (int order = 11; order > 2; --order) series = (series * x) + (coefficient *= order);
  return magnitude(x) < kSmallExponent ? series * x * x : power - 1 - x;
}

// One outcome's loss, the size of its slope, and its rate.
struct Outcome {
  Vec loss;
  Vec slope;
  Vec rate;
};

// Returns the loss.
BAYESLEAPS_INLINE Vec store(const LinkRows& s, int row, const Outcome& success,
                            const Outcome& failure) {
  const Vec successes = at(s.weight + row) * at(s.y + row);
  const Vec failures = at(s.weight + row) * (1 - at(s.y + row));
  const auto store_part = [&](const Part& part, Vec weight, const Outcome& outcome) {
    const Vec rate = at(part.rate + row) = smaller(outcome.rate, splat(s.most_rate));
    return at(part.curvature + row) = weight * outcome.slope * rate;
  };
  at(s.residual + row) = (failures * failure.slope) - (successes * success.slope);
  at(s.curvature + row) =
      store_part(s.successes, successes, success) + store_part(s.failures, failures, failure);
  return (successes * success.loss) + (failures * failure.loss);
}

double logit(const BinomialRows& rows, const double* etas) {
  const BinomialRows s = rows;
  Vec loss{};
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec eta = at(etas + row);
    const Vec y = at(s.y + row);
    const Vec weight = at(s.weight + row);
    const Vec odds = exponential(-magnitude(eta));
    const Vec likelier = 1 / (1 + odds);
    const Vec mean = eta > 0 ? likelier : odds * likelier;
    const Vec rest = eta > 0 ? odds * likelier : likelier;
    loss += weight * (logarithm(1 + odds) + ((eta > 0 ? 1 - y : -y) * eta));
    at(s.residual + row) = weight * (((1 - y) * mean) - (y * rest));
    at(s.curvature + row) = weight * mean * rest;
    at(s.mean + row) = mean;
    at(s.rest + row) = rest;
  }
  return sum(loss);
}

double poisson(const IndependentRows& rows, const double* log_y, const double* etas) {
  const IndependentRows s = rows;
  Vec loss{};
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec eta = at(etas + row);
    const Vec y = at(s.y + row);
    const Vec weight = at(s.weight + row);
    const Vec mean = exponential(eta);
    loss += weight * (mean - y - (y * (eta - at(log_y + row))));
    at(s.residual + row) = weight * (mean - y);
    at(s.curvature + row) = weight * mean;
  }
  return sum(loss);
}

double probit(const LinkRows& rows, const double* etas) {
  const LinkRows s = rows;
  Vec loss{};
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec eta = at(etas + row);
    const Vec x = magnitude(eta);
    const Vec bell = exponential(-0.5 * x * x);
    const Vec scaled = scaled_normal_tail(x);
    const Vec likelier = 1 - (bell * scaled);
    const Vec gentle = kNormalPeak * bell / likelier;
    const Vec steep = kNormalPeak / scaled;
    const Outcome near{-logarithm(likelier), gentle, gentle + x};
    const Outcome far{(0.5 * x * x) - logarithm(scaled), steep,
                      x < kFarDeviate ? steep - x : 1 / (x + 1 / kFarDeviate)};
    const auto pick = [&](const Outcome& a, const Outcome& b) {
      return Outcome{eta > 0 ? a.loss : b.loss, eta > 0 ? a.slope : b.slope,
                     eta > 0 ? a.rate : b.rate};
    };
    loss += store(s, row, pick(near, far), pick(far, near));
  }
  return sum(loss);
}

// What a cumulative hazard leaves to survive, its chance of an event, and by how much that chance
// is below it.
struct Hazard {
  Vec survival;
  Vec chance;
  Vec gap;
};

BAYESLEAPS_INLINE Hazard hazard_of(Vec total) {
  const Vec survival = exponential(-total);
  const Vec gap = beyond_tangent(-total, survival);
  return {survival, total < kSmallExponent ? total - gap : 1 - survival, gap};
}

double cloglog(const LinkRows& rows, const double* etas) {
  const LinkRows s = rows;
  Vec loss{};
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec eta = at(etas + row);
    const Vec total = exponential(eta);
    const Vec bounded = smaller(total, splat(kLargestExponent));
    const Hazard hazard = hazard_of(bounded);
    const Vec inverse = 1 / hazard.chance;
    const Vec beyond_range = larger(-kLargestExponent - eta, Vec{});
    loss += store(s, row,
                  {beyond_range - logarithm(hazard.chance), bounded * hazard.survival * inverse,
                   hazard.gap * inverse},
                  {total, total, splat(1)});
  }
  return sum(loss);
}

double gamma(const IndependentRows& rows, const double* log_y, const double* etas) {
  const IndependentRows s = rows;
  Vec loss{};
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec weight = at(s.weight + row);
    const Vec log_ratio = smaller(at(log_y + row) - at(etas + row), splat(kLargestExponent));
    const Vec ratio = exponential(log_ratio);
    loss += weight * beyond_tangent(log_ratio, ratio);
    at(s.residual + row) = weight * (1 - ratio);
    at(s.curvature + row) = weight * ratio;
  }
  return sum(loss);
}

ShapeSums negative_binomial(const IndependentRows& rows, const double* means, double shape) {
  const IndependentRows s = rows;
  Vec value{};
  Vec first{};
  Vec second{};
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec weight = at(s.weight + row);
    const Vec mean = at(means + row);
    const Vec trials = at(s.y + row) + shape;
    const Vec inverse = 1 / (mean + shape);
    const Vec ratio = trials * inverse;
    const Vec gap = (at(s.y + row) - mean) * inverse;
    // Near 1 the ratio has lost digits that the gap has kept.
    const Vec log_ratio =
        logarithm(ratio) + (magnitude(gap) < 0.5 ? (gap - (ratio - 1)) * (1 - gap) : Vec{});
    value -= weight * trials * log_ratio;
    first += weight * (gap - log_ratio);
    second -= weight * gap * gap / trials;
    at(s.residual + row) = -shape * weight * gap;
    at(s.curvature + row) = shape * weight * ratio * (mean * inverse);
  }
  return {sum(value), sum(first), sum(second)};
}

void softmax(const ClassLines& lines) {
  const ClassLines s = lines;
  const std::ptrdiff_t end = std::ptrdiff_t{s.classes} * s.rows;
  for (int row = 0; row < s.rows; row += kLanes) {
    Vec top = at(s.chances + row);
    for (std::ptrdiff_t i = row; i < end; i += s.rows) top = larger(top, at(s.chances + i));
    Vec ties = splat(-1);
    Vec lower{};
    for (std::ptrdiff_t i = row; i < end; i += s.rows) {
      const Vec odds = at(s.chances + i) = exponential(at(s.chances + i) - top);
      ties += odds < 1 ? Vec{} : odds;
      lower += odds < 1 ? odds : Vec{};
    }
    const Vec others = ties + lower;
    const Vec inverse = 1 / (1 + others);
    for (std::ptrdiff_t i = row; i < end; i += s.rows) {
      at(s.rests + i) = (others + (1 - at(s.chances + i))) * inverse;
      at(s.chances + i) *= inverse;
    }
    at(s.log_totals + row) = top + logarithm(1 + others);
  }
}

// A mean m that becomes m (1 + u) costs m ((1 + u) log(1 + u) - u). Less m u^2 / 2, that is below 0
// for positive u, and below m (u^4 / 12 - u^3 / 6 + max(0, -u)^5 / 4) from u = -1 on.
class ExcessSums {
 public:
  // `quadratic` is m u^2.
  BAYESLEAPS_INLINE void add(Vec quadratic, Vec u) {
    const Vec lost = larger(-u, Vec{});
    u = smaller(u, splat(2));
    higher_orders_ += quadratic * u * ((u * ((1.0 / 12) + (0.25 * lost))) - (1.0 / 6));
    worst_ = larger(worst_, quadratic > 0 ? lost : Vec{});
  }
  [[nodiscard]] Excess total() const { return {sum(higher_orders_), largest(worst_)}; }

 private:
  Vec higher_orders_{};
  Vec worst_{};
};

Excess logit_excess(const BinomialRows& s, const double* change) {
  ExcessSums sums;
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec mean = at(s.mean + row);
    const Vec rest = at(s.rest + row);
    const Vec up = rest * at(change + row);
    const Vec down = -mean * at(change + row);
    sums.add(at(s.weight + row) * mean * up * up, up);
    sums.add(at(s.weight + row) * rest * down * down, down);
  }
  return sums.total();
}

// Each chance grows by its change less the case's mean change.
Excess class_excess(int rows, int classes, const double* weight, const double* chances,
                    const double* change) {
  const std::ptrdiff_t end = std::ptrdiff_t{classes - 1} * rows;
  ExcessSums sums;
  for (int row = 0; row < rows; row += kLanes) {
    Vec mean{};
    for (std::ptrdiff_t i = row; i < end; i += rows)
      mean += at(chances + rows + i) * at(change + i);
    sums.add(at(weight + row) * at(chances + row) * mean * mean, -mean);
    for (std::ptrdiff_t i = row; i < end; i += rows) {
      const Vec u = at(change + i) - mean;
      sums.add(at(weight + row) * at(chances + rows + i) * u * u, u);
    }
  }
  return sums.total();
}

// A curvature c that falls at the rate r costs no more than a mean of c / r^2 would.
Excess excess(const Decay& decay, const double* change) {
  const Decay s = decay;
  ExcessSums sums;
  for (int row = 0; row < s.rows; row += kLanes) {
    const Vec out = s.side * at(change + row);
    const Vec rate = s.outward != nullptr ? at(s.outward + row) : splat(1);
    sums.add(at(s.curvature + row) * out * out, out > 0 ? -rate * out : s.inward * out);
  }
  return sums.total();
}

void logistics(double* x, int rows) {
  for (int row = 0; row < rows; row += kLanes) at(x + row) = 1 / (1 + exponential(-at(x + row)));
}

void exponentials(double* x, int rows) {
  for (int row = 0; row < rows; row += kLanes) at(x + row) = exponential(at(x + row));
}

void logarithms(double* x, int rows) {
  for (int row = 0; row < rows; row += kLanes) at(x + row) = logarithm(at(x + row));
}

void normal_chances(double* x, int rows) {
  for (int row = 0; row < rows; row += kLanes) {
    const Vec eta = at(x + row);
    const Vec tail = exponential(-0.5 * eta * eta) * scaled_normal_tail(magnitude(eta));
    at(x + row) = eta > 0 ? 1 - tail : tail;
  }
}

void extreme_chances(double* x, int rows) {
  for (int row = 0; row < rows; row += kLanes)
    at(x + row) = hazard_of(exponential(at(x + row))).chance;
}

}  // namespace

const FamilyKernels kFamilyKernels = {
    logit,           probit,       cloglog,      poisson, gamma,     negative_binomial,
    softmax,         logit_excess, class_excess, excess,  logistics, normal_chances,
    extreme_chances, exponentials, logarithms};

}  // namespace bayesleaps::kernels::BAYESLEAPS_ISA
