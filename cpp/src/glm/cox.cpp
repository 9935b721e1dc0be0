#include "glm/cox.hpp"

#include <array>

namespace bayesleaps {
namespace {

constexpr double kLargestExponent = 100;

}  // namespace

CoxLikelihood::CoxLikelihood(const GlmDesign& design)
    : Likelihood(design),
      events_(zeros(padded(length(design.risk_sets)))),
      negated_events_(events_),
      totals_(events_),
      observed_(residual_),
      risk_(residual_),
      level_(design.rows() + 1),
      decay_(design.rows() + 1, 1.0),
      factors_(design.risk_sets.size()),
      running_(design.rows() + 1),
      running_four_(design.rows() + 1, Four::Zero()) {
  std::fill(totals_.begin(), totals_.end(), 1.0);
  for (int e = 0; e < length(design.risk_sets); ++e) {
    events_[e] = design.risk_sets[e].events;
    negated_events_[e] = -events_[e];
  }
  for (int i = 0; i < design.rows(); ++i) observed_[i] = design.weight[i] * design.source.event[i];
}

template <class Value, class Use>
void CoxLikelihood::for_each_mean(const Value& value, const Use& use) {
  Four sum = Four::Zero();
  Four* running = running_four_.data();
  const double* decay = decay_.data();
  const double* risk = risk_.data();
  for (int i = 0, rows = design_.rows(); i < rows; ++i) {
    if (decay[i] != 1) sum *= decay[i];
    running[i + 1] = sum += risk[i] * value(i);
  }
  const RiskSet* sets = design_.risk_sets.data();
  const auto* factors = factors_.data();
  for (int e = 0, count = length(factors_); e < count; ++e) {
    use(e, Four((factors[e].first * running[sets[e].tied]) +
                (factors[e].second * running[sets[e].end])));
  }
}

template <class Value, class Use>
void CoxLikelihood::spread(const Value& value, const Use& use) {
  std::fill(running_.begin(), running_.end(), 0.0);
  for (int e = 0; e < length(factors_); ++e) {
    const RiskSet& set = design_.risk_sets[e];
    const double amount = set.events * value(e);
    running_[set.tied] += amount * factors_[e].first;
    running_[set.end] += amount * factors_[e].second;
  }
  double sum = 0;
  for (int i = design_.rows(); i > 0; --i) {
    if (decay_[i] != 1) sum *= decay_[i];
    sum += running_[i];
    use(i - 1, risk_[i - 1] * sum);
  }
}

double CoxLikelihood::evaluate(const double* eta) {
  const int rows = design_.rows();
  double level = level_[0] = eta[0];
  double loss = -design_.saturated;
  for (int i = 0; i < rows; ++i) {
    decay_[i] = 1;
    if (eta[i] > level + kLargestExponent) {
      decay_[i] = std::exp(level - eta[i]);
      level = eta[i];
    }
    level_[i + 1] = level;
    risk_[i] = eta[i] - level;
    loss -= observed_[i] * eta[i];
  }
  kernels_.weighted_exp(risk_.data(), design_.weight.data(), design_.padded_rows());
  double sum = running_[0] = 0;
  for (int i = 0; i < rows; ++i) {
    if (decay_[i] != 1) sum *= decay_[i];
    running_[i + 1] = sum += risk_[i];
  }
  for (int e = 0; e < length(factors_); ++e) {
    const RiskSet& set = design_.risk_sets[e];
    const double drop = level_[set.tied] - level_[set.end];
    const double before = drop == 0 ? set.gone : set.gone * std::exp(drop);
    totals_[e] = (before * running_[set.tied]) + ((1 - set.gone) * running_[set.end]);
    const double inverse = 1 / totals_[e];
    factors_[e] = {before * inverse, (1 - set.gone) * inverse};
    loss += set.events * level_[set.end];
  }
  spread([](int /*set*/) { return 1.0; },
         [&](int i, double expected) {
           curvature_[i] = expected;
           residual_[i] = expected - observed_[i];
         });
  return loss + kernels_.weighted_log_sum(totals_.data(), events_.data(), length(events_));
}

void CoxLikelihood::add_coupling(const kernels::ColumnList& columns, Block& hessian) {
  if (means_.rows() < padded(columns.count)) means_.reset(padded(columns.count), length(factors_));
  std::vector<const double*> lines(columns.count);
  for (int j = 0; j < columns.count; ++j) lines[j] = means_[j];
  for (int first = 0; first < columns.count; first += 4) {
    std::array<const double*, 4> x{};
    std::array<double*, 4> out{};
    for (int j = 0; j < 4; ++j) {
      x[j] = columns.columns[std::min(first + j, columns.count - 1)];
      out[j] = means_[first + j];
    }
    for_each_mean([x](int i) { return Four(x[0][i], x[1][i], x[2][i], x[3][i]); },
                  [out](int e, const Four& mean) {
                    for (int j = 0; j < 4; ++j) out[j][e] = mean[j];
                  });
  }
  kernels_.gram({lines.data(), columns.count, means_.stride()}, negated_events_.data(), hessian[0],
                hessian.stride());
}

// Within a set, a row's share of the risk grows by u: its change less the set's mean change. Beyond
// the quadratic term that costs at most the mean of u^4 (1 / 12 + lost / 4) - u^3 / 6, where no -u
// exceeds `lost`.
kernels::Excess CoxLikelihood::excess(const double* change, double negligible) {
  double lowest = kInfinity;
  double higher_orders = 0;
  double worst = 0;
  double highest_mean = -kInfinity;
  for_each_mean(
      [&](int i) {
        const double d = change[i];
        running_[i + 1] = lowest = std::min(lowest, curvature_[i] > negligible ? d : kInfinity);
        return Four(d, d * d, d * d * d, square(d * d));
      },
      [&](int e, const Four& raw) {
        const double m = raw[0];
        const double third = raw[2] - (m * ((3 * raw[1]) - (2 * m * m)));
        const double fourth = raw[3] - (m * ((4 * raw[2]) - (m * ((6 * raw[1]) - (3 * m * m)))));
        const double lost = m - running_[design_.risk_sets[e].end];
        const double quartic = (1.0 / 12) + (0.25 * std::clamp(lost, 0.0, 1.0));
        // The last part covers what the central moments lose to rounding.
        higher_orders += events_[e] * ((quartic * fourth) - (third * (1.0 / 6)) + (1e-12 * raw[3]));
        worst = std::max(worst, lost);
        highest_mean = std::max(highest_mean, m);
      });
  double overdraft = 0;
  for (int i = 0; i < design_.rows(); ++i) {
    if (curvature_[i] <= negligible)
      overdraft += curvature_[i] * std::max(0.0, highest_mean - change[i] - 1);
  }
  return {higher_orders, worst, overdraft};
}

// A row's share has second derivative share * ((change - mean)^2 - variance).
void CoxLikelihood::add_skew(const double* change, double* out) {
  std::vector<Four> moments(factors_.size());
  for_each_mean([&](int i) { return Four(change[i], square(change[i]), 0, 0); },
                [&](int e, const Four& raw) { moments[e] = raw; });
  spread(
      [&](int e) { return moments[e][0]; },
      [&](int i, double sum) { out[i] += change[i] * ((change[i] * curvature_[i]) - (2 * sum)); });
  spread([&](int e) { return (2 * square(moments[e][0])) - moments[e][1]; },
         [&](int i, double sum) { out[i] += sum; });
}

std::vector<double> CoxLikelihood::log_cumulative_hazard() const {
  std::vector<double> out(factors_.size());
  double total = -kInfinity;
  for (int e = length(out) - 1; e >= 0; --e) {
    const RiskSet& set = design_.risk_sets[e];
    out[e] = total = log_add(total, std::log(set.events / totals_[e]) - level_[set.end]);
  }
  return out;
}

}  // namespace bayesleaps
