#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bayesleaps/posterior.hpp"
#include "support/block.hpp"
#include "support/common.hpp"

namespace bayesleaps {

enum class Family : std::uint8_t { kBinomial, kPoisson, kCox };
Family family_named(const std::string& name);

// The median distance from the median among some of the rows, ties with it aside. Infinite if all
// tie.
double typical_spread(int rows, const std::function<double(int)>& value);

// One term of the partial likelihood. Rows run from the latest time to the earliest, so a risk set
// is the rows before `end`. Those from `tied` on fail at this time, and a share `gone` of each has
// already left the set.
struct RiskSet {
  int tied;
  int end;
  double gone;
  double events;
};

// A GLM's rows as the kernels take them. Threads share it.
struct GlmDesign {
  // `columns` has a line for each column of the basis. `starts` is as Regressors::first.
  GlmDesign(GlmRows data, Block columns, int forced, bool intercept_first, const Indices& starts);

  [[nodiscard]] int rows() const { return x.columns(); }
  [[nodiscard]] int padded_rows() const { return x.stride(); }
  [[nodiscard]] Indices term_columns(int term) const {
    return index_range(first[term], first[term + 1]);
  }
  // The fixed columns, and then those of the terms.
  [[nodiscard]] Indices columns_of(const Indices& terms) const;
  // What BIC or AIC takes from the log evidence for each column.
  [[nodiscard]] double column_penalty(const Evidence& evidence) const;

  GlmRows source;  // Its x is empty.
  Family family;
  Block x;
  Indices fixed;  // In every model. A Cox model leaves out the intercept.
  bool has_intercept;
  Indices first;  // Term t has the columns from first[t] up to first[t + 1].

  Buffer y, log_y, weight, offset;
  std::vector<RiskSet> risk_sets;
  double sample_size = 0;  // BIC's n.
  // The least loss that any fit could have, which is taken off so that a loss is half a deviance.
  double saturated = 0;
  // The size of the sums behind a loss, for its rounding error.
  double loss_scale = 0;
  // The weight of a typical row, or 1 if that is less.
  double unit = 1;
  // Each column's largest size, and the largest ratio of that to its typical spread.
  std::vector<double> reach;
  double outlier_ratio = 1;

 private:
  void measure_response();
  void lay_out_risk_sets();
  void measure_columns();
};

}  // namespace bayesleaps
