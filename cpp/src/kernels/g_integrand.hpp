#pragma once

namespace bayesleaps::kernels {

// A prior on g = least + exp(t), whose log density is
//     log_normaliser - power log(offset + g / unit) - pull / g.
struct PriorOnG {
  double log_normaliser;
  double power;
  double offset;
  double unit;
  double pull;
  double least;
};

// The prior times the g-prior's Bayes factor, as a density in t, without the factors that are free
// of g: the normaliser, and r^(-freedom / 2), which would swamp the rest.
struct GIntegrand {
  static constexpr int kPoints = 16;

  PriorOnG prior;
  double columns;
  double freedom;
  double explained;  // (1 - r) / r

  // At evenly spaced t: its log, its value over exp(height), and 1 / (1 + g).
  struct Run {
    alignas(64) double logs[kPoints];
    double terms[kPoints];
    double discounts[kPoints];
  };
};

}  // namespace bayesleaps::kernels
