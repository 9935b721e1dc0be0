#pragma once

#include <optional>

namespace bayesleaps {

// Chooses the threshold of each pass of an enumeration, so that the last just proves `tol` and the
// earlier ones cost little beside it. The skipped share and the work are both near powers of the
// threshold, and the last two passes tell those powers. A poor aim costs time, never accuracy.
class PassPlanner {
 public:
  // `budget` is the most work for one pass. Unless it `skips`, the first pass sums all the models.
  PassPlanner(double models, double tol, double budget, bool skips);

  // Of the next pass.
  [[nodiscard]] double threshold() const { return threshold_; }
  [[nodiscard]] double expected_work() const { return expected_work_; }
  [[nodiscard]] double budget() const;

  // Takes what a pass that fell short of `tol` skipped, over what it summed, and its work. Returns
  // false if no further pass is worth making.
  bool aim_after(double skipped, double work);

 private:
  struct Outcome {
    double threshold;
    double skipped;
    double work;
  };

  void fit_powers(const Outcome& earlier, const Outcome& later);

  double models_;
  double tol_;
  double budget_;
  double threshold_;
  double expected_work_;
  // The skipped share goes as threshold^error_power, and the work as threshold^-work_power.
  double error_power_;
  double work_power_;
  std::optional<Outcome> last_;
};

}  // namespace bayesleaps
