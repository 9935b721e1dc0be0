#include "glm/regression.hpp"

#include <utility>

#include "support/random.hpp"

namespace bayesleaps {
namespace {

constexpr double kMostValues = 2e9;
constexpr double kWidestOffset = 200;
constexpr double kLopsided = 1e10;
constexpr int kRowsAtOnce = 256;

// Each row's frequency, times its trials, once its response has been checked.
Vector checked_weights(const Data& data, const Glm& glm) {
  const Family family = family_named(glm.family);
  require(family != Family::kCox || glm.second != nullptr, "a Cox model needs each row's event");
  const Rows rows(data);
  Vector weights(data.x.rows);
  double events = 0;
  double failures = 0;
  for (std::ptrdiff_t i = 0; i < data.x.rows; ++i) {
    if (rows.weight(i) == 0) continue;
    const double y = data.y[i];
    const double second = glm.second != nullptr ? glm.second[i] : 1 - y;
    if (!std::isfinite(y + second + (glm.offset != nullptr ? glm.offset[i] : 0))) {
      throw NonFiniteError("y or offset has a NaN or an infinity");
    }
    require(y >= 0, "y has negative values, which no count or time can have");
    require(family != Family::kBinomial || second >= 0,
            "y must be 0 or 1, or counts of successes and failures");
    require(family != Family::kCox || second == 0 || second == 1, "an event must be 0 or 1");
    weights[i] = rows.weight(i) * (family == Family::kBinomial ? y + second : 1);
    events += rows.weight(i) * (family == Family::kCox ? second : y);
    failures += rows.weight(i) * second;
  }
  require(events > 0, "y has no events at all, so there is nothing to explain");
  require(family != Family::kBinomial || failures > 0,
          "y has only events, so there is nothing to explain");
  require(events + std::abs(failures) < 1e15,
          "y and weights add up to over 1e15 cases, more than float64 can compare");
  return weights;
}

// The rows of positive weight. For a Cox model: latest first, events last at each time, and without
// those that were censored before the first event, which are in no risk set.
Indices rows_that_count(const Data& data, const Glm& glm, const Vector& weights) {
  Indices order = index_range(0, length(weights));
  erase_where(order, [&](int i) { return weights[i] == 0; });
  if (family_named(glm.family) != Family::kCox) return order;
  std::stable_sort(order.begin(), order.end(), [&](int a, int b) {
    return std::pair(data.y[b], glm.second[a]) < std::pair(data.y[a], glm.second[b]);
  });
  while (glm.second[order.back()] == 0) order.pop_back();
  return order;
}

GlmRows responses(const Data& data, const Glm& glm, const Vector& weights, const Indices& order) {
  const Family family = family_named(glm.family);
  const bool has_trials = family == Family::kBinomial && glm.second != nullptr;
  GlmRows out;
  out.family = glm.family;
  out.breslow = glm.breslow;
  for (const int i : order) {
    out.y.push_back(has_trials ? data.y[i] / (data.y[i] + glm.second[i]) : data.y[i]);
    out.weight.push_back(weights[i]);
    if (family == Family::kCox) out.event.push_back(glm.second[i]);
    if (glm.offset != nullptr) out.offset.push_back(glm.offset[i]);
  }
  const auto [low, high] = std::minmax_element(out.offset.begin(), out.offset.end());
  require(out.offset.empty() || *high - *low < kWidestOffset,
          "offset spans more than 200, but it is on the log scale. For an exposure, pass its log");
  return out;
}

// The weighted means, found as corrections to the frame's rough ones.
Vector column_means(const MatrixView& x, const Indices& names, const Rows::Frame& frame,
                    const Vector& weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  Vector means(names.size());
  for (int i = 0; i < length(weights); ++i) {
    const double share = weights[i] / total;
    for (int j = 1; j < length(names) && share > 0; ++j)
      means[j] += share * (x(i, names[j]) - frame.shift[names[j]]);
  }
  for (int j = 1; j < length(names); ++j) means[j] += frame.shift[names[j]];
  return means;
}

}  // namespace

GlmRegression::GlmRegression(const Data& data, const Glm& glm, const Terms& terms,
                             const RunOptions& options) {
  require(static_cast<double>(data.x.rows) * static_cast<double>(data.x.columns + 1) < kMostValues,
          "X has over 2e9 values, and this family needs a copy of them; use fewer rows or columns");
  Monitor monitor(options);
  const Vector weights = checked_weights(data, glm);
  counted_rows_ = std::count_if(weights.begin(), weights.end(), [](double w) { return w > 0; });
  const Indices order = rows_that_count(data, glm, weights);
  weights_.resize(weights.size());
  stand_in_response_.resize(weights.size());
  // The reduction wants a response, and noise is one that it finds no fault with.
  Random random(0, 0);
  for (const int i : order) {
    weights_[i] = weights[i];
    stand_in_response_[i] = random.uniform();
  }
  // A Cox model ignores a constant just as if it had an intercept.
  Terms linear_terms = terms;
  linear_terms.fit_intercept = terms.fit_intercept || family_named(glm.family) == Family::kCox;
  linear_.emplace(Data{data.x, stand_in_response_.data(), weights_.data()}, linear_terms, options);

  const Regressors& regressors = reduction().regressors;
  const Rows::Frame& frame = reduction().frame();
  const Indices names = joined(reduction().forced_columns(),
                               reduction().data_columns_of(index_range(0, regressors.response())));
  shift_ =
      regressors.has_intercept ? column_means(data.x, names, frame, weights) : Vector(names.size());
  Block x(length(names), length(order));
  for (int first = 0; first < length(order); first += kRowsAtOnce) {
    monitor.throw_if_cancelled();
    for (int j = 0; j < length(names); ++j) {
      for (int i = first; i < std::min(length(order), first + kRowsAtOnce); ++i) {
        x[j][i] =
            names[j] < 0 ? 1 : (data.x(order[i], names[j]) - shift_[j]) / frame.scale[names[j]];
      }
    }
  }
  design_.emplace(responses(data, glm, weights, order), std::move(x),
                  length(reduction().forced_columns()), regressors.has_intercept, regressors.first);
  for (int j = regressors.has_intercept ? 1 : 0; j < length(names); ++j) {
    const double spread =
        typical_spread(length(order), [&](int i) { return data.x(order[i], names[j]); });
    if (design_->reach[j] * frame.scale[names[j]] > kLopsided * spread)
      lopsided_.push_back(names[j]);
  }
  null_.emplace(*design_, names, &monitor);
}

void GlmRegression::add_data(const Indices& terms, Posterior& posterior) const {
  Basis& basis = posterior.basis = reduction().basis(terms);
  basis.rows = counted_rows_;
  basis.has_intercept = design().has_intercept;
  posterior.dependencies = reduction().dependencies;
  posterior.glm = design().source;
  Indices columns = index_range(0, basis.forced);
  for (const int term : terms) columns = joined(std::move(columns), design().term_columns(term));
  posterior.glm.x.reserve(columns.size() * design().rows());
  for (int j = 0; j < length(columns); ++j) {
    basis.shift[j] = shift_[columns[j]];
    const double* values = design().x[columns[j]];
    posterior.glm.x.insert(posterior.glm.x.end(), values, values + design().rows());
  }
}

Problem::Problem(const Data& data, const Glm& glm, const Terms& terms, const RunOptions& options)
    : glm_(std::make_shared<GlmRegression>(data, glm, terms, options)) {
  reduction_ = {glm_, &glm_->reduction()};
}

}  // namespace bayesleaps
