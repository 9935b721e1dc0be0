#include "glm/dispersion.hpp"

#include <optional>
#include <utility>

namespace bayesleaps {
namespace {

// The normal deviate of a one-sided test at 1%.
constexpr double kCriticalDeviate = 2.33;
// Several equal effects may each look small until the others are in, so forward selection looks
// this many steps past its best model.
constexpr int kPatience = 4;
// A Hessian with a smaller pivot has a dependent column.
constexpr double kLeastPivot = 1e-12;
// A Pearson statistic this many times both the loss and the null model's own comes of a few rows
// that the fit has all but ruled out, and can be 1e50. Such a model counts as not fitted.
constexpr double kWildPearson = 20;
// So few rows are a table even if a column has a value of its own for each, as a dose may.
constexpr int kMostRowsOfAnyTable = 10;

// A fit that is good enough for its loss has means, and so a Pearson statistic, within 0.1%.
constexpr double kRoughShare = 0.998;

struct Judged {
  // Of the chi-square test, by Wilson and Hilferty's cube root: within 0.4%.
  [[nodiscard]] double critical() const {
    const double variance = 2 / (9 * freedom);
    return freedom * std::pow(1 - variance + (kCriticalDeviate * std::sqrt(variance)), 3);
  }

  double loss;
  double pearson;
  double freedom;
  double dispersion;
};

class Estimator {
 public:
  Estimator(const NullFit& null, const Vector& trials, Monitor& monitor)
      : design_(null.design),
        response_(*null.design.response),
        trials_(trials),
        newton_(null, &monitor),
        trial_(null.design, &monitor),
        monitor_(monitor) {
    for (int i = 0; i < response_.rows(); ++i) cases_ += frequency(i);
  }

  [[nodiscard]] double cases() const { return cases_; }
  [[nodiscard]] Vector fitted() const { return newton_.start(); }

  // Separated rows are fitted exactly whatever the dispersion, so they count as no evidence.
  Judged judge(const Indices& columns, bool may_be_dependent) {
    Judged out = measure(may_be_dependent ? newton_.least_loss_of_any(columns)
                                          : newton_.least_loss(columns));
    if (out.freedom < 1 || out.pearson < kRoughShare * out.critical()) return out;
    out = measure(newton_.refine());
    if (out.pearson > out.critical() && score_test_rejects())
      out.dispersion = out.pearson / out.freedom;
    return out;
  }

  double select_forward(const TermGraph& graph);

 private:
  Judged measure(double loss) {
    Judged out{loss, 0, 0, 1};
    Expansion& point = newton_.fit().point;
    const Likelihood& likelihood = point.likelihood().canonical();
    for (int i = 0; i < response_.rows(); ++i) {
      if (!(likelihood.curvature()[i] > 0)) continue;
      out.pearson += square(likelihood.residual()[i]) / likelihood.curvature()[i];
      out.freedom += frequency(i);
    }
    out.freedom -= point.size();
    return out;
  }

  [[nodiscard]] double frequency(int row) const {
    return trials_.empty() ? response_.weight[row] : response_.weight[row] / trials_[row];
  }

  // The leverages are dear and only raise it, so they are left out if it rejects without them.
  bool score_test_rejects() {
    return score_statistic(Vector(response_.rows())) > kCriticalDeviate ||
           score_statistic(newton_.fit().variances_of_eta(newton_.fit().point.size())) >
               kCriticalDeviate;
  }

  // Dean's (1992). A squared residual e^2 of variance v and third moment s v is set against the
  // unbiased v + s e, and gets back the share h that the fit took. For a Poisson count that is
  // (y - mu)^2 - y + h mu. Only pairs of trials tell anything, so a count of m has a share 1 - 1/m.
  double score_statistic(const Vector& eta_variances) {
    Likelihood& own = newton_.fit().point.likelihood();
    Likelihood& likelihood = own.canonical();
    const Vector ones(response_.rows(), 1.0);
    Vector third_moments(response_.rows());
    likelihood.add_skew(ones.data(), third_moments.data());
    double total = 0;
    double variance = 0;
    for (int i = 0; i < response_.rows(); ++i) {
      const double curvature = likelihood.curvature()[i];
      const double residual = likelihood.residual()[i];
      const double pairs = trials_.empty() ? 1 : 1 - (1 / trials_[i]);
      if (!(curvature > 0 && pairs > 0)) continue;
      const double weight = pairs * square(curvature) / frequency(i);
      total += (square(residual) / frequency(i)) + (third_moments[i] / curvature * residual) -
               curvature + (weight * (own.curvature()[i] / curvature) * eta_variances[i]);
      variance += 2 * weight;
    }
    return total / std::sqrt(variance);
  }

