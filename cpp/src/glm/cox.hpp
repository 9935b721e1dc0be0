#pragma once

#include "glm/likelihood.hpp"

namespace bayesleaps {

// The partial likelihood. Sums over risk sets are running sums over the rows, and are rescaled on
// the way wherever the risks outgrow float64.
class CoxLikelihood final : public Likelihood {
 public:
  explicit CoxLikelihood(const GlmDesign& design);

  double evaluate(const double* eta) override;
  void add_coupling(const kernels::ColumnList& columns, Block& hessian) override;
  kernels::Excess excess(const double* change, double negligible) override;
  void add_skew(const double* change, double* out) override;

  // The log cumulative hazard where eta is 0, through each risk set and all earlier times.
  [[nodiscard]] std::vector<double> log_cumulative_hazard() const;

 private:
  using Four = Eigen::Array4d;

  // Calls use(set, the mean of value(row) under the set's shares of risk).
  template <class Value, class Use>
  void for_each_mean(const Value& value, const Use& use);
  // Calls use(row, the sum over sets of events * value(set) * the row's share of risk).
  template <class Value, class Use>
  void spread(const Value& value, const Use& use);

  Buffer events_;  // Of each set, padded,
  Buffer negated_events_;
  Buffer totals_;    // and its risk.
  Buffer observed_;  // Each row's events.
  Buffer risk_;
  // A running sum of i rows is in units of exp(level_[i]), and decay_[i] takes it to the next.
  std::vector<double> level_;
  std::vector<double> decay_;
  // A set's mean is the running sum at `tied` times the first plus that at `end` times the second.
  std::vector<std::pair<double, double>> factors_;
  std::vector<double> running_;
  std::vector<Four> running_four_;
  Block means_;
};

}  // namespace bayesleaps
