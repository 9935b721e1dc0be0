// Cox's partial likelihood. Rows run from the latest time to the earliest, with each time's events
// last, so a risk set is a leading run of rows and its sums are running sums.

#include <array>
#include <tuple>
#include <utility>

#include "glm/family.hpp"
#include "glm/times.hpp"

namespace bayesleaps {
namespace {

// Running sums are rescaled once a risk is exp of this above their unit, far short of overflow.
constexpr double kLargestExponent = 100;
// Efron's terms for many tied events change slowly. A run of them that is this share of those left
// is summed by a two-point Gauss rule, to 1e-10 of an event, so huge frequencies cost little.
constexpr double kRunShare = 1.0 / 64;

// A loss sums logs of risks, which are about this large.
constexpr double kTypicalLogRisk = 10;

// One term of the partial likelihood. Its set is the rows before `end`. Those from `tied` on fail
// at this time, and a share `gone` of each has already left the set.
struct RiskSet {
  int tied;
  int end;
  double gone;
  double events;
};

// As if each row were repeated as often as its weight says. A last fraction of an event counts as
// that fraction of a term.
void add_efron_terms(int tied, int end, double events, std::vector<RiskSet>& sets) {
  // Weights that were meant to sum to a whole number must leave no sliver of an event.
  const double rounding = (1e-9 * std::min(events, 1e6)) + (1e-14 * events);
  for (double done = 0; events - done > rounding;) {
    const double run = std::floor((events - done) * kRunShare);
    if (run <= 2) {
      sets.push_back({tied, end, done / events, std::min(1.0, events - done)});
      done += 1;
      continue;
    }
    for (const double side : {-1, 1}) {
      const double node = done + ((run - 1) / 2) + (side * std::sqrt((square(run) - 1) / 12));
      sets.push_back({tied, end, node / events, run / 2});
    }
    done += run;
  }
}

// Each time takes the earliest value that it differs from by rounding alone. `order` runs from the
// latest. Returns whether any changed.
bool tie_near_times(const Indices& order, Vector& times) {
  const double latest = times[order.front()];
  const double earliest = times[order.back()];
  bool changed = false;
  for (int i = length(order) - 2; i >= 0; --i) {
    const double earlier = times[order[i + 1]];
    double& time = times[order[i]];
    if (time == earlier || time - earlier > rounding_of(earlier, latest, earliest)) continue;
    time = earlier;
    changed = true;
  }
  return changed;
}

class CoxResponse final : public Response {
 public:
  explicit CoxResponse(GlmRows stored);

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override;
  [[nodiscard]] Vector log_baseline(const double* eta) const override;

  std::vector<RiskSet> risk_sets;
  double saturated_loss = 0;

 private:
  void lay_out_margins();
};

class CoxLikelihood final : public Likelihood {
 public:
  explicit CoxLikelihood(const CoxResponse& response);

  void release(const Indices& rows) override;
  double evaluate(const double* eta) override;
  void add_coupling(const kernels::ColumnList& columns, Block& hessian) override;
  void add_diagonal(const kernels::ColumnList& columns, double* out) override;
  void respond(const double* change, double* out) override;
  void add_skew(const double* change, double* out) override;
  kernels::Excess excess(const double* change) override;

  // The log cumulative hazard where eta is 0, through each risk set and all earlier times.
  [[nodiscard]] Vector log_cumulative_hazard() const;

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
  // Calls use(row, the sum over sets of events * value(set) * the row's share of risk).
  template <class Value, class Use>
  void spread(const Value& value, const Use& use);

