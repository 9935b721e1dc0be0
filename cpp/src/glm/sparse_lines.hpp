#pragma once

#include "glm/lines.hpp"

namespace bayesleaps {

// The lines of a sparse X. Each has one value, its base, in all the cases where X has no entry, so
// sums over it cost no more than its entries.
class SparseLines {
 public:
  explicit SparseLines(Lines::Source source);

  // Whole lines, which start `stride` apart.
  void fill(const Indices& lines, double* out, std::ptrdiff_t stride) const;
  // As the kernels of the same names.
  void cross(const std::vector<const double*>& left, const Indices& lines, double* out,
             std::ptrdiff_t stride) const;
  void squares(const Indices& lines, const double* weight, double* out) const;

  // A line's values, with any base once and last, and the weight of each. All the weights add up
  // to `total`. Returns the line's plain norm.
  double condense(int line, const Vector& weight, double total, Vector& values,
                  Vector& weights) const;

 private:
  [[nodiscard]] int cases() const { return length(source_.rows); }
  [[nodiscard]] double scaled(int line, double value) const;
  // Calls use(case, value) for each entry. Returns the base, or 0 if no case has it: it may then be
  // far larger than any value.
  template <class Use>
  double for_each_entry(int line, const Use& use) const;
  // Adds to out[j] the sum of weight times map(value) over the j-th line.
  template <class Map>
  void add_sums(const Indices& lines, const double* weight, const Map& map, double* out) const;

  Lines::Source source_;
  Indices first_case_;  // Of each row, or -1.
  Indices next_case_;
};

}  // namespace bayesleaps
