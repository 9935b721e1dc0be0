#include "glm/families/parts/classes.hpp"

namespace bayesleaps {

void ClassFamily::prepare(Cases& cases) const {
  GlmRows& rows = cases.values;
  refuse_outcomes(
      rows.y, [](double code) { return code < 0 || code != std::floor(code); },
      "values that are negative or fractional", ", but it must number the classes from 0");
  require_events(Vector(rows.y.size(), 1.0), rows.weight);
  const auto [low, high] = std::minmax_element(rows.y.begin(), rows.y.end());
  require(*low < *high, "y has one class, so there is nothing to explain");
  require(*high < kMostClasses, "y has over 100 classes. Merge some, or use a family for numbers");
  rows.classes = static_cast<int>(*high) + 1;
  class_sizes(rows);
}

FamilyTraits class_traits(const std::string& name) {
  FamilyTraits traits;
  traits.name = traits.kind = name;
  traits.link = "logit";
  traits.ratio = "odds_ratio";
  traits.shape = "one column of classes";
  traits.takes_levels = traits.has_classes = true;
  return traits;
}

Vector class_sizes(const GlmRows& rows) {
  Vector sizes(rows.classes);
  for (int i = 0; i < length(rows.y); ++i) sizes.at(static_cast<int>(rows.y[i])) += rows.weight[i];
  require(*std::min_element(sizes.begin(), sizes.end()) > 0,
          "y must number the classes from 0 with no gap, but some class has no case");
  return sizes;
}

}  // namespace bayesleaps
