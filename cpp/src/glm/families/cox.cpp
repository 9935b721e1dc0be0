// Cox's proportional hazards, with any strata and late entry.

#include <tuple>
#include <utility>

#include "glm/family.hpp"
#include "glm/survival/partial_likelihood.hpp"
#include "glm/survival/times.hpp"

namespace bayesleaps {
namespace {

// A loss sums logs of risks, which are about this large.
constexpr double kTypicalLogRisk = 10;
// Each number takes room, whether a row has it or not.
constexpr int kMostStrata = 100'000'000;

// Each time, of entry too, takes the earliest value that it differs from by rounding alone.
void tie_near_times(GlmRows& rows) {
  const auto [low, high] = std::minmax_element(rows.y.begin(), rows.y.end());
  const double earliest = *low;
  const double latest = *high;
  std::vector<std::pair<double, double*>> all;
  for (Vector* times : {&rows.y, &rows.entry}) {
    for (double& time : *times) all.emplace_back(time, &time);
  }
  std::sort(all.begin(), all.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (int i = 1; i < length(all); ++i) {
    const double earlier = *all[i - 1].second;
    if (all[i].first - earlier <= rounding_of(earlier, latest, earliest)) *all[i].second = earlier;
  }
}

void require_entry_before_exit(const GlmRows& rows) {
  Vector wrong;
  for (int i = 0; i < length(rows.entry); ++i) {
    if (rows.entry[i] >= rows.y[i]) wrong.push_back(rows.y[i]);
  }
  refuse_outcomes(
      wrong, [](double /*stop*/) { return true; }, "stop times that are not after their start",
      ". The columns are start, stop and event. Correct those rows, or remove them");
}

class CoxResponse final : public Response {
 public:
  explicit CoxResponse(GlmRows stored) : Response(std::move(stored)), sets_(source) {
    loss_scale *= kTypicalLogRisk;
    sample_size = sets_.events;
    margins = sets_.margins;
  }

  [[nodiscard]] std::unique_ptr<Likelihood> make_likelihood() const override {
    return make_partial_likelihood(*this, sets_);
  }
  [[nodiscard]] Hazard baseline(const double* eta,
                                const kernels::ColumnList* columns) const override {
    return find_baseline(*this, sets_, eta, columns);
  }
  [[nodiscard]] kernels::ShapeSums saturated(double /*shape*/) const override {
    return {sets_.saturated_loss};
  }

 private:
  RiskSets sets_;
};

FamilyTraits cox_traits() {
  FamilyTraits traits;
  traits.name = traits.kind = "cox";
  traits.ratio = "hazard_ratio";
  traits.shape =
      "two columns for a Cox model: the time, and then 1 for an event or 0 if censored; or three, "
      "with the time of entry first (in a formula, write Surv(time, event) ~ ...)";
  traits.least_columns = 2;
  traits.most_columns = 3;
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

    require(all_within(cases.values.stratum, 0, kMostStrata),
            "strata must be numbered from 0, and below 1e8");
    tie_near_times(cases.values);
    require_entry_before_exit(cases.values);

    const Indices& stratum = cases.values.stratum;
    Indices order = index_range(0, length(time));
    std::sort(order.begin(), order.end(), [&](int a, int b) {
      if (!stratum.empty() && stratum[a] != stratum[b]) return stratum[a] < stratum[b];
      return std::tuple(time[b], event[a], a) < std::tuple(time[a], event[b], b);
    });
    cases.keep(order);
    cases.values.event = event;
    cases.group = Spans(cases.values).groups();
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
};

}  // namespace

const Family& cox_family() {
  static const auto* const family = new Cox;  // Outlives threads that run on at exit.
  return *family;
}

double log_partial_likelihood(std::int64_t rows, const double* times, const double* weights,
                              const Glm& glm) {
  require(glm.family == cox_family().traits.name, "only a Cox model has a partial likelihood");
  require(rows == 0 || (times != nullptr && glm.second != nullptr && glm.offset != nullptr),
          "times, events or linear predictors are a null pointer");
  bool has_events = false;
  for (std::int64_t i = 0; i < rows; ++i)
    has_events = has_events || (glm.second[i] != 0 && (weights == nullptr || weights[i] != 0));
  if (!has_events) return 0;
  Glm outcomes = glm;
  outcomes.offset = nullptr;
  Cases cases =
      checked_cases(Rows({MatrixView::row_major(nullptr, rows, 0), times, weights}), outcomes);
  const CoxResponse response(std::move(cases.values));
  Buffer eta = response.offset;
  for (int i = 0; i < response.rows(); ++i) eta[i] = glm.offset[cases.row[i]];
  return -response.make_likelihood()->evaluate(eta.data()) - response.saturated(0).value;
}

}  // namespace bayesleaps
