#pragma once

#include <array>
#include <memory>
#include <vector>

#include "linear/evidence/evidence.hpp"
#include "search/scorer.hpp"

namespace bayesleaps {

// The inverse of an evidence, whose misfit is the RSS ratio.
class RssLimits final : public Ceiling {
 public:
  // More than any RSS ratio, and less than any.
  static constexpr double kNoLimit = 2;
  static constexpr double kNever = -1;

  RssLimits(const EvidenceFormula& evidence, double least_rss, int most_columns)
      : evidence_(evidence), least_rss_(least_rss), curves_(most_columns + 1) {}

  double most_misfit(int columns, double needed) override;

 private:
  // Each curve keeps the chords of so many whole levels, by their remainder. A search asks mostly
  // about levels near its best score, and a chord that was displaced is only made again.
  static constexpr int kChords = 32;

  struct Point {
    double level;
    double rss;
  };
  // The inverse is convex, so the chord between two of its points lies above it.
  struct Chord {
    double floor = kNotANumber;
    Point start{};
    double slope = 0;
  };
  struct Curve {
    Point worst;
    Point best;
    std::array<Chord, kChords> chords;
  };

  [[nodiscard]] Point solve(int columns, const Curve& curve, double level) const;

  const EvidenceFormula& evidence_;
  double least_rss_;
  std::vector<std::unique_ptr<Curve>> curves_;
};

}  // namespace bayesleaps