  // Twice the gain that one Newton step promises, or nothing if the columns are dependent.
  std::optional<double> promise(const Indices& columns, const Vector& start) {
    monitor_.throw_if_cancelled();
    trial_.move_to(columns, start);
    trial_.differentiate();
    trial_step_.factor_all(trial_);
    if (!(trial_step_.least_pivot() > kLeastPivot)) return std::nullopt;
    return trial_step_.decrement();
  }

  const GlmDesign& design_;
  const Response& response_;
  const Vector& trials_;
  double cases_ = 0;
  Newton newton_;
  Expansion trial_;
  NewtonStep trial_step_;
  Monitor& monitor_;
};

// Each step is judged like an F test, by the Pearson statistic that it leaves, and pays the
// extended BIC's price for the choice. A lower price would take noise, and so understate the rest.
double Estimator::select_forward(const TermGraph& graph) {
  const int terms = length(graph.columns);
  const auto usable = std::count_if(graph.columns.begin(), graph.columns.end(),
                                    [](const Indices& columns) { return !columns.empty(); });
  Indices in;
  Judged last = judge(design_.fixed, false);
  double dispersion = last.dispersion;
  double lead = 0;  // Of the last model over the best one.
  for (int idle = 0; idle < kPatience && dispersion > 1 && last.pearson > 0; ++idle) {
    const Vector start = fitted();
    const int size = length(design_.columns_of(in));
    const auto price = [&](int columns) {
      const double rivals = static_cast<double>(usable - length(in)) / (length(in) + 1);
      return ((columns - size) * std::log(cases_)) + (2 * std::log(std::max(rivals, 1.0)));
    };
    Indices best;
    double highest = -kInfinity;
    for (int term = 0; term < terms; ++term) {
      if (graph.columns[term].empty() || contains(in, term)) continue;
      const Indices grown = sorted(joined(joined(in, graph.ancestors[term]), {term}));
      const Indices columns = design_.columns_of(grown);
      const int added = length(columns) - size;
      if (last.freedom - added < 1) continue;
      const double worth = promise(columns, start).value_or(-kInfinity) / added;
      if (worth > highest) std::tie(highest, best) = std::pair(worth, grown);
    }
    if (best.empty()) break;
    const Indices columns = design_.columns_of(best);
    const Judged next = judge(columns, true);
    if (next.freedom < 1) break;
    lead += (next.freedom * std::log1p(2 * std::max(last.loss - next.loss, 0.0) / next.pearson)) -
            price(length(columns));
    if (lead > 0) {
      dispersion = next.dispersion;
      lead = 0;
      idle = -1;
    }
    in = std::move(best);
    last = next;
  }
  return dispersion;
}

// Whether there is a column for each cell, and they come of a layout and not of measurements.
bool is_saturated_table(const GlmDesign& design) {
  if (design.columns() != design.rows()) return false;
  for (int j = 0; j < design.columns() && design.rows() > kMostRowsOfAnyTable; ++j) {
    const HeldLines line = design.x->held({j}, Lines::Use::kOnce);
    Vector values(line.values[0], line.values[0] + design.rows());
    std::sort(values.begin(), values.end());
    if (std::adjacent_find(values.begin(), values.end()) == values.end()) return false;
  }
  return true;
}

Dispersion estimate_in_full(const NullFit& null, const TermGraph& graph, const Vector& trials,
                            bool independent, Monitor& monitor) {
  const GlmDesign& design = null.design;
  Estimator estimator(null, trials, monitor);
  const Indices all = index_range(0, design.columns());
  if (2 * (length(all) - (design.has_intercept ? 1 : 0)) <= estimator.cases()) {
    try {
      const Judged largest = estimator.judge(all, !independent);
      Dispersion found{largest.dispersion, estimator.fitted()};
      if (found.value == 1 || largest.pearson < kWildPearson * largest.loss ||
          largest.pearson < kWildPearson * estimator.judge(design.fixed, false).pearson)
        return found;
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): smaller models may still fit.
    }
  }
  return {estimator.select_forward(graph), {}};
}

}  // namespace

Dispersion estimate_dispersion(const NullFit& null, const TermGraph& graph, const Vector& trials,
                               bool independent, Monitor& monitor) {
  const Vector& y = null.design.response->source.y;
  if (trials.empty() && *std::max_element(y.begin(), y.end()) <= 1) return {};
  if (independent && is_saturated_table(null.design)) return {};
  try {
    Monitor timed(monitor.until_share(1), kGraceSeconds);
    return estimate_in_full(null, graph, trials, independent, timed);
  } catch (const Cancelled&) {
    monitor.throw_if_cancelled();
    return {Estimator(null, trials, monitor).judge(null.design.fixed, false).dispersion, {}, true};
  }
}

}  // namespace bayesleaps
