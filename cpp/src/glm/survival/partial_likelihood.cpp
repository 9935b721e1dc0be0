#include "glm/survival/partial_likelihood.hpp"

#include <array>
#include <utility>

namespace bayesleaps {
namespace {

// Running sums are rescaled once a risk is exp of this above their unit, far short of overflow.
constexpr double kLargestExponent = 100;

class CoxLikelihood final : public Likelihood {
 public:
  CoxLikelihood(const Response& response, const RiskSets& sets);

  void release(const Indices& rows) final;
  double evaluate(const double* eta) override;
  void add_coupling(const kernels::ColumnList& columns, Block& hessian) override;
  void add_diagonal(const kernels::ColumnList& columns, double* out) override;
  void respond(const double* change, double* out) override;
  void share_out(const double* change, double* score, double* left, double* right) override;
  void add_skew(const double* change, double* out) override;
  kernels::Excess excess(const double* change) override;
  std::optional<kernels::Bends> bends() override { return std::nullopt; }

  Hazard baseline(const kernels::ColumnList* columns);

 private:
  using Four = Eigen::Array4d;

  // The values of four columns in a row. Past the end it repeats the last.
  static auto four_from(const kernels::ColumnList& columns, int first) {
    std::array<const double*, 4> x{};
    for (int j = 0; j < 4; ++j) x[j] = columns.columns[std::min(first + j, columns.count - 1)];
    return [x](int i) { return Four(x[0][i], x[1][i], x[2][i], x[3][i]); };
  }
  // Calls use(set, the mean of value(row) under the set's shares of risk).
  template <class Value, class Use>
  void for_each_mean(const Value& value, const Use& use);
  // Calls use(row, part) with the parts of the sum over sets of events * value(set) * the row's
  // share of risk.
  template <class Value, class Use>
  void spread(const Value& value, const Use& use);

  void sum_risks(const double* eta);
  // The log of the unit of its total.
  [[nodiscard]] double level_of(const RiskSets::Set& set) const;
  void find_means(const kernels::ColumnList& columns);

