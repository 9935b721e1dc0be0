// Each term has a multiplier, whose exponential scales the weights of the models that hold it. They
// minimise a convex function, one at a time by Newton's method. A term that ends with the
// multiplier m misses its probability by m times its slack, so one that no model can supply does no
// harm.

#include "search/raking.hpp"

namespace bayesleaps {
namespace {

// With less slack the weights would chase the noise in the estimates.
constexpr double kRelativeSlack = 0.01;
constexpr double kSlackOverError = 0.5;
// Further passes changed no weight by much.
constexpr int kMostPasses = 60;
constexpr double kMissOverSlack = 0.1;
// Newton's step overshoots where a term has far too little weight.
constexpr double kLongestStep = 1.5;

// The rarer of a term's two states.
struct Margin {
  Indices models;  // Those not listed.
  double listed_share = 0;
  double wanted = 0;
  double slack = 0;
  double multiplier = 0;
};

std::vector<Margin> margins_of(const Indices& terms, const Findings& findings,
                               double listed_weight) {
  std::vector<Margin> margins(terms.size());
  Indices place(findings.inclusion.size(), -1);
  for (int i = 0; i < length(terms); ++i) place[terms[i]] = i;
  for (int model = 0; model < length(findings.models); ++model) {
    for (const int term : findings.models[model].terms) {
      if (place[term] < 0) continue;
      Margin& margin = margins[place[term]];
      if (model < findings.listed) {
        margin.listed_share += findings.weights[model] / listed_weight;
      } else {
        margin.models.push_back(model);
      }
    }
  }
  const Indices unlisted = index_range(findings.listed, length(findings.models));
  for (int i = 0; i < length(terms); ++i) {
    Margin& margin = margins[i];
    margin.wanted = findings.inclusion[terms[i]];
    margin.slack = raking_slack(findings, terms[i]);
    if (margin.wanted < 0.5) continue;
    Indices lacking;
    std::set_difference(unlisted.begin(), unlisted.end(), margin.models.begin(),
                        margin.models.end(), std::back_inserter(lacking));
    margin.models = std::move(lacking);
    margin.listed_share = 1 - margin.listed_share;
    margin.wanted = 1 - margin.wanted;
  }
  return margins;
}

}  // namespace

Vector implied_inclusion(const Findings& findings) {
  Vector implied(findings.inclusion.size());
  for (int model = 0; model < length(findings.models); ++model) {
    for (const int term : findings.models[model].terms) implied[term] += findings.weights[model];
  }
  return implied;
}

double raking_slack(const Findings& findings, int term) {
  const double inclusion = findings.inclusion[term];
  return std::min(kSlackOverError * findings.inclusion_error[term],
                  kRelativeSlack * std::min(inclusion, 1 - inclusion));
}

void rake(const Indices& terms, Findings& findings) {
  Vector& weights = findings.weights;
  const auto first_unlisted = weights.begin() + findings.listed;
  const double listed_at_first = std::accumulate(weights.begin(), first_unlisted, 0.0);
  double listed = listed_at_first;
  double total = std::accumulate(first_unlisted, weights.end(), listed);
  std::vector<Margin> margins = margins_of(terms, findings, listed);
  erase_where(margins, [](const Margin& margin) { return !(margin.slack > 0); });
  bool is_done = false;
  for (int pass = 0; pass < kMostPasses && !std::exchange(is_done, true); ++pass) {
    for (Margin& margin : margins) {
      double own = 0;
      for (const int model : margin.models) own += weights[model];
      const double share = (own + (listed * margin.listed_share)) / total;
      const double miss = share - margin.wanted + (margin.slack * margin.multiplier);
      if (std::abs(miss) < kMissOverSlack * margin.slack) continue;
      is_done = false;
      const double variance =
          ((own + (listed * square(margin.listed_share))) / total) - square(share);
      const double step =
          std::clamp(-miss / (variance + margin.slack), -kLongestStep, kLongestStep);
      const double growth = std::expm1(step);
      const double gained = listed * std::expm1(step * margin.listed_share);
      for (const int model : margin.models) weights[model] += growth * weights[model];
      total += (growth * own) + gained;
      listed += gained;
      margin.multiplier += step;
    }
  }
  total = std::accumulate(first_unlisted, weights.end(), listed);
  const double listed_scale = listed / listed_at_first / total;
  for (int model = 0; model < length(weights); ++model)
    weights[model] *= model < findings.listed ? listed_scale : 1 / total;
  findings.search.log_total -= std::log(listed_scale);
}

}  // namespace bayesleaps