  const CoxResponse& response_;
  const std::vector<RiskSet>& sets_;
  int rows_;
  Buffer events_;  // Of each set, padded,
  Buffer negated_events_;
  Buffer totals_;    // and its risk.
  Buffer observed_;  // Each row's events.
  Buffer risk_;
  // Whether the rows before this one are in none of the risk sets that hold it.
  std::vector<char> starts_afresh_;
  // A running sum of i rows is in units of exp(level_[i]), and decay_[i] takes it to the next.
  Vector level_;
  Vector decay_;
  // A set's mean is the running sum at `tied` times the first plus that at `end` times the second.
  std::vector<std::pair<double, double>> factors_;
  Vector running_;
  std::vector<Four> running_four_;
  Block means_;
};

CoxResponse::CoxResponse(GlmRows stored) : Response(std::move(stored)) {
  loss_scale *= kTypicalLogRisk;
  sample_size = 0;
  for (int tied = 0, end = 1; tied < rows(); tied = end++) {
    if (source.event[tied] == 0) continue;
    double events = weight[tied];
    for (; end < rows() && y[end] == y[tied]; ++end) events += weight[end];
    sample_size += events;
    const int known = length(risk_sets);
    if (source.breslow) {
      risk_sets.push_back({tied, end, 0, events});
    } else {
      add_efron_terms(tied, end, events, risk_sets);
    }
    for (int e = known; e < length(risk_sets); ++e) {
      saturated_loss += risk_sets[e].events * std::log(events * (1 - risk_sets[e].gone));
    }
  }
  lay_out_margins();
}

// Each event should outrank its whole risk set. That follows if every row is outranked by the last
// row of the next time with events, and tied events are level with that one.
void CoxResponse::lay_out_margins() {
  margins.side.assign(rows(), Margins::kPinned);
  margins.partner = index_range(0, rows());
  for (int next = risk_sets.back().end - 1, i = next - 1; i >= 0; --i) {
    margins.partner[i] = next;
    if (source.event[i] == 1 && y[i] == y[next]) continue;
    margins.side[i] = Margins::kFalling;
    if (source.event[i] == 1) next = i;
  }
}

std::unique_ptr<Likelihood> CoxResponse::make_likelihood() const {
  return std::make_unique<CoxLikelihood>(*this);
}

Vector CoxResponse::log_baseline(const double* eta) const {
  CoxLikelihood likelihood(*this);
  likelihood.evaluate(eta);
  const Vector hazards = likelihood.log_cumulative_hazard();
  Vector out;
  for (int e = length(hazards) - 1; e >= 0; --e) {
    if (e == 0 || risk_sets[e - 1].tied != risk_sets[e].tied) out.push_back(hazards[e]);
  }
  return out;
}

CoxLikelihood::CoxLikelihood(const CoxResponse& response)
    : Likelihood(response.weight),
      response_(response),
      sets_(response.risk_sets),
      rows_(response.rows()),
      events_(zeros(padded(length(sets_)))),
      negated_events_(events_),
      totals_(events_),
      observed_(residual_),
      risk_(residual_),
      starts_afresh_(rows_),
      level_(rows_ + 1),
      decay_(rows_ + 1, 1.0),
      factors_(sets_.size()),
      running_(rows_ + 1),
      running_four_(rows_ + 1, Four::Zero()) {
  std::fill(totals_.begin(), totals_.end(), 1.0);
  for (int e = 0; e < length(sets_); ++e) {
    events_[e] = sets_[e].events;
    negated_events_[e] = -events_[e];
  }
  for (int i = 0; i < rows_; ++i) observed_[i] = response.weight[i] * response.source.event[i];
}

// A censored row leaves every risk set. An event, with all the rows before it, leaves those of
// earlier times.
void CoxLikelihood::release(const Indices& rows) {
  std::fill(starts_afresh_.begin(), starts_afresh_.end(), 0);
  Indices censored;
  for (const int row : rows) {
    if (observed_[row] == 0) {
      censored.push_back(row);
    } else {
      starts_afresh_[row + 1] = 1;
    }
  }
  Likelihood::release(censored);
}

template <class Value, class Use>
void CoxLikelihood::for_each_mean(const Value& value, const Use& use) {
  Four sum = Four::Zero();
  Four* running = running_four_.data();
  const double* decay = decay_.data();
  const double* risk = risk_.data();
  for (int i = 0, rows = rows_; i < rows; ++i) {
    if (decay[i] != 1) sum *= decay[i];
    running[i + 1] = sum += risk[i] * value(i);
  }
  const RiskSet* sets = sets_.data();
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
    const RiskSet& set = sets_[e];
    const double amount = set.events * value(e);
    running_[set.tied] += amount * factors_[e].first;
    running_[set.end] += amount * factors_[e].second;
  }
  double sum = 0;
  for (int i = rows_; i > 0; --i) {
    if (decay_[i] != 1) sum *= decay_[i];
    sum += running_[i];
    use(i - 1, risk_[i - 1] * sum);
  }
}

double CoxLikelihood::evaluate(const double* eta) {
  const double* weight = weights();
  double level = level_[0] = -kInfinity;
  double loss = -response_.saturated_loss;
  for (int i = 0; i < rows_; ++i) {
    decay_[i] = 1;
    if (starts_afresh_[i] != 0) {
      decay_[i] = 0;
      level = -kInfinity;
    }
    if (eta[i] > level + kLargestExponent && weight[i] > 0) {
      decay_[i] = std::exp(level - eta[i]);
      level = eta[i];
    }
    level_[i + 1] = level;
    risk_[i] = eta[i] - level;
    loss -= observed_[i] * eta[i];
  }
  kernels_.weighted_exp(risk_.data(), weight, response_.padded_rows());
  double sum = running_[0] = 0;
  for (int i = 0; i < rows_; ++i) {
    if (decay_[i] != 1) sum *= decay_[i];
    running_[i + 1] = sum += risk_[i];
  }
  for (int e = 0; e < length(factors_); ++e) {
    const RiskSet& set = sets_[e];
    const double drop = level_[set.tied] - level_[set.end];
    double before = starts_afresh_[set.tied] != 0 ? 0 : set.gone;
    if (drop < 0) before *= std::exp(drop);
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
    std::array<double*, 4> out{};
    for (int j = 0; j < 4; ++j) out[j] = means_[first + j];
    for_each_mean(four_from(columns, first), [out](int e, const Four& mean) {
      for (int j = 0; j < 4; ++j) out[j][e] = mean[j];
    });
  }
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
  if (means_.rows() == 0) means_.reset(4, length(factors_));
  double* means = means_[0];
  for_each_mean([change](int i) { return Four::Constant(change[i]); },
                [means](int e, const Four& mean) { means[e] = mean[0]; });
  spread([means](int e) { return means[e]; }, [out](int i, double sum) { out[i] -= sum; });
}

// Within a set, a row's share of the risk grows by u: its change less the set's mean change. Beyond
// the quadratic term that costs at most the mean of u^4 (1 / 12 + lost / 4) - u^3 / 6, where no -u
// exceeds `lost`.
kernels::Excess CoxLikelihood::excess(const double* change) {
  const double* weight = weights();
  double lowest = kInfinity;
  kernels::Excess out{0, 0};
  for_each_mean(
      [&](int i) {
        const double d = change[i];
        if (starts_afresh_[i] != 0) lowest = kInfinity;
        running_[i + 1] = lowest = std::min(lowest, weight[i] > 0 ? d : kInfinity);
        return Four(d, d * d, d * d * d, square(d * d));
      },
      [&](int e, const Four& raw) {
        const double m = raw[0];
        const double third = raw[2] - (m * ((3 * raw[1]) - (2 * m * m)));
        const double fourth = raw[3] - (m * ((4 * raw[2]) - (m * ((6 * raw[1]) - (3 * m * m)))));
        const double lost = m - running_[sets_[e].end];
        const double quartic = (1.0 / 12) + (0.25 * std::clamp(lost, 0.0, 1.0));
        const double cancelled = 1e-12 * raw[3];  // What the central moments lose to rounding.
        out.higher_orders += events_[e] * ((quartic * fourth) - (third * (1.0 / 6)) + cancelled);
        out.worst = std::max(out.worst, lost);
      });
  return out;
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

Vector CoxLikelihood::log_cumulative_hazard() const {
  Vector out(sets_.size());
  double total = -kInfinity;
  for (int e = length(out) - 1; e >= 0; --e) {
    const RiskSet& set = sets_[e];
    out[e] = total = log_add(total, std::log(set.events / totals_[e]) - level_[set.end]);
  }
  return out;
}

FamilyTraits cox_traits() {
  FamilyTraits traits;
  traits.name = "cox";
  traits.ratio = "hazard_ratio";
  traits.shape =
      "two columns for a Cox model: the time, and then 1 for an event or 0 if censored (in a "
      "formula, write Surv(time, event) ~ ...)";
  traits.least_columns = traits.most_columns = 2;
  traits.has_baseline = true;
  traits.sample_unit = "events";
  return traits;
}

class Cox final : public Family {
 public:
  Cox() : Family(cox_traits()) {}

  void prepare(Cases& cases) const override {
    const Vector& time = cases.values.y;
    const Vector& event = cases.second;
    refuse_outcomes(
        event, [](double value) { return value != 0 && value != 1; },
        "events that are not 1, or 0 for a censored time",
        ". Put the time first, and recode the event, as in status == 2");
    refuse_outcomes(
        time, [](double value) { return value < 0; }, "negative times",
        ". Correct them, or remove those rows");
    require_events(event, cases.values.weight);

    Indices order = index_range(0, length(time));
    const auto comes_first = [&](int a, int b) {
      return std::tuple(time[b], event[a], a) < std::tuple(time[a], event[b], b);
    };
    std::sort(order.begin(), order.end(), comes_first);
    if (tie_near_times(order, cases.values.y)) std::sort(order.begin(), order.end(), comes_first);
    cases.keep(order);
    cases.values.event = event;
    // Those censored before the first event are in no risk set.
    while (event[length(order) - 1 - cases.idle] == 0) ++cases.idle;
  }
  [[nodiscard]] std::unique_ptr<Response> bind(GlmRows rows) const override {
    require(rows.event.size() == rows.y.size() &&
                std::find(rows.event.begin(), rows.event.end(), 1) != rows.event.end(),
            "the posterior is damaged: its events do not fit its times");
    return std::make_unique<CoxResponse>(std::move(rows));
  }

  [[nodiscard]] double log_base_measure(double /*time*/, double /*dispersion*/) const override {
    throw InputError("a Cox model gives no probability to a time");
  }
  [[nodiscard]] double log_kernel(double /*time*/, double /*eta*/,
                                  double /*dispersion*/) const override {
    return kNotANumber;
  }
};

}  // namespace

const Family& cox_family() {
  static const auto* const family = new Cox;  // Outlives threads that run on at exit.
  return *family;
}

}  // namespace bayesleaps
