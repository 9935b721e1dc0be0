#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "bayesleaps/glm.hpp"
#include "data/rows.hpp"
#include "glm/response.hpp"
#include "posterior/predictors.hpp"

namespace bayesleaps {

// The square of its exp is still finite. The kernels take a larger eta for this.
inline constexpr double kLargestEta = 300;

// The rows of positive weight, on their way from the user's arrays to a Response.
struct Cases {
  Cases(const Rows& rows, const Glm& glm);
  // Keeps the cases at these places, in this order.
  void keep(const Indices& places);

  Indices row;  // Of each, in the data.
  GlmRows values;
  Vector second;  // Empty if y has one column.
  // For a family with a baseline: the cases that each is compared with have its number. Those with
  // -1
  // tell the likelihood nothing, and count only in a column's spread.
  Indices group;
  // Whether each outcome is a count, whose variance can exceed the likelihood's.
  bool are_counts = false;
  // How many trials each count is out of, or empty if it has no upper limit.
  Vector trials;
};

// The outcomes at these places, in this order. It has no x.
GlmRows cases_of(const GlmRows& rows, const Indices& places);

// All that is particular to one kind of response. Each is a file of families/ and a line of
// family.cpp.
class Family {
 public:
  explicit Family(FamilyTraits traits) : traits(std::move(traits)) {}
  Family(const Family&) = delete;
  Family& operator=(const Family&) = delete;
  virtual ~Family() = default;

  // Throws unless the outcomes are valid, and puts them in the form that is stored.
  virtual void prepare(Cases& cases) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Response> bind(GlmRows rows) const = 0;
  [[nodiscard]] virtual Predictors predictors(int /*classes*/) const { return {}; }

  // The link is the log unless a family says otherwise. A mean out of range counts as the nearer
  // end of it.
  [[nodiscard]] virtual double link(double mean) const { return std::log(std::max(mean, 0.0)); }
  [[nodiscard]] virtual double mean(double eta) const { return std::exp(eta); }
  // The same in place, for many. It takes an eta beyond kLargestEta for that.
  virtual void find_means(double* etas, int count) const {
    kernels::table().families->exponentials(etas, count);
  }
  // The mean's derivative, given both.
  [[nodiscard]] virtual double slope(double /*eta*/, double mean) const { return mean; }

  // The log probability of a new outcome is the sum of these two. The first, which needs no eta,
  // throws if the family gives that outcome no probability. `spread` is the model's shape in a
  // family
  // that has one, and otherwise the dispersion.
  [[nodiscard]] virtual double log_base_measure(double outcome, double dispersion) const;
  [[nodiscard]] virtual double log_kernel(double /*outcome*/, double /*eta*/,
                                          double /*spread*/) const {
    return kNotANumber;
  }
  // A new count is negative binomial with this shape, and a new amount gamma.
  [[nodiscard]] virtual double outcome_shape(double /*mean*/, double spread) const {
    return spread;
  }

  const FamilyTraits traits;
};

const Family& family_named(const std::string& name);
// A linear model has one too.
Predictors predictors_of(const GlmRows& rows);
// Throws unless the outcomes suit the family, and puts them in the form that is stored.
Cases checked_cases(const Rows& rows, const Glm& glm);

// Throws if `is_wrong` holds for some values, with the message "y has <how many> <kind>, such as
// <one>" and then `advice`.
void refuse_outcomes(const Vector& values, bool (*is_wrong)(double), const char* kind,
                     const std::string& advice);
void require_counts(const Vector& values, const std::string& advice);
// Throws unless the weighted sum of these is positive, and small enough to compute with.
void require_events(const Vector& events, const Vector& weights);

}  // namespace bayesleaps
