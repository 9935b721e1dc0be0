// A "stride" is the log of the factor by which the threshold falls from one pass to the next.

#include "linear/enumeration/pass_planner.hpp"

#include <algorithm>
#include <cmath>

namespace bayesleaps {
namespace {

// Relative to the best model's weight. So high a threshold makes the first pass a cheap probe.
constexpr double kFirstThreshold = 0.1;
// If that probe takes this part of the budget, the far lower thresholds to come are out of reach.
constexpr double kProbesInBudget = 30;
// Early passes overrate the final work, so there is always one more while they are this cheap.
constexpr double kCheapPassesInBudget = 200;

// Both powers start in the middle of their range. A fit to two passes is noisy, and strides divide
// by it, so it is kept away from 0.
constexpr double kFirstPower = 0.5;
constexpr double kLeastErrorPower = 0.2;
constexpr double kLeastWorkPower = 0.05;
constexpr double kMostPower = 1;

// A near miss costs a whole pass more, so the aim is a little inside `tol`, and never a tiny
// stride.
constexpr double kShareOfTol = 0.8;
constexpr double kLeastStride = 0.3;

// The powers are trusted to aim the final pass if it is within this multiple of the last one's
// work.
constexpr double kMostGrowthToFinal = 60;
// Otherwise a pass between measures them again. It is to cost a small part of the final one,
constexpr double kGrowthLeftForFinal = 25;
// and to go no further than this from what is known, in work and in stride.
constexpr double kMostGrowthBetween = 10;
constexpr double kMostStrideBetween = 7;

// Past this share of the models, summing them all is little dearer, and is sure to be the last
// pass.
constexpr double kMostShareOfModels = 0.5;

}  // namespace

PassPlanner::PassPlanner(double models, double tol, double budget, bool skips)
    : models_(models),
      tol_(tol),
      budget_(budget),
      threshold_(skips ? kFirstThreshold : 0),
      expected_work_(models),
      error_power_(kFirstPower),
      work_power_(kFirstPower) {}

double PassPlanner::budget() const {
  return last_ || models_ <= budget_ ? budget_ : budget_ / kProbesInBudget;
}

void PassPlanner::fit_powers(const Outcome& earlier, const Outcome& later) {
  const double stride = std::log(earlier.threshold / later.threshold);
  error_power_ =
      std::clamp(std::log(earlier.skipped / later.skipped) / stride, kLeastErrorPower, kMostPower);
  work_power_ =
      std::clamp(std::log(later.work / earlier.work) / stride, kLeastWorkPower, kMostPower);
}

bool PassPlanner::aim_after(double skipped, double work) {
  const Outcome outcome{threshold_, skipped, work};
  if (last_) fit_powers(*last_, outcome);
  last_ = outcome;

  const double final_stride =
      std::max(std::log(skipped / (kShareOfTol * tol_)) / error_power_, kLeastStride);
  const double final_work = work * std::exp(work_power_ * final_stride);
  if (std::min(final_work, models_) > budget_ && work > budget_ / kCheapPassesInBudget)
    return false;

  const double stride_between =
      std::min({final_stride - (std::log(kGrowthLeftForFinal) / work_power_),
                std::log(kMostGrowthBetween) / work_power_, kMostStrideBetween});
  const double stride = final_work < kMostGrowthToFinal * work ? final_stride : stride_between;
  threshold_ *= std::exp(-stride);
  expected_work_ = work * std::exp(work_power_ * stride);
  if (expected_work_ > kMostShareOfModels * models_ && models_ <= budget_) {
    threshold_ = 0;
    expected_work_ = models_;
  }
  return true;
}

}  // namespace bayesleaps
