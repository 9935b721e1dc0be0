#include "glm/leads.hpp"

namespace bayesleaps {
namespace {

// About a second. Past that, one Hessian in all the columns would cost more than the sampling.
constexpr double kMostProducts = 2e10;
// Leads only start climbs, so a false one costs time and no accuracy. The strictest finds a strong
// set, and the loosest a weak one among some noise.
constexpr double kLeastSquaredT[] = {9, 4};

}  // namespace

// One Newton step from the null fit stands for the whole fit, which may not exist.
std::vector<Indices> find_leads(const GlmTarget& target, const Indices& open, Monitor& monitor) {
  const GlmDesign& design = target.design;
  const Indices terms = sorted(joined(target.space.root().in, open));
  const Indices columns = design.columns_of(terms);
  const int count = length(columns);
  if (count >= design.rows() || square(count) * design.rows() > kMostProducts) return {};
  Expansion point(design, &monitor);
  point.move_to(columns, target.data.null().start);
  point.differentiate();
  NewtonStep newton;
  newton.factor_all(point);
  Block inverse;
  newton.invert(inverse);
  const Vector& step = newton.step();

  std::vector<std::pair<double, int>> ranked;
  int place = length(design.fixed);
  for (const int term : terms) {
    for (int end = place + target.space.width(term); place < end; ++place) {
      const double squared_t = square(step[place]) / inverse.matrix().col(place).squaredNorm();
      if (squared_t > 0) ranked.emplace_back(squared_t, term);
    }
  }
  std::sort(ranked.rbegin(), ranked.rend());
  std::vector<Indices> leads;
  for (const double least : kLeastSquaredT) {
    Indices& lead = leads.emplace_back();
    for (const auto& [squared_t, term] : ranked) {
      if (squared_t > least) lead.push_back(term);
    }
  }
  return leads;
}

}  // namespace bayesleaps
