#pragma once

#include "glm/family.hpp"

namespace bayesleaps {

// A fit's work grows with their square or faster, and more are seldom classes at all.
inline constexpr int kMostClasses = 100;

// A family whose y numbers some classes from 0, and whose rows have a linear predictor for each
// class but one.
class ClassFamily : public Family {
 public:
  using Family::Family;

  void prepare(Cases& cases) const override;

  // From a line of rows for each predictor to one for each class.
  virtual void find_chances(const Block& etas, Block& chances) const = 0;
  // The derivatives of one class's chance in each predictor, given one row's chances.
  virtual void find_slopes(const Vector& chances, int own, Vector& slopes) const = 0;
};

FamilyTraits class_traits(const std::string& name);
// The sum of each class's weights. Throws if one has none.
Vector class_sizes(const GlmRows& rows);

}  // namespace bayesleaps