  const RiskSets& layout_;
  const std::vector<RiskSets::Set>& sets_;
  int members_;
  Buffer events_;  // Of each set, padded,
  Buffer negated_events_;
  Buffer totals_;    // and its risk.
  Buffer observed_;  // Each row's events.
  Buffer member_weights_;
  Buffer risk_;
  // Whether the members before this one are in none of the risk sets that hold it.
  std::vector<char> starts_afresh_;
  // A running sum of i members is in units of exp(level_[i]), and decay_[i] takes it to the next.
  Vector level_;
  Vector decay_;
  // A set's mean is the sum of its taps' running sums times these.
  Vector factors_;
  Vector running_;
  std::vector<Four> running_four_;
  Block means_;
};

CoxLikelihood::CoxLikelihood(const Response& response, const RiskSets& sets)
    : Likelihood(response.weight),
      layout_(sets),
      sets_(sets.sets),
      members_(length(sets.members)),
      events_(zeros(padded(length(sets_)))),
      negated_events_(events_),
      totals_(events_),
      observed_(residual_),
      member_weights_(zeros(padded(members_))),
      risk_(member_weights_),
      level_(members_ + 1),
      decay_(members_ + 1, 1.0),
      factors_(sets.taps.size()),
      running_(members_ + 1),
      running_four_(members_ + 1, Four::Zero()) {
  std::fill(totals_.begin(), totals_.end(), 1.0);
  for (int e = 0; e < length(sets_); ++e) {
    events_[e] = sets_[e].events;
    negated_events_[e] = -events_[e];
  }
  for (int i = 0; i < response.rows(); ++i)
    observed_[i] = response.weight[i] * response.source.event[i];
  release({});
}

// A censored row leaves every risk set. An event, with all the rows before it, leaves those of
// earlier times: that happens only where the members are the rows.
void CoxLikelihood::release(const Indices& rows) {
  starts_afresh_ = layout_.starts_run;
  Indices censored;
  for (const int row : rows) {
    if (observed_[row] == 0) {
      censored.push_back(row);
    } else {
      starts_afresh_[row + 1] = 1;
    }
  }
  Likelihood::release(censored);
  for (int i = 0; i < members_; ++i) member_weights_[i] = weights()[layout_.members[i]];
}

template <class Value, class Use>
void CoxLikelihood::for_each_mean(const Value& value, const Use& use) {
  Four sum = Four::Zero();
  Four* running = running_four_.data();
  const int* members = layout_.members.data();
  const double* decay = decay_.data();
  const double* risk = risk_.data();
  for (int i = 0, count = members_; i < count; ++i) {
    if (decay[i] != 1) sum *= decay[i];
    running[i + 1] = sum += risk[i] * value(members[i]);
  }
  const RiskSets::Set* sets = sets_.data();
  const RiskSets::Tap* taps = layout_.taps.data();
  const double* factors = factors_.data();
  for (int e = 0, tap = 0, count = length(sets_); e < count; ++e) {
    Four mean = factors[tap] * running[taps[tap].end];
    while (++tap < sets[e].end_tap) mean += factors[tap] * running[taps[tap].end];
    use(e, mean);
  }
}

template <class Value, class Use>
void CoxLikelihood::spread(const Value& value, const Use& use) {
  std::fill(running_.begin(), running_.end(), 0.0);
  for (int e = 0, tap = 0; e < length(sets_); ++e) {
    const double amount = sets_[e].events * value(e);
    for (; tap < sets_[e].end_tap; ++tap) running_[layout_.taps[tap].end] += amount * factors_[tap];
  }
  double sum = 0;
  for (int i = members_; i > 0; --i) {
    if (decay_[i] != 1) sum *= decay_[i];
    sum += running_[i];
    use(layout_.members[i - 1], risk_[i - 1] * sum);
  }
}

void CoxLikelihood::sum_risks(const double* eta) {
  double level = level_[0] = -kInfinity;
  for (int i = 0; i < members_; ++i) {
    const double own = eta[layout_.members[i]];
    decay_[i] = 1;
    if (starts_afresh_[i] != 0) {
      decay_[i] = 0;
      level = -kInfinity;
    }
    if (own > level + kLargestExponent && member_weights_[i] > 0) {
      // A round unit, so that most runs share theirs.
      const double next = std::abs(own) < kLargestExponent / 2 ? 0 : own;
      decay_[i] = level == -kInfinity ? 0 : std::exp(level - next);
      level = next;
    }
    level_[i + 1] = level;
    risk_[i] = own - level;
  }
  kernels_.weighted_exp(risk_.data(), member_weights_.data(), length(risk_));
  double sum = running_[0] = 0;
  for (int i = 0; i < members_; ++i) {
    if (decay_[i] != 1) sum *= decay_[i];
    running_[i + 1] = sum += risk_[i];
  }
}

double CoxLikelihood::level_of(const RiskSets::Set& set) const {
  double level = level_[layout_.taps[set.first_tap].end];
  for (int tap = set.first_tap + 1; tap < set.end_tap; ++tap) {
    if (!layout_.taps[tap].is_before_ties) level = std::max(level, level_[layout_.taps[tap].end]);
  }
  return level;
}

double CoxLikelihood::evaluate(const double* eta) {
  sum_risks(eta);
  double loss = -layout_.saturated_loss - (line(observed_.data()) * line(eta)).sum();
  for (int e = 0; e < length(sets_); ++e) {
    const RiskSets::Set& set = sets_[e];
    const double level = level_of(set);
    double total = 0;
    for (int t = set.first_tap; t < set.end_tap; ++t) {
      const RiskSets::Tap& tap = layout_.taps[t];
      const double drop = level_[tap.end] - level;
      factors_[t] = tap.is_before_ties && starts_afresh_[tap.end] != 0 ? 0 : tap.share;
      if (drop < 0) factors_[t] *= std::exp(drop);
      total += factors_[t] * running_[tap.end];
    }
    const double inverse = 1 / (totals_[e] = total);
    for (int t = set.first_tap; t < set.end_tap; ++t) factors_[t] *= inverse;
    loss += set.events * level;
  }
  line(curvature_.data()).setZero();
  spread([](int /*set*/) { return 1.0; },
         [&](int i, double expected) { curvature_[i] += expected; });
  line(residual_.data()) = line(curvature()) - line(observed_.data());
  return loss + kernels_.weighted_log_sum(totals_.data(), events_.data(), length(events_));
}

void CoxLikelihood::find_means(const kernels::ColumnList& columns) {
  if (means_.rows() < padded(columns.count)) means_.reset(padded(columns.count), length(sets_));
  for (int first = 0; first < columns.count; first += 4) {
    std::array<double*, 4> out{};
    for (int j = 0; j < 4; ++j) out[j] = means_[first + j];
    for_each_mean(four_from(columns, first), [out](int e, const Four& mean) {
      for (int j = 0; j < 4; ++j) out[j][e] = mean[j];
    });
  }
}

void CoxLikelihood::add_coupling(const kernels::ColumnList& columns, Block& hessian) {
  find_means(columns);
  std::vector<const double*> lines(columns.count);
  for (int j = 0; j < columns.count; ++j) lines[j] = means_[j];
  kernels_.gram({lines.data(), columns.count, means_.stride()}, negated_events_.data(), hessian[0],
                hessian.stride());
}

void CoxLikelihood::add_diagonal(const kernels::ColumnList& columns, double* out) {
  Likelihood::add_diagonal(columns, out);
  for (int first = 0; first < columns.count; first += 4) {
    Four total = Four::Zero();
    for_each_mean(four_from(columns, first),
                  [&](int e, const Four& mean) { total += events_[e] * mean.square(); });
    for (int j = first; j < std::min(first + 4, columns.count); ++j) out[j] -= total[j - first];
  }
}

void CoxLikelihood::respond(const double* change, double* out) {
  Likelihood::respond(change, out);
  if (means_.rows() == 0) means_.reset(4, length(sets_));
  double* means = means_[0];
  for_each_mean([change](int i) { return Four::Constant(change[i]); },
                [means](int e, const Four& mean) { means[e] = mean[0]; });
  spread([means](int e) { return means[e]; }, [out](int i, double sum) { out[i] -= sum; });
}

// The score residuals. A row's information is taken as if it kept one distance from its sets'
// means.
void CoxLikelihood::share_out(const double* change, double* score, double* left, double* right) {
  respond(change, score);
  line(right) = line(left) =
      (line(curvature()) > 0).select(line(score) * line(curvature()).rsqrt(), 0);
  const std::vector<Spans::Time>& times = layout_.spans.times;
  Vector means(times.size());
  Vector events(times.size());
  for (int e = 0; e < length(sets_); ++e) {
    means[sets_[e].time] += events_[e] * means_[0][e];
    events[sets_[e].time] += events_[e];
  }
  for (int time = 0; time < length(times); ++time) {
    for (int i = times[time].first_row; i < times[time].end_row; ++i)
      score[i] -= observed_[i] * (change[i] - (means[time] / events[time]));
  }
}

// Within a set, a row's share of the risk grows by u: its change less the set's mean change. Beyond
// the quadratic term that costs at most the mean of u^4 (1 / 12 + lost / 4) - u^3 / 6, where no -u
// exceeds `lost`.
kernels::Excess CoxLikelihood::excess(const double* change) {
  double lowest = kInfinity;
  for (int i = 0; i < members_; ++i) {
    if (starts_afresh_[i] != 0) lowest = kInfinity;
    running_[i + 1] = lowest =
        std::min(lowest, member_weights_[i] > 0 ? change[layout_.members[i]] : kInfinity);
  }
  kernels::Excess out{0, 0};
  for_each_mean(
      [&](int i) {
        const double d = change[i];
        return Four(d, d * d, d * d * d, square(d * d));
      },
      [&](int e, const Four& raw) {
        const double m = raw[0];
        const double third = raw[2] - (m * ((3 * raw[1]) - (2 * m * m)));
        const double fourth = raw[3] - (m * ((4 * raw[2]) - (m * ((6 * raw[1]) - (3 * m * m)))));
        double lost = -kInfinity;
        for (int tap = sets_[e].first_tap; tap < sets_[e].end_tap; ++tap) {
          if (!layout_.taps[tap].is_before_ties)
            lost = std::max(lost, m - running_[layout_.taps[tap].end]);
        }
        const double quartic = (1.0 / 12) + (0.25 * std::clamp(lost, 0.0, 1.0));
        const double cancelled = 1e-12 * raw[3];  // What the central moments lose to rounding.
        out.higher_orders += events_[e] * ((quartic * fourth) - (third * (1.0 / 6)) + cancelled);
        out.worst = std::max(out.worst, lost);
      });
  return out;
}

// A row's share has second derivative share * ((change - mean)^2 - variance).
void CoxLikelihood::add_skew(const double* change, double* out) {
  std::vector<Four> moments(sets_.size());
  for_each_mean([&](int i) { return Four(change[i], square(change[i]), 0, 0); },
                [&](int e, const Four& raw) { moments[e] = raw; });
  line(out) += line(change).square() * line(curvature());
  spread([&](int e) { return moments[e][0]; },
         [&](int i, double sum) { out[i] -= 2 * change[i] * sum; });
  spread([&](int e) { return (2 * square(moments[e][0])) - moments[e][1]; },
         [&](int i, double sum) { out[i] += sum; });
}

Hazard CoxLikelihood::baseline(const kernels::ColumnList* columns) {
  const std::vector<Spans::Time>& times = layout_.spans.times;
  const int width = columns != nullptr ? columns->count : 0;
  Hazard out{Vector(times.size()), Vector(columns != nullptr ? times.size() : 0),
             RowMatrix(length(times), width)};
  if (columns != nullptr) find_means(*columns);
  double total = 0;
  double variance = 0;
  Eigen::RowVectorXd means = Eigen::RowVectorXd::Zero(width);
  for (int e = length(sets_) - 1, stratum = -1; e >= 0; --e) {
    const RiskSets::Set& set = sets_[e];
    const Spans::Time& time = times[set.time];
    if (std::exchange(stratum, time.first_time) != time.first_time) total = -kInfinity;
    const double own = std::log(set.events / totals_[e]) - level_of(set);
    const int place = time.first_time + time.end_time - 1 - set.time;
    out.log_total[place] = total = log_add(total, own);
    if (columns == nullptr) continue;
    const double share = std::exp(own - total);
    out.variance[place] = variance = (square(1 - share) * variance) + (square(share) / set.events);
    for (int j = 0; j < width; ++j)
      out.means(place, j) = means[j] += share * (means_[j][e] - means[j]);
  }
  return out;
}

}  // namespace

std::unique_ptr<Likelihood> make_partial_likelihood(const Response& response,
                                                    const RiskSets& sets) {
  return std::make_unique<CoxLikelihood>(response, sets);
}

Hazard find_baseline(const Response& response, const RiskSets& sets, const double* eta,
                     const kernels::ColumnList* columns) {
  CoxLikelihood likelihood(response, sets);
  likelihood.evaluate(eta);
  return likelihood.baseline(columns);
}

}  // namespace bayesleaps
